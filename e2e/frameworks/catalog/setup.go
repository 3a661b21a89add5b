// Package catalog lists the set-ups of the live matrix, and reads what is expected of their recordings.
package catalog

import (
	"bytes"
	_ "embed"

	"go.yaml.in/yaml/v3"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/mockmodel"
)

// Setup is a framework with one way of tracing it.
type Setup struct {
	Name, Title string
	// Environment names a file in python/requirements, or a folder in java.
	Environment string
	// App and Tracing name modules in python/apps and python/tracing. A Java set-up has neither.
	App     string
	Tracing []string
	// Packages are those whose versions are recorded.
	Packages []string
	// API is the one that each scenario uses. Also lists further runs, as SCENARIO_API.
	API  mockmodel.API
	Also []string
	// Without lists the scenarios that are not played.
	Without []string
	// Env holds the variables that turn tracing on, and Hide those that then turn content off.
	Env, Hide []string
	// HidesFailures means that the span of a tool that failed looks like any other, so no report can tell.
	HidesFailures bool `yaml:"hides_failures"`
}

// IsJava reports whether Maven builds the set-up.
func (s Setup) IsJava() bool { return s.App == "" }

//go:embed setups.yaml
var setups []byte

// Setups returns every set-up.
func Setups() (all []Setup, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(setups))
	decoder.KnownFields(true)
	err = decoder.Decode(&all)
	return all, err
}
