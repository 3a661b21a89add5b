// Package verdict compares a report of the CLI with a mock's counters.
package verdict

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
	ID       string `json:"trace_id"`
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
