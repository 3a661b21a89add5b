package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/catalog"
	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

const pythonVersion = "3.11"

func source(elements ...string) string {
	return filepath.Join(harness.Path("e2e", "frameworks"), filepath.Join(elements...))
}

// environment is the folder of a set-up's installed packages.
func (o options) environment(setup catalog.Setup) string {
	if o.newest {
		return filepath.Join(o.cache, "newest", setup.Environment)
	}
	return filepath.Join(o.cache, "pinned", setup.Environment)
}

// install brings an environment up to date. Both uv and Maven do little when it already is.
func (o options) install(setup catalog.Setup) error {
	if setup.IsJava() {
		return o.installJava(setup)
	}
	folder, uv := o.environment(setup), cmp.Or(os.Getenv("UV"), "uv")
	if err := quietly(uv, "venv", "--allow-existing", "--python", pythonVersion, folder); err != nil {
		return err
	}
	stem := source("python", "requirements", setup.Environment)
	pins := stem + ".txt"
	if o.newest {
		if !o.record { // Pins change only with the recordings that they made.
			pins = filepath.Join(folder, "requirements.txt")
		}
		err := quietly(uv, "pip", "compile", "--upgrade", "--python", folder, "--no-header", "--no-annotate", stem+".in", "-o", pins)
		if err != nil {
			return err
		}
	}
	return quietly(uv, "pip", "sync", "--python", folder, pins)
}

// installJava builds the versions that the pom names, even under -newest.
func (o options) installJava(setup catalog.Setup) error {
	folder := o.environment(setup)
	if err := os.RemoveAll(filepath.Join(folder, "dependency")); err != nil { // Maven would leave older jars there.
		return err
	}
	return quietly("mvn", "-B", "-q", "-f", source("java", setup.Environment, "pom.xml"), "-Dout="+folder, "compile", "dependency:copy-dependencies")
}

func quietly(name string, arguments ...string) error {
	if output, err := exec.Command(name, arguments...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", name, strings.Join(arguments, " "), err, output)
	}
	return nil
}

// versions reads the installed version of each of a set-up's packages from its file name.
func (o options) versions(setup catalog.Setup) (map[string]string, error) {
	versions := map[string]string{}
	for _, name := range setup.Packages {
		folder, prefix, suffix := "lib/python*/site-packages", strings.ReplaceAll(name, "-", "_")+"-", ".dist-info"
		if setup.IsJava() {
			folder, prefix, suffix = "dependency", name+"-", ".jar"
		}
		found, err := filepath.Glob(filepath.Join(o.environment(setup), folder, prefix+"[0-9]*"+suffix))
		if err != nil || len(found) != 1 {
			return nil, cmp.Or(err, fmt.Errorf("%d versions of %s are installed", len(found), name))
		}
		versions[name] = strings.TrimSuffix(strings.TrimPrefix(filepath.Base(found[0]), prefix), suffix)
	}
	return versions, nil
}
