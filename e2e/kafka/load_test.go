//go:build unix

package kafka

import (
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

const (
	exportEvery   = 200 * time.Millisecond
	runsPerExport = 3
	// slowdown makes generated runs last seconds.
	slowdown = 6
	// toolService exports its spans toolDelay after they end, and so after their agent's.
	toolService = "tool-server"
	toolDelay   = 3 * time.Second
	// faultyService has the runs that really lack a tool's span.
	faultyService = "faulty"
)

// healthyRun returns a run that begins now. Generated ones have usage on model calls alone or on
// their agents too, sub-agents, requests that two spans record, and failed and rejected calls.
func healthyRun(number uint64) agenttest.Run {
	switch number % 4 {
	case 0:
		return toolRun(number, usageOnAgent)
	case 1:
		return toolRun(number, toolElsewhere)
	}
	now := time.Now()
	run, origin := agenttest.Generate(number, agenttest.Options{Echoes: true, Start: now}), pcommon.NewTimestampFromTime(now)
	for _, span := range run.Spans {
		span.SetStartTimestamp(origin + (span.StartTimestamp()-origin)*slowdown)
		span.SetEndTimestamp(origin + (span.EndTimestamp()-origin)*slowdown)
	}
	return run
}

type shape int

const (
	usageOnAgent shape = iota
	toolElsewhere
	toolMissing
)

// toolRun returns an agent that asks for a tool, and then answers.
func toolRun(number uint64, s shape) agenttest.Run {
	b := agenttest.NewBuilder(number)
	if b.Origin = time.Now(); s == toolMissing {
		b.Service = faultyService
	}
	request := agenttest.Request{Name: "search", ID: "call_1"}
	ask, answer := agenttest.Chat(100, 10, request), agenttest.Chat(200, 20)
	if s == usageOnAgent {
		for key := range agenttest.Usage(0, 0) {
			delete(ask, key)
			delete(answer, key)
		}
	}
	agent := b.Add(agenttest.Root, "invoke_agent planner", 0, 4000, agenttest.Agent("planner").With(agenttest.Usage(300, 30)))
	b.Add(agent, "chat model-1", 10, 1500, ask)
	b.Add(agent, "chat model-1", 3000, 3900, answer)
	if s == toolElsewhere {
		b.Service = toolService
	}
	call := agenttest.Call{Outcome: "unknown"}
	if s != toolMissing {
		b.Add(agent, "execute_tool search", 1600, 2900, agenttest.Tool(request.Name, request.ID))
		call = agenttest.Call{Outcome: "executed", Attempts: 1}
	}
	return agenttest.Run{Spans: b.Spans, Tokens: agenttest.Tokens{Input: 300, Output: 30}, Calls: []agenttest.Call{call}}
}

func serviceOf(span pack.Span) string {
	return agenttest.Value(span.Origin.Resource.Resource().Attributes(), "service.name")
}

// fleet is agents that run in real time. Once play has returned, all their spans are acknowledged.
type fleet struct {
	sender *harness.Sender
	runs   uint64
	spans  []agenttest.ID
	bill   agenttest.Tokens
	calls  []agenttest.Call
}

// play begins runs until stop is closed, and lets them end.
func (f *fleet) play(ctx context.Context, stop <-chan struct{}, next func(number uint64) agenttest.Run) error {
	var pending agenttest.Spans
	for running := true; running || len(pending) > 0; time.Sleep(exportEvery) {
		select {
		case <-stop:
			running = false
		default:
			for range runsPerExport {
				f.runs++
				run := next(f.runs)
				f.bill.Add(run.Tokens)
				pending, f.calls = append(pending, run.Spans...), append(f.calls, run.Calls...)
			}
		}
		var due agenttest.Spans
		pending = slices.DeleteFunc(pending, func(span pack.Span) bool {
			ended := time.Since(span.EndTimestamp().AsTime())
			if ended < 0 || ended < toolDelay && serviceOf(span) == toolService {
				return false
			}
			due, f.spans = append(due, span), append(f.spans, agenttest.ID{Trace: span.TraceID(), Span: span.SpanID()})
			return true
		})
		if err := f.sender.SendSpans(harness.AsTenant(ctx, "a"), due.ByEnd(), 512); err != nil {
			return err
		}
	}
	return nil
}

// tally is what the backend has seen.
type tally struct {
	mu      sync.Mutex
	spans   map[agenttest.ID]bool
	repeats int
	// healthy and faulty have the traces with each verdict.
	healthy, faulty map[string]map[pcommon.TraceID]bool
}

func newTally() *tally {
	return &tally{spans: map[agenttest.ID]bool{}, healthy: map[string]map[pcommon.TraceID]bool{}, faulty: map[string]map[pcommon.TraceID]bool{}}
}

func (s *tally) add(td ptrace.Traces) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, span := range agenttest.SpansOf(td) {
		id := agenttest.ID{Trace: span.TraceID(), Span: span.SpanID()}
		if s.spans[id] {
			s.repeats++
		}
		s.spans[id] = true
		byVerdict := s.healthy
		if serviceOf(span) == faultyService {
			byVerdict = s.faulty
		}
		if verdict := agenttest.Value(span.Attributes(), attr.Verdict); verdict != "" {
			if byVerdict[verdict] == nil {
				byVerdict[verdict] = map[pcommon.TraceID]bool{}
			}
			byVerdict[verdict][id.Trace] = true
		}
	}
}

func (s *tally) lacks(ids []agenttest.ID) (count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		if !s.spans[id] {
			count++
		}
	}
	return count
}
