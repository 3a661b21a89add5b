package main

import (
	"encoding/json"
	"os"
	"slices"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/verdict"
)

func readReport(path string) (r verdict.Report, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	return r, err
}

// partOf returns what a report says of some of its traces.
func partOf(r verdict.Report, td ptrace.Traces) verdict.Report {
	traces, scopes := map[string]bool{}, map[string]bool{}
	for scope, span := range spansOf(td) {
		traces[span.TraceID().String()], scopes[scope.Name()] = true, true
	}
	return verdict.Report{
		Traces: slices.DeleteFunc(slices.Clone(r.Traces), func(t verdict.Trace) bool { return !traces[t.ID] }),
		Unread: slices.DeleteFunc(slices.Clone(r.Unread), func(u verdict.Unread) bool { return !scopes[u.Scope] }),
	}
}
