package pipeline

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
)

// toFile writes the ledger's records to a file too.
const toFile = "{exporters: {file: {path: ledger.jsonl}}, service: {pipelines: {logs/ledger: {exporters: [agent_ledger_sql, file]}}}}"

// plainSum sums the usage records in that file.
func plainSum(t *testing.T, c *harness.Collector) (bill agenttest.Tokens) {
	text, err := os.ReadFile(filepath.Join(c.Dir, "ledger.jsonl"))
	require.NoError(t, err)
	for line := range bytes.Lines(text) {
		logs, err := (&plog.JSONUnmarshaler{}).UnmarshalLogs(line)
		require.NoError(t, err)
		for _, resource := range logs.ResourceLogs().All() {
			for _, record := range resource.ScopeLogs().At(0).LogRecords().All() {
				bill.Add(agenttest.TokensIn(record.Attributes(), attr.BillableInput, attr.BillableOutput))
			}
		}
	}
	return bill
}

func TestShadowModeBillsTheCorpusAndChangesNoSpan(t *testing.T) {
	t.Parallel()
	var sink harness.Sink
	c := harness.Run(t, harness.Setup{Example: "shadow", Configs: []string{harness.Quick, toFile}, Env: harness.Serve(t, sink.Add).Env()})
	spans, bills := harness.Corpus(t)
	require.NoError(t, harness.Dial(t, c).SendSpans(t.Context(), spans, 200))
	c.Drain(t)
	require.NoError(t, c.Stop())

	var want agenttest.Tokens
	for _, bill := range bills {
		want.Add(bill)
	}
	assert.Equal(t, want, plainSum(t, c))
	assert.Equal(t, spans.Canonical(), sink.Spans().Canonical())
	t.Logf("%d spans, %+v tokens", len(spans), want)
}

func TestBillThenDrop(t *testing.T) {
	t.Parallel()
	var sink harness.Sink
	c := harness.Run(t, harness.Setup{Example: "bill-then-drop", Configs: []string{harness.Quick}, Env: harness.Serve(t, sink.Add).Env()})
	sender := harness.Dial(t, c)
	var bill agenttest.Tokens
	var healthy agenttest.Spans
	for n := range uint64(100) {
		run := agenttest.Generate(n, agenttest.Options{Faults: true})
		require.NoError(t, sender.Send(t.Context(), run.Spans.Traces()))
		if bill.Add(run.Tokens); len(run.Errors) == 0 {
			healthy = append(healthy, run.Spans...)
		}
	}
	c.Drain(t)
	require.NoError(t, c.Stop())
	assert.Equal(t, bill, harness.Bill(t, c.Database()).Tokens())
	assert.Equal(t, healthy.IDs(), sink.Spans().IDs())
	assert.Less(t, sink.Spans().Bill().Input, bill.Input)
}
