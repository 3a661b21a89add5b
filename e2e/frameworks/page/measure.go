package main

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/catalog"
	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/verdict"
	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

// measures is how the CLI did on the recordings of one row.
type measures struct {
	Runs          int
	Tokens, Calls exactness
	packages      map[string]bool
}

// exactness lists the scenarios that differ from the truth, with a finding that says so or without.
type exactness struct{ told, untold []string }

func measure(expectations []string) (measures, error) {
	m := measures{Runs: len(expectations), packages: map[string]bool{}}
	if m.Runs == 0 {
		return m, errors.New("it has no recordings")
	}
	for _, path := range expectations {
		e, err := catalog.ReadExpectation(path)
		if err != nil {
			return m, err
		}
		recording := agenttest.Recording{Path: strings.TrimSuffix(path, ".expect.json") + ".json"}
		report, err := verdict.Check(harness.CLI, recording.Sources()...)
		if err != nil {
			return m, err
		}
		v := verdict.Compare(report, withNeverRun(e.Truth))
		m.Tokens.add(e.Truth.Scenario, v.Tokens)
		m.Calls.add(e.Truth.Scenario, v.Calls)
		for name, version := range e.Truth.Packages {
			m.packages["`"+name+"` "+version] = true
		}
	}
	return m, nil
}

// withNeverRun mends the npm recordings' truth, which has one word for a denied call and for a tool that does not exist.
func withNeverRun(truth catalog.Truth) catalog.Truth {
	for i, call := range truth.ToolCalls {
		if call.Outcome == catalog.Rejected && strings.HasPrefix(truth.Scenario, "never_executed") {
			truth.ToolCalls[i].Outcome = catalog.NeverRun
		}
	}
	return truth
}

// Versions lists the packages that ran.
func (m measures) Versions() string { return strings.Join(slices.Sorted(maps.Keys(m.packages)), ", ") }

func (e *exactness) add(scenario string, d verdict.Difference) {
	if d.ToldBy != "" {
		e.told = append(e.told, scenario)
	} else if d.What != "" {
		e.untold = append(e.untold, scenario)
	}
}

func (e exactness) String() string {
	var parts []string
	list := func(label string, scenarios []string) {
		if len(scenarios) > 0 {
			parts = append(parts, label+strings.Join(slices.Compact(slices.Sorted(slices.Values(scenarios))), ", "))
		}
	}
	list("Told: ", e.told)
	list("**Untold:** ", e.untold)
	if len(parts) == 0 {
		return "Exact"
	}
	return strings.Join(parts, ". ")
}
