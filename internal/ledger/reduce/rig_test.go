package reduce_test

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"testing"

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
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
)

// rig is a ledger, and the real connector that writes it.
type rig struct {
	testing.TB
	settings judge.Settings
	// tenant is the client metadata of what is sent next.
	tenant  string
	records []*record.Record
	traces  connector.Traces
	logs    connector.Logs
}

func newRig(t testing.TB) *rig {
	r := &rig{TB: t, settings: judge.DefaultSettings()}
	r.settings.Inherit = []string{"team"}
	store, err := consumer.NewLogs(func(_ context.Context, logs plog.Logs) error {
		records := slices.Collect(record.Records(logs))
		record.MarkCovered(records)
		r.records = append(r.records, records...)
		return nil
	})
	require.NoError(t, err)
	factory := agentledgerconnector.NewFactory()
	config, set := factory.CreateDefaultConfig().(*agentledgerconnector.Config), connectortest.NewNopSettings(factory.Type())
	config.Dimensions = []agentledgerconnector.Dimension{{Name: "team", Default: "unknown"}, {Name: "tenant", Source: agentledgerconnector.SourceMetadata}}
	r.traces, err = factory.CreateTracesToLogs(t.Context(), set, config, store)
	require.NoError(t, err)
	r.logs, err = factory.CreateLogsToLogs(t.Context(), set, config, store)
	require.NoError(t, err)
	return r
}

func (r *rig) context() context.Context {
	if r.tenant == "" {
		return r.Context()
	}
	return client.NewContext(r.Context(), client.Info{Metadata: client.NewMetadata(map[string][]string{"tenant": {r.tenant}})})
}

// gateway judges the parts of one trace, and knows nothing of any other gateway.
type gateway struct {
	*rig
	judge     *judge.Judge
	history   history.History
	restarted bool
}

func (r *rig) gateway() *gateway {
	policy, err := judge.Compile(r.settings)
	require.NoError(r, err)
	return &gateway{rig: r, judge: judge.New(policy)}
}

func (g *gateway) release(spans agenttest.Spans, early facts.Incomplete) {
	spans = spans.Clone()
	read, summary := g.judge.ReadAll(spans)
	in := judge.Input{ID: spans[0].TraceID(), Facts: read, GenAI: summary.GenAI, History: g.history, Early: early}
	if g.restarted && !g.history.GenAI {
		in.Divided = facts.ByRestart
	}
	result := g.judge.Open(in).Release(spans, true)
	g.history = result.History
	require.NoError(g, g.traces.ConsumeTraces(g.context(), agenttest.Spans(result.Spans).Traces()))
}

// send gives each trace, or part of one, to a gateway of its own.
func (r *rig) send(parts ...agenttest.Spans) *rig {
	for _, spans := range parts {
		r.gateway().release(spans, 0)
	}
	return r
}

// log sends one event of an emitter's logs.
func (r *rig) log(at pcommon.Timestamp, name string, attributes agenttest.Attributes) {
	logs := plog.NewLogs()
	event := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
	event.SetTimestamp(at)
	event.SetEventName(name)
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		require.NoError(r, event.Attributes().PutEmpty(key).FromRaw(attributes[key]))
	}
	require.NoError(r, r.logs.ConsumeLogs(r.context(), logs))
}

func (r *rig) source() reduce.Source {
	return reduce.Source{Options: model.Options{Tolerance: r.settings.EndTimeTolerance}, Read: func(_ context.Context, visit func(*record.Record) error) error {
		for _, row := range r.records {
			if err := visit(new(*row)); err != nil {
				return err
			}
		}
		return nil
	}}
}

// bill is the tokens of each team, and how many requests are doubtful.
type bill struct {
	teams    map[string]agenttest.Tokens
	doubtful int
}

func (r *rig) bill() bill {
	b := bill{teams: map[string]agenttest.Tokens{}}
	require.NoError(r, reduce.Requests(r.Context(), r.source(), func(request *reduce.Request) error {
		team := record.Pairs(request.Dimensions)["team"]
		tokens := agenttest.Tokens{Input: request.Tokens[usage.Input], Output: request.Tokens[usage.Output]}
		tokens.Add(b.teams[team])
		if b.teams[team] = tokens; request.Doubtful {
			b.doubtful++
		}
		return nil
	}))
	return b
}

func (b bill) total() (sum agenttest.Tokens) {
	for _, tokens := range b.teams {
		sum.Add(tokens)
	}
	return sum
}

func (r *rig) calls() (calls []*reduce.Call) {
	require.NoError(r, reduce.Calls(r.Context(), r.source(), func(*reduce.Call) bool { return true }, func(call *reduce.Call) error {
		calls = append(calls, call)
		return nil
	}))
	return calls
}

// audit returns the calls in order of name, and then of request.
func (r *rig) audit() (calls []agenttest.Call) {
	for _, c := range r.calls() {
		calls = append(calls, agenttest.Call{Name: c.Name, Outcome: c.Outcome.String(), Failed: c.Failed, Attempts: int64(c.Attempts)})
	}
	slices.SortStableFunc(calls, func(a, b agenttest.Call) int { return cmp.Compare(a.Name, b.Name) })
	return calls
}
