package main

import (
	"runtime/debug"
	"strings"
)

// release is the version in builder-config.yaml.
const release = "v0.1.0"

// commit is set by make. In a source archive, git has put it in place of the placeholder.
var commit = "$Format:%H$"

func version() string {
	var module string
	if info, known := debug.ReadBuildInfo(); known {
		module = info.Main.Version
	}
	return versionOf(commit, module)
}

// versionOf takes the version that Go gave the module, which it knows after go install from a repository.
func versionOf(commit, module string) string {
	const digits = 12
	switch hash, _, _ := strings.Cut(commit, "."); {
	case !strings.HasPrefix(commit, "$"):
		return release + "+" + hash[:min(len(hash), digits)] + commit[len(hash):]
	case strings.HasPrefix(module, "v"):
		return module
	}
	return release + "+unknown"
}
