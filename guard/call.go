package guard

import (
	"context"
	"fmt"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
)

// Outcome is what became of a call.
type Outcome string

const (
	// Executed means that the tool ran. The span fails if its last attempt did.
	Executed Outcome = "executed"
	// Rejected means that a policy or a person refused the call before it ran.
	Rejected Outcome = "rejected"
	// Cancelled means that the call was withdrawn.
	Cancelled Outcome = "cancelled"
	// Expired means that the call was given up on. The span fails.
	Expired Outcome = "expired"
)

// outcomeKey is not in the semantic conventions.
const outcomeKey = attribute.Key("gen_ai.tool.call.outcome")

// place is where the spans that carry a call's id go.
type place struct {
	parent trace.SpanContext
	links  []trace.Link
	// scope is that of the work which the tool starts.
	scope scope
}

// Call is one request for a tool, from the model's response to its outcome.
type Call struct {
	guard *Guard
	// agent is nil in a loop that has no agent's span above it.
	agent    *Agent
	id, name string
	place    place

	// mu guards the fields below. It is held while spans end, so that whoever
	// finds the call resolved can flush them.
	mu sync.Mutex
	// span will carry the outcome. Under UniqueIDs it is the latest attempt's.
	span    trace.Span
	outcome Outcome
	// latest is nil until the first attempt.
	latest *attempt
}

func (c *Call) open(ctx context.Context, spanID string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.span = c.startSpan(ctx, spanID)
	c.guard.open.add(c)
	if c.agent != nil && !c.agent.adoptCall(c) {
		c.end(Expired)
		return fmt.Errorf("%s was requested after %s ended: %w", c.describe(), c.agent.describe(), ErrOverrun)
	}
	return nil
}

// startSpan starts a span that carries an id.
func (c *Call) startSpan(ctx context.Context, id string, links ...trace.Link) trace.Span {
	return c.startToolSpan(trace.ContextWithSpanContext(ctx, c.place.parent),
		trace.WithAttributes(semconv.GenAIToolCallID(id)), trace.WithLinks(c.place.links...), trace.WithLinks(links...))
}

func (c *Call) startToolSpan(ctx context.Context, options ...trace.SpanStartOption) trace.Span {
	options = append(options, trace.WithAttributes(semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(c.name)))
	_, span := c.guard.tracer.Start(ctx, "execute_tool "+c.name, options...)
	return span
}

// ID returns the id that the model gave the call.
func (c *Call) ID() string { return c.id }

// Name returns the name of the tool.
func (c *Call) Name() string { return c.name }

// Resolve gives the call its outcome and ends its span. [Cancelled] and
// [Expired] also end a running attempt's span, and cancel its context.
//
// It fails, and changes nothing, with [ErrResolved] on a second resolution,
// with [ErrOutcome] for an unknown outcome or for [Rejected] after an attempt,
// and with [ErrRunning] for [Executed] during one.
func (c *Call) Resolve(outcome Outcome) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case outcome != Executed && outcome != Rejected && outcome != Cancelled && outcome != Expired:
		return fmt.Errorf("%s: %w %q; use %s, %s, %s or %s", c.describe(), ErrOutcome, outcome, Executed, Rejected, Cancelled, Expired)
	case c.outcome != "":
		return c.resolvedError()
	case outcome == Rejected && c.latest != nil:
		return fmt.Errorf("%s: %w %q: the tool has run", c.describe(), ErrOutcome, outcome)
	case outcome == Executed && c.running():
		return fmt.Errorf("%s: %w", c.describe(), ErrRunning)
	}
	c.end(outcome)
	return nil
}

// end needs mu, and a call that is not yet resolved.
func (c *Call) end(outcome Outcome) {
	c.outcome = outcome
	if c.running() {
		c.latest.cancel(c.resolvedError())
		c.endAttempt(interruption(outcome))
	}
	switch {
	case outcome == Expired:
		recordFailure(c.span, interruption(outcome))
	case c.latest != nil:
		recordFailure(c.span, c.latest.failure)
	}
	c.span.SetAttributes(outcomeKey.String(string(outcome)))
	c.span.End()
	if c.agent != nil {
		c.agent.calls.remove(c)
	}
	c.guard.leave(c, c.agent)
}

func (c *Call) abandon() bool { return c.expireUnless(func() bool { return false }) }

func (c *Call) expireIfIdle() bool { return c.expireUnless(c.running) }

func (c *Call) expireUnless(spared func() bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.outcome != "" || spared() {
		return false
	}
	c.end(Expired)
	return true
}

func (c *Call) resolvedError() error {
	return fmt.Errorf("%s: %w as %s", c.describe(), ErrResolved, c.outcome)
}

func (c *Call) describe() string { return describeCall(c.id, c.name) }

func describeCall(id, name string) string { return fmt.Sprintf("call %q to tool %q", id, name) }
