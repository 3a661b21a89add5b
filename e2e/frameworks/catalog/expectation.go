package catalog

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/mockmodel"
)

// Expectation is an X.expect.json. testdata/README.md describes the keys.
type Expectation struct {
	Spans          int              `json:"spans"`
	Input          *int64           `json:"input_tokens,omitempty"`
	Output         *int64           `json:"output_tokens,omitempty"`
	CacheRead      *int64           `json:"cache_read_tokens,omitempty"`
	CacheWrite     *int64           `json:"cache_write_tokens,omitempty"`
	Reasoning      *int64           `json:"reasoning_tokens,omitempty"`
	PlainSum       *bool            `json:"plain_sum,omitempty"`
	Errors         []string         `json:"errors,omitzero"`
	Warnings       []string         `json:"warnings,omitempty"`
	NoOtherWarning bool             `json:"no_other_warning,omitempty"`
	Succeeded      *int             `json:"succeeded,omitempty"`
	CallCount      *int             `json:"call_count,omitempty"`
	Calls          []map[string]any `json:"calls,omitzero"`
	LeftOut        string           `json:"left_out,omitempty"`
	Ledger         json.RawMessage  `json:"ledger,omitempty"`
	Truth          Truth            `json:"truth"`
}

// Truth is what the mock and the tools counted.
type Truth struct {
	Framework  string            `json:"framework"`
	Packages   map[string]string `json:"packages"`
	Scenario   string            `json:"scenario"`
	Wire       []mockmodel.API   `json:"wire"`
	ModelCalls int               `json:"model_calls"`
	mockmodel.Usage
	ToolCalls []ToolCall `json:"tool_calls"`
}

// ToolCall is a call that the mock asked for.
type ToolCall struct {
	ID         string  `json:"id"`
	Name       string  `json:"name"`
	Executions int     `json:"executions"`
	Outcome    Outcome `json:"outcome"`
}

// Outcome is what really became of a call.
type Outcome string

// The outcomes of the live scenarios.
const (
	Executed  Outcome = "executed"
	Failed    Outcome = "failed"
	Rejected  Outcome = "rejected"
	Cancelled Outcome = "cancelled"
	NeverRun  Outcome = "never_run"
)

// ReadExpectation reads a file.
func ReadExpectation(path string) (e Expectation, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return e, err
	}
	if err := json.Unmarshal(text, &e); err != nil {
		return e, fmt.Errorf("%s: %w", path, err)
	}
	return e, nil
}
