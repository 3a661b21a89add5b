package guard

import (
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/trace"
)

// Closure says whether an agent's span covers its tool calls.
// The values are those of the processor's closure setting.
type Closure string

const (
	// Optimistic lets an agent end while its calls run. They are its siblings,
	// and link to it and to the model call that requested them.
	Optimistic Closure = "optimistic"
	// Containment keeps calls beneath their agent, which waits for them.
	Containment Closure = "containment"
)

// Anchor chooses a call's parent wherever [Optimistic] does not.
// The values are those of the processor's tool_anchor setting.
type Anchor string

const (
	// Definition makes a call the child of the model call that requested it.
	Definition Anchor = "definition"
	// Executor makes a call the sibling of that model call, and links to it.
	Executor Anchor = "executor"
)

// Retries says how the attempts at a call are recorded.
// The values are those of the processor's tool_retries setting.
type Retries string

const (
	// LogicalCall keeps the id and the outcome on one span, with a child for each attempt.
	LogicalCall Retries = "logical_call"
	// UniqueIDs makes the call's span its first attempt. Attempt N from 2 on is
	// a sibling with the id "<id>#N", and links to the attempt before.
	UniqueIDs Retries = "unique_ids"
)

// Option configures a [Guard].
type Option func(*config)

// WithTracerProvider sets where spans go. The default, and nil, is the global provider.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(c *config) { c.provider = provider }
}

// WithClosure sets the closure. The default is [Optimistic], as in the processor.
func WithClosure(closure Closure) Option {
	return func(c *config) { c.closure = closure }
}

// WithAnchor sets the anchor. The default is [Definition], which passes under
// either value of the processor's tool_anchor.
func WithAnchor(anchor Anchor) Option {
	return func(c *config) { c.anchor = anchor }
}

// WithRetries sets the form of retries. The default is [LogicalCall], as in the processor.
func WithRetries(retries Retries) Option {
	return func(c *config) { c.retries = retries }
}

type config struct {
	provider trace.TracerProvider
	closure  Closure
	anchor   Anchor
	retries  Retries
}

func (c config) validate() error {
	return errors.Join(
		checkChoice("closure", c.closure, Optimistic, Containment),
		checkChoice("anchor", c.anchor, Definition, Executor),
		checkChoice("retries", c.retries, LogicalCall, UniqueIDs),
	)
}

func checkChoice[T ~string](option string, value, first, second T) error {
	if value == first || value == second {
		return nil
	}
	return fmt.Errorf("%s is %q; use %q or %q", option, value, first, second)
}
