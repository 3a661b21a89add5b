// Package ledgertest makes ledgers for tests, with the real judge and the real connector.
package ledgertest

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgerconnector"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// Rig gathers the records of what it is sent.
type Rig struct {
	testing.TB
	Settings judge.Settings
	// Tenant is the client metadata of what is sent next.
	Tenant string
	// KeepSummaries keeps the usage and call records, and leaves out the facts, as a filter might.
	KeepSummaries bool
	Records       []*record.Record

	traces connector.Traces
	logs   connector.Logs
}

// NewRig has the dimensions team and user.id, and keeps tenants apart.
func NewRig(t testing.TB) *Rig {
	r := &Rig{TB: t, Settings: judge.DefaultSettings()}
	store, err := consumer.NewLogs(r.keep)
	require.NoError(t, err)
	factory := agentledgerconnector.NewFactory()
	config, set := factory.CreateDefaultConfig().(*agentledgerconnector.Config), connectortest.NewNopSettings(factory.Type())
	config.Dimensions = record.Resolver{{Name: "team"}, {Name: "user.id"}, {Name: "tenant", Source: record.SourceMetadata}}
	r.traces, err = factory.CreateTracesToLogs(t.Context(), set, config, store)
	require.NoError(t, err)
	r.logs, err = factory.CreateLogsToLogs(t.Context(), set, config, store)
	require.NoError(t, err)
	require.NoError(t, errors.Join(r.traces.Start(t.Context(), nil), r.logs.Start(t.Context(), nil)))
	return r
}

func (r *Rig) keep(_ context.Context, logs plog.Logs) error {
	for _, resource := range logs.ResourceLogs().All() {
		resource.ScopeLogs().At(0).LogRecords().RemoveIf(func(log plog.LogRecord) bool { return r.KeepSummaries && log.EventName() == record.FactsEvent })
	}
	records, _ := record.Read(logs)
	r.Records = append(r.Records, records...)
	return nil
}

func (r *Rig) context() context.Context {
	if r.Tenant == "" {
		return r.Context()
	}
	return client.NewContext(r.Context(), client.Info{Metadata: client.NewMetadata(map[string][]string{"tenant": {r.Tenant}})})
}

// Gateway judges the parts of one trace, and knows nothing of any other gateway.
type Gateway struct {
	History history.History
	// Restarted marks one that may have released spans which its History lacks.
	Restarted bool

	rig   *Rig
	judge *judge.Judge
}

// Gateway returns a new one.
func (r *Rig) Gateway() *Gateway {
	policy, err := judge.Compile(r.Settings)
	require.NoError(r, err)
	return &Gateway{rig: r, judge: judge.New(policy)}
}

// Release sends one part on to the ledger.
func (g *Gateway) Release(spans agenttest.Spans, early facts.Incomplete) {
	spans = spans.Clone()
	read, summary := g.judge.ReadAll(spans)
	in := judge.Input{ID: spans[0].TraceID(), Facts: read, GenAI: summary.GenAI, History: g.History, Early: early}
	if g.Restarted && !g.History.GenAI {
		in.Divided = facts.ByRestart
	}
	result := g.judge.Open(in).Release(spans, true)
	g.History = result.History
	require.NoError(g.rig, g.rig.traces.ConsumeTraces(g.rig.context(), agenttest.Spans(result.Spans).Traces()))
}

// Send gives each trace, or part of one, to a gateway of its own.
func (r *Rig) Send(parts ...agenttest.Spans) *Rig {
	g := r.Gateway()
	for _, spans := range parts {
		g.History = history.History{}
		g.Release(spans, 0)
	}
	return r
}

// Emit sends one event of an emitter's logs.
func (r *Rig) Emit(at pcommon.Timestamp, name string, attributes agenttest.Attributes) {
	logs := plog.NewLogs()
	resource := logs.ResourceLogs().AppendEmpty()
	resource.Resource().Attributes().PutStr(record.ServiceName, "support-bot")
	event := resource.ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
	event.SetTimestamp(at)
	event.SetEventName(name)
	require.NoError(r, event.Attributes().FromRaw(attributes))
	require.NoError(r, r.logs.ConsumeLogs(r.context(), logs))
}

// Take returns the records, and starts afresh.
func (r *Rig) Take() (records []*record.Record) {
	records, r.Records = r.Records, nil
	return records
}

// Day returns the start of a day in 2025.
func Day(month time.Month, day int) time.Time {
	return time.Date(2025, month, day, 0, 0, 0, 0, time.UTC)
}

// Run is a trace of one team's agent with one request, of 100 input and 10 output tokens unless the attributes say otherwise. Its root comes last.
func Run(number uint64, at time.Time, team string, more agenttest.Attributes) agenttest.Spans {
	b := agenttest.NewBuilder(number)
	b.Origin = at
	agent := b.Add(agenttest.Root, "agent", 0, 1000, agenttest.Agent("planner").With(agenttest.Attributes{"team": team}))
	b.Add(agent, "chat", 10, 900, agenttest.Chat(100, 10).With(more))
	return b.Spans.ByEnd()
}
