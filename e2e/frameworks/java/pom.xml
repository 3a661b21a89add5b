<?xml version="1.0" encoding="UTF-8"?>
<!-- What the Java agents share. Each is built alone, into the folder that -Dout names. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>frameworks</groupId>
  <artifactId>agents</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <maven.compiler.parameters>true</maven.compiler.parameters>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <out>${project.basedir}/target</out>
  </properties>

  <build>
    <directory>${out}</directory>
    <sourceDirectory>${project.basedir}/../src</sourceDirectory>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.14.1</version>
      </plugin>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
      </plugin>
    </plugins>
  </build>
</project>
