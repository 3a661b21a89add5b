package guard

import (
	"context"
	"strconv"
	"sync"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"
)

// scope is what a context tells the work that starts in it.
type scope struct {
	traceID trace.TraceID
	// agent is the nearest agent above. A call that sits beside its agent has none.
	agent *Agent
	ids   *callIDs
}

type scopeKey struct{}

// scopeOf returns the scope of a span that was just started in ctx. A span in
// a new trace belongs to no agent of the old one.
func scopeOf(ctx context.Context, span trace.Span) scope {
	traceID := span.SpanContext().TraceID()
	if s, found := ctx.Value(scopeKey{}).(scope); found && s.traceID == traceID {
		return s
	}
	return scope{traceID: traceID, ids: &callIDs{uses: map[string]int{}}}
}

func (s scope) attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, scopeKey{}, s)
}

// report passes a problem to the End that will return it, or else to OpenTelemetry's error handler.
func (s scope) report(problem error) {
	if s.agent == nil || !s.agent.note(problem) {
		otel.Handle(problem)
	}
}

// parentOf returns the parent that makes a sibling of a span started in ctx.
// For a root that is a trace id with no span id, from which the SDK starts a
// second root of the same trace.
func parentOf(ctx context.Context, span trace.Span) trace.SpanContext {
	if parent := trace.SpanContextFromContext(ctx); parent.IsValid() {
		return parent
	}
	return span.SpanContext().WithSpanID(trace.SpanID{})
}

// callIDs counts the uses of call ids by an agent and everything that it starts.
type callIDs struct {
	mu   sync.Mutex
	uses map[string]int
}

// use returns id the first time, and from then on "<id>#N" for use N.
func (c *callIDs) use(id string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.uses[id]++
	if c.uses[id] == 1 {
		return id
	}
	// The model may itself have given out a numbered id.
	for ; ; c.uses[id]++ {
		if numbered := id + "#" + strconv.Itoa(c.uses[id]); c.uses[numbered] == 0 {
			c.uses[numbered] = 1
			return numbered
		}
	}
}
