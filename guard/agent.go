package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
)

// Agent is one run of an agent.
type Agent struct {
	guard *Guard
	name  string
	span  trace.Span
	// parent is nil unless this is a sub-agent.
	parent *Agent
	// beside is the parent of calls under optimistic closure.
	beside trace.SpanContext

	// children is the open work beneath the agent's span, which End waits for.
	children workSet[work]
	// calls has the open calls, wherever their spans are.
	calls    workSet[*Call]
	ending   atomic.Bool
	spanOnce sync.Once

	mu sync.Mutex // guards the fields below; taken after a Call's or a ModelCall's
	// closed is set once the agent takes no more work and no more problems.
	closed   bool
	problems []error
	usage    Usage
	expected *Usage
}

// StartAgent starts an invoke_agent span. Work that starts in the returned
// context is the agent's. The caller must call [Agent.End].
func (g *Guard) StartAgent(ctx context.Context, name string) (context.Context, *Agent) {
	inner, span := g.tracer.Start(ctx, "invoke_agent "+name, trace.WithAttributes(
		semconv.GenAIOperationNameInvokeAgent, semconv.GenAIAgentName(name),
	))
	s := scopeOf(ctx, span)
	a := &Agent{guard: g, name: name, span: span, parent: s.agent, beside: parentOf(ctx, span)}
	if a.parent != nil {
		// Beside a sub-agent, a call could still outlive the agent above.
		a.beside = a.parent.beside
	}
	g.enter(a, a.parent)
	s.agent = a
	return s.attach(inner), a
}

// Usage returns the sum of the model calls that have ended beneath the agent's
// span. It includes sub-agents, and tools under [Containment] only.
func (a *Agent) Usage() Usage {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.usage
}

// ExpectUsage gives the total that the caller counted for itself. End compares
// its Input and Output with [Agent.Usage]. It is never written on a span.
func (a *Agent) ExpectUsage(total Usage) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.expected = &total
}

// End waits for the work beneath the agent's span, and ends it. That work is
// its model calls and sub-agents, and under [Containment] its tool calls.
//
// The agent gives up in two ways. If failure is not nil, the span fails and
// calls with no running attempt expire at once. If ctx is done, End stops
// waiting and every open call expires. Model calls and sub-agents are left to
// end by themselves, so that their tokens are still recorded.
//
// The error joins what was wrong with the run: [ErrUnfinished], [ErrOverrun],
// [ErrUsage] and [ErrIDReused]. It does not include failure. Only the first
// End has any effect.
func (a *Agent) End(ctx context.Context, failure error) error {
	if a.ending.Swap(true) {
		return nil
	}
	var expired []error
	if failure != nil {
		expired = a.expireCalls((*Call).expireIfIdle)
	}
	a.children.wait(ctx)
	problems := slices.Concat(a.close(), expired)
	if ctx.Err() != nil || a.guard.config.closure == Containment {
		problems = append(problems, a.expireCalls((*Call).abandon)...)
	}
	for _, child := range a.children.list() {
		problems = append(problems, fmt.Errorf("%s: %w", child.describe(), ErrOverrun))
	}
	problems = append(problems, a.checkUsage())
	a.endSpan(failure)
	return errors.Join(problems...)
}

// expireCalls offers each open call to expire, and reports those that it ended.
func (a *Agent) expireCalls(expire func(*Call) bool) (problems []error) {
	for _, call := range slices.Backward(a.calls.list()) {
		if expire(call) {
			problems = append(problems, fmt.Errorf("%s expired: %w", call.describe(), ErrUnfinished))
		}
	}
	return problems
}

func (a *Agent) checkUsage() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.expected == nil || a.expected.Input == a.usage.Input && a.expected.Output == a.usage.Output {
		return nil
	}
	return fmt.Errorf("%s: %w: expected %d input and %d output tokens, and its model calls used %d and %d",
		a.describe(), ErrUsage, a.expected.Input, a.expected.Output, a.usage.Input, a.usage.Output)
}

// close returns the problems noted so far.
func (a *Agent) close() []error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
	return a.problems
}

func (a *Agent) endSpan(failure error) (wasOpen bool) {
	a.spanOnce.Do(func() {
		recordFailure(a.span, failure)
		a.span.End()
		a.guard.leave(a, a.parent)
		wasOpen = true
	})
	return wasOpen
}

func (a *Agent) abandon() bool {
	a.close()
	return a.endSpan(drained)
}

func (a *Agent) describe() string { return fmt.Sprintf("agent %q", a.name) }

// whileOpen runs change under the lock, and reports false instead if the agent has closed.
func (a *Agent) whileOpen(change func()) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.closed {
		change()
	}
	return !a.closed
}

func (a *Agent) adoptChild(w work) bool {
	return a.whileOpen(func() { a.children.add(w) })
}

func (a *Agent) adoptCall(c *Call) bool {
	return a.whileOpen(func() {
		a.calls.add(c)
		if a.guard.config.closure == Containment {
			a.children.add(c)
		}
	})
}

func (a *Agent) note(problem error) bool {
	return a.whileOpen(func() { a.problems = append(a.problems, problem) })
}

// spend adds a model call's usage to the agent and to those above it.
func (a *Agent) spend(usage Usage) {
	for ; a != nil; a = a.parent {
		a.mu.Lock()
		a.usage = a.usage.plus(usage)
		a.mu.Unlock()
	}
}
