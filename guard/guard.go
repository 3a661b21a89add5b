package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"
)

// ScopeName is the instrumentation scope of the guard's spans.
const ScopeName = "github.com/agentcontractprocessor/agentcontractprocessor/guard"

// Guard starts spans and knows which are still open. A process needs only one.
type Guard struct {
	config config
	tracer trace.Tracer
	open   workSet[work]
}

// New returns a guard, or an error that names each option with an unknown value.
func New(options ...Option) (*Guard, error) {
	c := config{closure: Optimistic, anchor: Definition, retries: LogicalCall}
	for _, option := range options {
		option(&c)
	}
	if err := c.validate(); err != nil {
		return nil, err
	}
	if c.provider == nil {
		c.provider = otel.GetTracerProvider()
	}
	return &Guard{config: c, tracer: c.provider.Tracer(ScopeName)}, nil
}

// Drain waits until every agent, model call and tool call has ended. Stop
// starting agents first, and shut down the tracer provider afterwards.
//
// If ctx is done first, Drain ends what is open so that it can still be
// flushed: calls as [Expired], the rest as failed. It reports each with
// [ErrUnfinished].
func (g *Guard) Drain(ctx context.Context) error {
	if g.open.wait(ctx) {
		return nil
	}
	var problems []error
	// Newest first, so that no span ends after one that it is beneath.
	for _, w := range slices.Backward(g.open.list()) {
		if w.abandon() {
			problems = append(problems, fmt.Errorf("%s: %w", w.describe(), ErrUnfinished))
		}
	}
	return errors.Join(problems...)
}

// enter records that an agent or a model call has started beneath parent, which may be nil.
func (g *Guard) enter(w work, parent *Agent) {
	if parent != nil && !parent.adoptChild(w) {
		otel.Handle(fmt.Errorf("%s started after %s ended: %w", w.describe(), parent.describe(), ErrOverrun))
	}
	g.open.add(w)
}

// leave must follow the end of the work's span, because it lets a flush go ahead.
func (g *Guard) leave(w work, parent *Agent) {
	if parent != nil {
		parent.children.remove(w)
	}
	g.open.remove(w)
}
