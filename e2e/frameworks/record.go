package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/catalog"
	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

// save writes a recording and its expectation. Labels that are there already stay, since no run can tell them.
func (o options) save(td ptrace.Traces, truth catalog.Truth) error {
	stem := harness.Path("testdata", "frameworks", truth.Framework, truth.Scenario)
	expectation, err := catalog.ReadExpectation(stem + ".expect.json")
	if errors.Is(err, fs.ErrNotExist) {
		expectation, err = ideal(truth), os.MkdirAll(filepath.Dir(stem), 0o750)
	}
	if err != nil {
		return err
	}
	expectation.Spans, expectation.Truth = td.SpanCount(), truth
	labels, err := json.Marshal(expectation)
	if err != nil {
		return err
	}

	home, err := os.UserHomeDir()
	if err != nil {
		return err
	}
	scrub(td, o.cache, harness.Path(), home)
	spans, err := (&ptrace.JSONMarshaler{}).MarshalTraces(td)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(stem+".json", append(spans, '\n'), 0o600), os.WriteFile(stem+".expect.json", append(labels, '\n'), 0o600))
}

// ideal is what to expect of spans that show everything. It is a draft, to be cut down to what they do show.
func ideal(truth catalog.Truth) catalog.Expectation {
	e := catalog.Expectation{
		Input: &truth.Input, Output: &truth.Output, CacheRead: &truth.CacheRead, CacheWrite: &truth.CacheWrite, Reasoning: &truth.Reasoning,
		Errors: []string{}, NoOtherWarning: true,
	}
	for _, call := range truth.ToolCalls {
		expected := map[string]any{"name": call.Name}
		switch call.Outcome {
		case catalog.Executed, catalog.Failed:
			expected["outcome"], expected["failed"], expected["attempts"] = catalog.Executed, call.Outcome == catalog.Failed, call.Executions
		case catalog.NeverRun:
			expected["outcome"], e.Errors = "unknown", []string{"call_without_span"}
		default:
			expected["outcome"] = call.Outcome
		}
		e.Calls = append(e.Calls, expected)
	}
	return e
}
