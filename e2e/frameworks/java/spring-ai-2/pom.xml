<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent><groupId>frameworks</groupId><artifactId>agents</artifactId><version>0</version></parent>
  <artifactId>spring-ai-2</artifactId>

  <properties>
    <framework.version>2.0.2</framework.version>
    <boot.version>4.1.3</boot.version>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.springframework.boot</groupId><artifactId>spring-boot-dependencies</artifactId><version>${boot.version}</version>
        <type>pom</type><scope>import</scope>
      </dependency>
      <dependency>
        <groupId>org.springframework.ai</groupId><artifactId>spring-ai-bom</artifactId><version>${framework.version}</version>
        <type>pom</type><scope>import</scope>
      </dependency>
      <!-- The providers' clients bring OkHttp 4, and the OTLP exporter needs 5. -->
      <dependency><groupId>com.squareup.okhttp3</groupId><artifactId>okhttp</artifactId><version>5.3.2</version></dependency>
      <dependency><groupId>com.squareup.okio</groupId><artifactId>okio-jvm</artifactId><version>3.16.4</version></dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency><groupId>org.springframework.ai</groupId><artifactId>spring-ai-starter-model-openai</artifactId></dependency>
    <dependency><groupId>org.springframework.ai</groupId><artifactId>spring-ai-starter-model-anthropic</artifactId></dependency>
    <dependency><groupId>org.springframework.boot</groupId><artifactId>spring-boot-starter-actuator</artifactId></dependency>
    <dependency><groupId>org.springframework.boot</groupId><artifactId>spring-boot-starter-opentelemetry</artifactId></dependency>
  </dependencies>
</project>
