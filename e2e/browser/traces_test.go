package browser

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
)

var morning = time.Date(2026, time.March, 2, 9, 30, 0, 0, time.UTC)

func file(t *testing.T, traces ...agenttest.Spans) string {
	text, err := (&ptrace.JSONMarshaler{}).MarshalTraces(slices.Concat(traces...).Traces())
	require.NoError(t, err)
	return harness.WriteFile(t, t.TempDir(), "traces.json", string(text))
}

func newBuilder(number uint64, service string) *agenttest.Builder {
	b := agenttest.NewBuilder(number)
	b.Service, b.Origin = service, morning.Add(time.Duration(number-1)*time.Minute)
	return b
}

// incident has an overrun, a retry and a call that vanished. It bills 1,350 input tokens.
func incident(service, tool string) agenttest.Spans {
	b := newBuilder(1, service)
	agent := b.Add(agenttest.Root, "invoke_agent planner", 0, 1000, agenttest.Agent("planner").With(agenttest.Usage(1350, 250)))
	b.Add(agent, "chat", 10, 300, agenttest.Chat(500, 90, agenttest.Request{Name: tool, ID: "call_1"}, agenttest.Request{Name: "refund", ID: "call_2"}))
	agenttest.Fail(b.Add(agent, "execute_tool "+tool, 310, 420, agenttest.Tool(tool, "call_1")))
	b.Add(agent, "execute_tool "+tool, 430, 1340, agenttest.Tool(tool, "call_1"))
	b.Add(agent, "chat", 700, 980, agenttest.Chat(850, 160))
	return b.Spans
}

// denied is clean, and has a call of each of three outcomes. It bills 90 input tokens.
func denied() agenttest.Spans {
	b := newBuilder(2, "billing")
	agent := b.Add(agenttest.Root, "invoke_agent clerk", 0, 1000, agenttest.Agent("clerk").With(agenttest.Attributes{"team": "finance"}))
	requests := []agenttest.Request{{Name: "wire_money", ID: "call_a"}, {Name: "close_account", ID: "call_b"}, {Name: "read_balance", ID: "call_c"}}
	b.Add(agent, "chat", 10, 200, agenttest.Chat(40, 4, requests...))
	for i, outcome := range []string{"rejected", "cancelled", "executed"} {
		r := requests[i]
		tool := b.Add(agent, "execute_tool "+r.Name, 210+100*i, 300+100*i, agenttest.Tool(r.Name, r.ID).With(agenttest.Attributes{attr.ToolOutcome: outcome}))
		if outcome == "executed" {
			b.Add(tool, "SELECT balances", 420, 480, nil)
		}
	}
	b.Add(agent, "chat", 700, 980, agenttest.Chat(50, 5))
	return b.Spans
}

// delegation is clean, and has spans of three services. Two of them bill 200 and 7,000 input tokens.
func delegation() agenttest.Spans {
	b := newBuilder(3, "edge")
	request := b.Add(agenttest.Root, "POST /ask", 0, 1000, nil)
	b.Service = "concierge"
	agent := b.Add(request, "invoke_agent concierge", 5, 990, agenttest.Agent("concierge"))
	b.Add(agent, "chat", 10, 200, agenttest.Chat(200, 20))
	b.Service = "billing"
	remote := b.Add(agent, "invoke_agent auditor", 300, 900, agenttest.Agent("auditor"))
	b.Add(remote, "chat", 310, 890, agenttest.Chat(7000, 70))
	return b.Spans
}

func office(t *testing.T) string {
	return file(t, incident("travel-planner", "search_flights"), denied(), delegation())
}

// longRun has 2,000 spans. Its one fault, which is also returned, is near the end and four levels down.
func longRun() (agenttest.Spans, ptrace.Span) {
	const workers, turns, turnTime = 20, 33, 400
	b := newBuilder(1, "research")
	var fault ptrace.Span
	root := b.Add(agenttest.Root, "invoke_agent lead", 0, (workers+1)*turns*turnTime, agenttest.Agent("lead"))
	for w := range workers {
		name, begin := fmt.Sprintf("reader-%02d", w), w*turns*turnTime
		worker := b.Add(root, "invoke_agent "+name, begin, begin+turns*turnTime, agenttest.Agent(name))
		for turn := range turns {
			at, id := begin+turn*turnTime, fmt.Sprintf("call_%d_%d", w, turn)
			if w == workers-1 && turn == turns-1 {
				b.Add(worker, "chat", at, at+150, agenttest.Chat(90, 9))
				b.Add(worker, "save notes", at+200, at+300, nil)
				break
			}
			step := b.Add(worker, fmt.Sprintf("step %d", turn), at, at+turnTime-10, agenttest.Attributes{attr.Operation: "agent_step"})
			b.Add(step, "chat", at, at+150, agenttest.Chat(int64(100+w*turns+turn), 10, agenttest.Request{Name: "fetch_page", ID: id}))
			tool := b.Add(step, "execute_tool fetch_page", at+160, at+300, agenttest.Tool("fetch_page", id))
			if w == 17 && turn == 30 {
				tool.SetEndTimestamp(b.At(at + 20_000))
				fault = tool
			}
		}
	}
	return b.Spans, fault
}

// fleet has runs of several services and teams, of which a third may have faults.
func fleet(traces uint64) (spans agenttest.Spans) {
	services, teams := []string{"support-bot", "travel-planner", "code-review", "billing", "research"}, []string{"payments", "growth", "platform"}
	for n := range traces {
		run := agenttest.Generate(n, agenttest.Options{Faults: n%3 == 0, Start: morning.Add(time.Duration(n) * 17 * time.Second)})
		for _, span := range run.Spans {
			span.Origin.Resource.Resource().Attributes().PutStr("service.name", services[n%5])
			span.Origin.Resource.Resource().Attributes().PutStr("team", teams[n%7%3])
		}
		spans = append(spans, run.Spans...)
	}
	return spans
}

// doubtful are recordings that raise each doubt.
var doubtful = []string{
	harness.Path("testdata", "cases", "usage_zero.json"),
	harness.Path("testdata", "cases", "agent_never_exported.json"),
	harness.Path("testdata", "reported", "own_dialect.json"),
	harness.Path("testdata", "reported", "gateway_doubles_cache.json"),
	harness.Path("testdata", "frameworks", "langgraph-openinference", "cached_anthropic.json"),
}

func webRequest() agenttest.Spans {
	b := newBuilder(9, "shop")
	b.Add(agenttest.Root, "GET /", 0, 10, agenttest.Attributes{"http.request.method": "GET"})
	return b.Spans
}

// prices has a rate for the model of the traces that are made here, and for no other.
func prices(t *testing.T) string {
	return harness.WriteFile(t, t.TempDir(), "prices.json",
		`[{"id": "openai", "models": [{"match": {"equals": "model-1"}, "prices": {"input_mtok": 2.5, "output_mtok": 10.01}}]}]`)
}
