// Package verdict compares a report of the CLI with a mock's counters.
package verdict

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
)

// Check returns the CLI's report on some files.
func Check(cli string, sources ...string) (report Report, err error) {
	// Its status also tells of errors in the trace, so only the lack of a report is a failure.
	output, status := exec.Command(cli, append([]string{"check", "--format", "json"}, sources...)...).Output()
	if err := json.Unmarshal(output, &report); err != nil {
		return report, fmt.Errorf("check %s: %w", sources, errors.Join(status, err))
	}
	return report, nil
}

// Report is the part of the CLI's JSON report that is compared.
type Report struct {
	Summary Tokens
	Doubts  []Doubt
	Traces  []Trace
	Unread  []Unread
}

// Unread is a scope whose spans were not read.
type Unread struct{ Scope string }

// Trace is one trace of a report.
type Trace struct {
	Calls    []Call
	Findings []Finding
}

// Call is a tool call as it was reported.
type Call struct {
	Name, Outcome string
	Failed        bool
}

// Finding is a rule that fired.
type Finding struct{ Rule, Level string }

// Tokens are those of the whole report.
type Tokens struct {
	Input  int64 `json:"input_tokens"`
	Output int64 `json:"output_tokens"`
}

// Doubt is one of the report's.
type Doubt struct{ Reason string }
