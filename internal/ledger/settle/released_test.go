package settle_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	. "github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/source"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tracefile"
)

const released = "../../../testdata/released/"

func copyOfVersion1(t *testing.T) string {
	content, err := os.ReadFile(released + "ledger-v1.db")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "ledger.db")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func readJSON[T any](t *testing.T, name string) (value T) {
	text, err := os.ReadFile(released + name)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &value, json.MatchCaseInsensitiveNames(true)))
	return value
}

// assertAsReleased compares with what the released command line said of that ledger.
func assertAsReleased(t *testing.T, reader *settle.Reader) {
	var want, got []string
	for _, row := range readJSON[struct{ Rows []map[string]any }](t, "ledger-v1.bill.json").Rows {
		by := row["by"].(map[string]any)
		want = append(want, fmt.Sprint([]any{by["team"], by["user.id"], by["x-tenant"], by["model"]}, row["requests"], row["input_tokens"], row["output_tokens"], row["cache_read_tokens"]))
	}
	for _, row := range Bill(t, reader, "by=team&by=user.id&by=x-tenant&by=model").Rows {
		got = append(got, fmt.Sprint(row.By.Values, row.Requests, row.InputTokens, row.OutputTokens, row.CacheReadTokens))
	}
	for _, c := range readJSON[struct{ Calls []query.Call }](t, "ledger-v1.calls.json").Calls {
		want = append(want, fmt.Sprint(c.ID, c.Name, c.Outcome, c.Attempts, c.TraceID, c.Dimensions))
	}
	calls, _ := Calls(t, reader, "")
	for _, c := range calls {
		got = append(got, fmt.Sprint(c.ID, c.Name, c.Outcome, c.Attempts, c.TraceID, c.Dimensions))
	}
	require.NotEmpty(t, calls)
	require.ElementsMatch(t, want, got)
}

func TestVersion1IsReadAndNotWritten(t *testing.T) {
	path := copyOfVersion1(t)
	before, _ := os.ReadFile(path)
	set, err := source.Open([]string{path}, &source.Files{}, tracefile.Options{})
	require.NoError(t, err)
	assertAsReleased(t, settle.NewReader(set, nil))
	set.Close()

	after, _ := os.ReadFile(path)
	beside, _ := filepath.Glob(path + "*")
	assert.True(t, bytes.Equal(before, after))
	assert.Equal(t, []string{path}, beside)
}

func TestVersion1GivesTheSameAtEveryStepOfItsMigration(t *testing.T) {
	books, steps := NewBooks(t, copyOfVersion1(t)), 0
	books.SetStepBytes(4000)
	for more := true; more; steps++ {
		assertAsReleased(t, books.Reader(nil))
		done, err := books.Step(t.Context())
		require.NoError(t, err)
		more = done.More
	}
	assert.Greater(t, steps, 3)
	assertAsReleased(t, books.Reader(nil))
	assertViews(t, books)
}

func TestLogEventsOfVersion1ThatComeAgainBillOnce(t *testing.T) {
	books := NewBooks(t, copyOfVersion1(t)).SettleAll()
	policy, err := judge.Compile(judge.DefaultSettings())
	require.NoError(t, err)
	var paths []string
	for _, name := range []string{"claude-code/approval_denied", "claude-code/cached", "codex/cached", "gemini-cli/approval_denied"} {
		paths = append(paths, "../../../testdata/emitters/"+name+".logs.json")
	}
	set, err := source.Open(paths, source.NewFiles(policy, nil), tracefile.Options{})
	require.NoError(t, err)
	require.NotEmpty(t, set.Files.Records())
	assertAsReleased(t, books.Append(set.Files.Records()).SettleAll().Reader(nil))
}
