package main

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

const (
	shortestRun = 2 * time.Second
	longestRun  = 2 * time.Minute
)

// spansOf returns the spans of the trace with the number, in the order in which they end.
type spansOf func(number uint64) agenttest.Spans

// agents gives recorded runs that last from seconds to minutes, and one in fifty that loops for a minute or two.
func agents() (source, error) {
	recorded, err := recordings()
	looping, loopsErr := loops()
	return func(number uint64) (agenttest.Spans, time.Duration) {
		share := rand.New(rand.NewPCG(number, 3)).Float64()
		if number%50 == 0 {
			return looping(number), time.Duration(float64(longestRun) * (1 + share) / 2)
		}
		// As many last 2 to 4 s as 1 to 2 minutes.
		return recorded(number), time.Duration(float64(shortestRun) * math.Pow(float64(longestRun/shortestRun), share))
	}, errors.Join(err, loopsErr)
}

// recordings gives the recorded traces in turn, with fresh ids and their root last.
func recordings() (spansOf, error) {
	spans, err := agenttest.Read(harness.Path("testdata", "corpus"))
	if err != nil {
		return nil, err
	}
	var traces []agenttest.Spans
	position := map[pcommon.TraceID]int{}
	// One service's spans share a resource, as in an SDK's request.
	origins := map[string]*pack.Origin{}
	for _, span := range spans.ByEnd() {
		key := fmt.Sprint(span.Origin.ResourceDigest, span.Origin.Scope.Scope().Name())
		span.Origin = cmp.Or(origins[key], span.Origin)
		origins[key] = span.Origin
		if _, seen := position[span.TraceID()]; !seen {
			position[span.TraceID()], traces = len(traces), append(traces, nil)
		}
		traces[position[span.TraceID()]] = append(traces[position[span.TraceID()]], span)
	}
	policy, err := judge.Compile(judge.DefaultSettings())
	if err != nil {
		return nil, err
	}
	// One that lacks a span would add idle_timeout to the time that each run takes.
	traces = slices.DeleteFunc(traces, func(trace agenttest.Spans) bool {
		j := judge.New(policy)
		read, _ := j.ReadAll(trace)
		opened := j.Open(judge.Input{Facts: read, GenAI: true})
		return !opened.HasGenAI() || opened.Awaits()
	})
	return func(number uint64) agenttest.Spans {
		trace, id := traces[number*7919%uint64(len(traces))].Clone(), randomID(number)
		for _, span := range trace {
			span.SetTraceID(id)
		}
		return rootLast(trace)
	}, nil
}

func rootLast(spans agenttest.Spans) agenttest.Spans {
	if i := slices.IndexFunc(spans, func(span pack.Span) bool { return span.ParentSpanID().IsEmpty() }); i >= 0 {
		return slices.Concat(spans[:i], spans[i+1:], spans[i:i+1])
	}
	return spans
}

func randomID(number uint64) (id pcommon.TraceID) {
	rng := rand.New(rand.NewPCG(number, 0))
	binary.BigEndian.PutUint64(id[:], rng.Uint64())
	binary.BigEndian.PutUint64(id[8:], rng.Uint64())
	return id
}

const longestPrompt = 32 << 10

// loops gives agents whose every prompt repeats the history. The text is
// passages of a book that comes with Go, so no two traces are alike.
func loops() (spansOf, error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, err
	}
	book, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "src", "testdata", "Isaac.Newton-Opticks.txt"))
	if err != nil {
		return nil, err
	}
	words := strings.Fields(strings.ReplaceAll(string(book), `"`, ""))
	return func(number uint64) agenttest.Spans {
		rng, b := rand.New(rand.NewPCG(number, 1)), agenttest.NewBuilder(number)
		b.ID = randomID(number)
		passage := func(length int) string {
			from := rng.IntN(len(words) - length)
			return strings.Join(words[from:from+length], " ")
		}
		agent := b.Add(agenttest.Root, "invoke_agent researcher", 0, 0, agenttest.Agent("researcher"))
		history := `{"role":"user","parts":[{"type":"text","content":"` + passage(200) + `"}]}`
		for at := 0; len(history) < longestPrompt; at += 1000 {
			request, result := agenttest.Request{Name: "search", ID: fmt.Sprintf("call_%016x", rng.Uint64())}, passage(100+rng.IntN(300))
			b.Add(agent, "chat model-1", at, at+700, agenttest.Chat(int64(len(history)/4), 40, request).With(agenttest.Attributes{
				"gen_ai.input.messages": "[" + history + "]", "gen_ai.response.id": fmt.Sprintf("resp_%016x", rng.Uint64()),
			}))
			b.Add(agent, "execute_tool search", at+710, at+990, agenttest.Tool(request.Name, request.ID).With(agenttest.Attributes{
				"gen_ai.tool.call.arguments": `{"city":"Oslo"}`, "gen_ai.tool.call.result": result,
			}))
			history += fmt.Sprintf(`,{"role":"tool","parts":[{"type":"tool_call_response","id":%q,"response":"%s"}]}`, request.ID, result)
			agent.SetEndTimestamp(b.At(at + 1000))
		}
		return inOneService(b.Spans)
	}, nil
}

// mix gives ordinary web requests, and one recorded run of 5 s in twenty traces.
func mix() (source, error) {
	recorded, err := recordings()
	return func(number uint64) (agenttest.Spans, time.Duration) {
		if number%20 == 0 {
			return recorded(number / 20), 5 * time.Second
		}
		rng, b := rand.New(rand.NewPCG(number, 2)), agenttest.NewBuilder(number)
		b.ID = randomID(number)
		root := b.Add(agenttest.Root, "GET /orders/{id}", 0, 100, agenttest.Attributes{
			"http.request.method": "GET", "http.route": "/orders/{id}", "http.response.status_code": 200, "url.path": fmt.Sprint("/orders/", rng.Uint32()),
			"url.scheme": "https", "server.address": "shop.example", "network.protocol.version": "2", "user_agent.original": "Mozilla/5.0 (X11; Linux x86_64)",
		})
		for i := range 3 + rng.IntN(9) {
			b.Add(root, "SELECT orders", 5*i, 5*i+4, agenttest.Attributes{
				"db.system.name": "postgresql", "db.namespace": "shop", "db.operation.name": "SELECT", "server.address": "db.example", "server.port": 5432,
				"db.query.text": "SELECT id, total, status FROM orders WHERE customer_id = $1 LIMIT $2", "db.response.returned_rows": rng.IntN(50),
			})
		}
		return inOneService(b.Spans), 100 * time.Millisecond
	}, err
}

func inOneService(spans agenttest.Spans) agenttest.Spans {
	for i := range spans {
		spans[i].Origin = shop
	}
	return rootLast(spans.ByEnd())
}

var shop = func() *pack.Origin {
	resource, scope := ptrace.NewResourceSpans(), ptrace.NewScopeSpans()
	resource.Resource().Attributes().PutStr("service.name", "shop")
	scope.Scope().SetName("net/http")
	return pack.NewOrigin(resource, scope)
}()

// smallSpans gives generated runs of 15 s whose spans have no content.
func smallSpans() (source, error) {
	return func(number uint64) (agenttest.Spans, time.Duration) {
		spans, id := agenttest.Generate(number, agenttest.Options{}).Spans, randomID(number)
		for _, span := range spans {
			span.SetTraceID(id)
		}
		return inOneService(spans), 15 * time.Second
	}, nil
}
