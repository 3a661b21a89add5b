package guard

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/trace"
)

// attempt is one execution of a call's tool. The call's mutex guards it.
type attempt struct {
	span   trace.Span
	cancel context.CancelCauseFunc
	// ended is zero while the tool runs.
	ended   time.Time
	failure error
}

// Run makes one last attempt, like [Call.Attempt], and resolves the call as
// [Executed] even if the tool fails or panics.
func (c *Call) Run(ctx context.Context, tool func(context.Context) error) error {
	return c.try(ctx, tool, true)
}

// Attempt runs the tool once and returns its error. The call stays open, for
// another attempt or for [Call.Resolve].
//
// The tool's context derives from ctx, which need not be the agent's, and
// holds the attempt's span. It is cancelled when the tool returns or the call
// is resolved. A panic fails the span and goes on.
//
// The tool does not run, and the error is [ErrResolved] or [ErrRunning], if
// the call has an outcome or another attempt has not returned. If the call is
// resolved while the tool runs, [ErrResolved] is joined to the tool's error.
func (c *Call) Attempt(ctx context.Context, tool func(context.Context) error) error {
	return c.try(ctx, tool, false)
}

func (c *Call) try(ctx context.Context, tool func(context.Context) error, last bool) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	span, err := c.startAttempt(ctx, cancel)
	if err != nil {
		return err
	}
	// This stays the error if the tool never returns, so no recover is needed.
	err = panicked
	defer func() { err = c.finishAttempt(err, last) }()
	return tool(c.place.scope.attach(trace.ContextWithSpan(ctx, span)))
}

func (c *Call) startAttempt(ctx context.Context, cancel context.CancelCauseFunc) (trace.Span, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	span := c.span
	switch {
	case c.outcome != "":
		return nil, c.resolvedError()
	case c.running():
		return nil, fmt.Errorf("%s: %w", c.describe(), ErrRunning)
	case c.guard.config.retries == LogicalCall:
		span = c.startToolSpan(trace.ContextWithSpan(ctx, c.span))
	case c.latest != nil:
		// Only now is it known that the attempt before will not carry the outcome.
		recordFailure(c.span, c.latest.failure)
		c.span.End(trace.WithTimestamp(c.latest.ended))
		span = c.startSpan(ctx, c.place.scope.ids.use(c.id), trace.Link{SpanContext: c.span.SpanContext()})
		c.span = span
	}
	c.latest = &attempt{span: span, cancel: cancel}
	return span, nil
}

// finishAttempt returns the error for the attempt's caller.
func (c *Call) finishAttempt(failure error, last bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.outcome != "" {
		return errors.Join(failure, c.resolvedError())
	}
	c.endAttempt(failure)
	if last {
		c.end(Executed)
	}
	return failure
}

// endAttempt needs mu, and a running attempt.
func (c *Call) endAttempt(failure error) {
	c.latest.ended, c.latest.failure = time.Now(), failure
	if c.guard.config.retries == LogicalCall {
		recordFailure(c.latest.span, failure)
		c.latest.span.End()
	}
}

// running needs mu.
func (c *Call) running() bool { return c.latest != nil && c.latest.ended.IsZero() }
