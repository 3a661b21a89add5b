package harness

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

// Database returns the SQLite file that the examples write.
func (c *Collector) Database() string { return filepath.Join(c.Dir, "ledger.db") }

// Totals are those of agentcontract bill.
type Totals struct {
	Requests     int   `json:"requests"`
	InputTokens  int64 `json:"input_tokens"`
	OutputTokens int64 `json:"output_tokens"`
	Doubtful     int   `json:"doubtful_requests"`
}

// Tokens returns the input and the output.
func (t Totals) Tokens() agenttest.Tokens {
	return agenttest.Tokens{Input: t.InputTokens, Output: t.OutputTokens}
}

// Bill runs agentcontract bill.
func Bill(t testing.TB, arguments ...string) Totals {
	t.Helper()
	var bill struct{ Total Totals }
	require.NoError(t, json.Unmarshal([]byte(Command(t, "", nil, CLI, append([]string{"bill", "--format", "json"}, arguments...)...)), &bill))
	return bill.Total
}

// Calls runs agentcontract calls.
func Calls(t testing.TB, arguments ...string) []agenttest.Call {
	t.Helper()
	var audit struct{ Calls []agenttest.Call }
	require.NoError(t, json.Unmarshal([]byte(Command(t, "", nil, CLI, append([]string{"calls", "--format", "json"}, arguments...)...)), &audit))
	return audit.Calls
}
