package main

import (
	"encoding/binary"
	"encoding/csv"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgerconnector"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

const (
	formula    = "=HYPERLINK(1)\x1b[31m"
	modelPrice = `[{"id": "openai", "models": [{"id": "m", "match": {"equals": "model-1"}, "prices": {"input_mtok": 2, "output_mtok": 10}}]}]`
)

// autumn has runs on either side of November's bounds. Each has a denied refund, and its team on the root alone.
func autumn() (spans agenttest.Spans) {
	for i, run := range []struct{ start, team, model string }{
		{"2025-10-31T23:59:59Z", "payments", "model-1"}, {"2025-11-01T00:00:00Z", "payments", "model-1"}, {"2025-11-10T00:00:00Z", "payments", "unlisted"},
		{"2025-11-30T23:59:59Z", formula, "model-1"}, {"2025-12-01T00:00:00Z", "payments", "model-1"},
	} {
		b := agenttest.NewBuilder(uint64(i + 1))
		b.Origin, _ = time.Parse(time.RFC3339, run.start)
		agent := b.Add(b.Add(agenttest.Root, "POST /", 0, 5000, agenttest.Attributes{"team": run.team}), "agent", 0, 5000, agenttest.Agent("planner"))
		b.Add(agent, "chat", 0, 2000, agenttest.Chat(int64(1000*(i+1)), 100, agenttest.Request{Name: "refund", ID: "c1"}).With(agenttest.Attributes{"gen_ai.request.model": run.model}))
		b.Add(agent, "tool", 2001, 2002, agenttest.Tool("refund", "c1").With(agenttest.Attributes{"gen_ai.tool.call.outcome": "rejected"}))
		spans = append(spans, b.Spans...)
	}
	return spans
}

// sourcesOf returns the same runs as a trace file, as a file of records in JSON and in protobuf, and as a database.
func sourcesOf(t *testing.T, spans agenttest.Spans) []string {
	traces := write(t, lines(t, spans))
	judged, err := agenttest.Read(write(t, cli("", "repair", "--config", write(t, "processors: {agent_contract: {inherit: [team]}}"), traces).stdout))
	require.NoError(t, err)
	factory, sink := agentledgerconnector.NewFactory(), new(consumertest.LogsSink)
	config := factory.CreateDefaultConfig().(*agentledgerconnector.Config)
	config.Dimensions = []agentledgerconnector.Dimension{{Name: "team"}}
	connector, err := factory.CreateTracesToLogs(t.Context(), connectortest.NewNopSettings(factory.Type()), config, sink)
	require.NoError(t, err)
	require.NoError(t, connector.Start(t.Context(), nil))
	require.NoError(t, connector.ConsumeTraces(t.Context(), judged.Traces()))
	records := sink.AllLogs()[0]
	asJSON, err := (&plog.JSONMarshaler{}).MarshalLogs(records)
	require.NoError(t, err)
	asProto, err := (&plog.ProtoMarshaler{}).MarshalLogs(records)
	require.NoError(t, err)

	stored, _ := record.Read(records)
	path := ledgertest.NewBooks(t, "").Append(stored).Datasource
	return []string{traces, write(t, "\ufeff"+string(asJSON)+"\r\n"), write(t, string(binary.BigEndian.AppendUint32(nil, uint32(len(asProto))))+string(asProto)), path}
}

func TestEverySourceGivesTheSameBillAndCalls(t *testing.T) {
	sources, prices := sourcesOf(t, autumn()), write(t, modelPrice)
	for _, some := range append(slices.Collect(slices.Chunk(sources, 1)), sources) {
		november := append([]string{"--from", "2025-11", "--to", "2025-12-01T01:00+01:00"}, some...)
		done := cli("", append([]string{"bill", "--by", "team", "--prices", prices, "--format", "csv"}, november...)...)
		assert.Equal(t, `team,requests,input_tokens,output_tokens,cache_read_tokens,cache_write_tokens,reasoning_tokens,cost,unpriced_requests,doubtful_requests,doubts
'=HYPERLINK(1)\x1b[31m,1,4000,100,0,0,0,0.009,0,0,
payments,2,5000,200,0,0,0,0.005,1,0,
`, done.stdout, done.stderr)

		denied := callsOf(t, append([]string{"--outcome", "rejected", "--tool", "refund", "--where", "team=payments"}, november...)...)
		require.Len(t, denied, 2)
		assert.Equal(t, map[string]any{
			"id": "c1", "name": "refund", "outcome": "rejected", "failed": false, "attempts": 0.0, "time": "2025-11-01T00:00:00Z",
			"trace_id": "ac000000000000000000000000000002", "service": "support-bot", "agent": "planner", "dimensions": map[string]any{"team": "payments"},
			"arguments": "", "decided_by": "", "mcp_server": "", "findings": []any{}, "requested_by": "daa66d2c7ddf743f", "span_id": "78dde6e5fd29f054",
		}, denied[0])
	}
}

func TestBill(t *testing.T) {
	traces, prices := write(t, lines(t, autumn())), write(t, modelPrice)
	assert.Empty(t, billOf(t, traces).Total.Cost)

	costliest := billOf(t, "--by", "trace", "--top", "1", "--prices", prices, traces)
	require.Len(t, costliest.Rows, 1)
	assert.Equal(t, map[string]string{"trace": "ac000000000000000000000000000005"}, costliest.Rows[0].By)
	assert.Equal(t, "0.028", costliest.Total.Cost)
	require.Len(t, costliest.Unpriced, 1)
	assert.Equal(t, "unlisted", costliest.Unpriced[0].Model)

	golden(t, "bill.txt", cli("", "bill", "--by", "month", "--by", "team", "--by", "model", "--prices", prices, traces).stdout)
	assert.Contains(t, cli("", "bill", "--by", "tem", traces).stdout, `no request has a value for "tem"`)
	assert.Contains(t, cli("", "bill", "--from", "1h", "--to", "1s", traces).stdout, "No request")
}

func TestBillDoubtsATraceThatNoDialectReads(t *testing.T) {
	b := agenttest.NewBuilder(1)
	run := b.Add(agenttest.Root, "run", 0, 50, agenttest.Attributes{})
	for i := range 2 {
		b.Add(run, "ask", 10*i, 10*i+5, agenttest.Attributes{"acme.llm.name": "model-1", "acme.llm.tokens_in": 100, "acme.llm.tokens_out": 7})
	}
	total := billOf(t, write(t, lines(t, b.Spans))).Total
	assert.EqualValues(t, 2, total.Doubtful)
	assert.Zero(t, total.Input)
}

func TestCalls(t *testing.T) {
	traces := write(t, lines(t, autumn()))
	golden(t, "calls.txt", cli("", "calls", "--config", write(t, "{processors: {agent_contract: {}}, connectors: {agent_ledger: {dimensions: [team]}}}"), traces).stdout)
	assert.Len(t, callsOf(t, "--trace", "AC000000000000000000000000000003", traces), 1)
	assert.Empty(t, callsOf(t, "--outcome", "executed", traces))
	assert.Contains(t, cli("", "calls", "--where", "tem=x", traces).stdout, `no call has a value for "tem"`)

	b := agenttest.NewBuilder(1)
	for i := range 1500 {
		b.Add(agenttest.Root, "tool", i, i+1, agenttest.Tool(" @SUM(A1);-2", ""))
	}
	rows, err := csv.NewReader(strings.NewReader(cli(lines(t, b.Spans), "calls", "--format", "csv", "-").stdout)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 1501)
	assert.Equal(t, "' @SUM(A1);'-2", rows[1500][1])
}

func TestTopTracesAreTheFirstOfAll(t *testing.T) {
	var spans agenttest.Spans
	for n := range uint64(60) {
		spans = append(spans, agenttest.Generate(n, agenttest.Options{}).Spans...)
	}
	by := []string{"--by", "agent", "--by", "trace", write(t, lines(t, spans))}
	all, top := billOf(t, by...), billOf(t, append(by, "--top", "3")...)
	assert.Equal(t, all.Rows[:3], top.Rows)
	assert.Equal(t, all.Total, top.Total)
	assert.Equal(t, len(all.Rows)-3, top.OtherRows)
}

func TestABillOfADirectoryNamesTheDatabaseThatItLeavesOut(t *testing.T) {
	assert.Contains(t, cli("", "bill", filepath.Dir(sourcesOf(t, autumn())[3])).stderr, `ledger.db" is left out`)
}

func TestABillStatesItsPeriod(t *testing.T) {
	assert.Contains(t, cli("", "bill", "--from", "2025-11-01T00:00+01:00", "--to", "2025-11-30", write(t, lines(t, autumn()))).stdout,
		"from 2025-10-31 23:00:00 UTC.\nRequests count until just before 2025-11-30 00:00:00 UTC.")
}

func TestARequestWithNoRealTimeIsBilledWhenItWasSeen(t *testing.T) {
	var spans agenttest.Spans
	// No time, one in milliseconds, and an end alone.
	for i, times := range [][2]pcommon.Timestamp{{0, 0}, {1_793_000_000_000, 1_793_000_000_900}, {0, pcommon.NewTimestampFromTime(time.Now())}} {
		b := agenttest.NewBuilder(uint64(i + 1))
		chat := b.Add(agenttest.Root, "chat", 0, 0, agenttest.Chat(100, 10))
		chat.SetStartTimestamp(times[0])
		chat.SetEndTimestamp(times[1])
		spans = append(spans, b.Spans...)
	}
	sources := sourcesOf(t, spans)
	assert.Contains(t, cli("", "bill", "--from", "1h", sources[0]).stdout, "leaves out requests that have no time, or one in 1970: 2")
	_, err := ledgertest.NewBooks(t, sources[3]).SettleAll().Prune(t.Context(), time.Now(), time.Hour)
	require.NoError(t, err)
	for _, source := range sources[1:] {
		assert.EqualValues(t, 300, billOf(t, "--from", "1h", source).Total.Input)
	}
}

func TestOneTraceOfADatabaseIsJoinedWithTheRest(t *testing.T) {
	paused, resumed, other := agenttest.NewBuilder(1), agenttest.NewBuilder(2), agenttest.NewBuilder(3)
	resumed.Origin = resumed.Origin.AddDate(0, 0, 20)
	for i, b := range []*agenttest.Builder{paused, resumed, other} {
		agent, id := b.Add(agenttest.Root, "agent", 0, 5000, agenttest.Agent("planner")), []string{"c1", "c1", "c2"}[i]
		if b != resumed {
			b.Add(agent, "chat", 0, 2000, agenttest.Chat(100, 10, agenttest.Request{Name: "refund", ID: id}))
		}
		if b != paused {
			b.Add(agent, "tool", 2001, 2002, agenttest.Tool("refund", id))
		}
	}
	path := sourcesOf(t, slices.Concat(paused.Spans, resumed.Spans, other.Spans))[3]
	all := callsOf(t, path)
	require.Len(t, all, 2)
	require.Equal(t, resumed.ID.String(), all[0]["answer_trace_id"])
	for prefix, want := range map[string][]map[string]any{paused.ID.String(): all[:1], resumed.ID.String(): all[:1], other.ID.String(): all[1:], "ac": all, "ad": {}} {
		assert.Equal(t, want, callsOf(t, "--trace", prefix, path), prefix)
	}
}

func TestOneTraceOfADatabaseHasRetriesThatGoOnForHours(t *testing.T) {
	const attempts = 300
	var spans agenttest.Spans
	for i := range attempts {
		b := agenttest.NewBuilder(uint64(i + 1))
		b.Origin = b.Origin.Add(time.Duration(i) * 25 * time.Second)
		agent := b.Add(agenttest.Root, "agent", 0, 5000, agenttest.Agent("planner").With(agenttest.Attributes{"gen_ai.conversation.id": "c"}))
		if i == 0 {
			b.Add(agent, "chat", 0, 2000, agenttest.Chat(100, 10, agenttest.Request{Name: "refund", ID: "c1"}))
		}
		agenttest.Fail(b.Add(agent, "tool", 2001, 2002, agenttest.Tool("refund", "c1")))
		spans = append(spans, b.Spans...)
	}
	calls := callsOf(t, "--trace", spans[0].TraceID().String(), sourcesOf(t, spans)[3])
	require.Len(t, calls, 1)
	assert.EqualValues(t, attempts, calls[0]["attempts"])
}

func TestQueriesThatCannotBeAnswered(t *testing.T) {
	traces := write(t, lines(t, autumn()))
	for want, arguments := range map[string][]string{
		"needs a ledger database":  {"bill"},
		`--from is "11/01/2026"`:   {"bill", "--from", "11/01/2026", traces},
		"must be after the period": {"calls", "--from", "2025-11-01", "--to", "2025-11-01", traces},
		"needs a key to group by":  {"bill", "--top", "3", traces},
		"may hold prompts":         {"bill", "--by", "gen_ai.input.messages", traces},
		`--outcome is "denied"`:    {"calls", "--outcome", "denied", traces},
		"must be KEY=VALUE":        {"calls", "--where", "team", traces},
		`--format is "html"`:       {"bill", "--format", "html", traces},
		"no such file":             {"bill", traces + ".db"},
		"starts with postgres://":  {"bill", "mysql://user:hunter2@db/ledger"},
		"the data is cut off":      {"bill", write(t, `{"resourceLogs": [{"scopeLogs": [`)},
	} {
		done := cli("", arguments...)
		assert.Equal(t, outcome{exitUnusable, "", done.stderr}, done)
		assert.Contains(t, done.stderr, want)
		assert.NotContains(t, done.stderr, "hunter2")
	}
}

func TestNoUnitIsFreeByOmission(t *testing.T) {
	traces := write(t, lines(t, autumn()))
	for output, unpriced := range map[string]int64{"": 5, `, "output_mtok": null`: 5, `, "output_mtok": 0`: 1} {
		prices := write(t, strings.Replace(modelPrice, `, "output_mtok": 10`, output, 1))
		assert.Equal(t, unpriced, billOf(t, "--prices", prices, traces).Total.Unpriced, output)
	}
}

func TestABillFailsOnWhatItIsToldTo(t *testing.T) {
	traces, prices := write(t, lines(t, autumn())), write(t, modelPrice)
	assert.Equal(t, exitFailed, cli("", "bill", "--fail-on", "unpriced,doubtful", "--prices", prices, traces).status)
	assert.Zero(t, cli("", "bill", "--fail-on", "doubtful", "--prices", prices, traces).status)
	assert.Equal(t, exitFailed, cli("", "bill", "--fail-on", "doubtful", warnedFile).status)
}
