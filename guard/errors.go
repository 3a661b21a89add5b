package guard

import (
	"errors"

	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
)

// Errors that refuse a step in a call's life. They are wrapped; use [errors.Is].
var (
	// ErrNoID means that a call was opened without the id that the model gave it.
	ErrNoID = errors.New("call has no id")
	// ErrNoName means that a call was opened without its tool's name.
	ErrNoName = errors.New("call has no tool name")
	// ErrNoModelCall means that a call was opened on a model call that is nil or has ended.
	ErrNoModelCall = errors.New("call has no open model call")
	// ErrOutcome means that an outcome is unknown, or is Rejected for a call that ran.
	ErrOutcome = errors.New("invalid outcome")
	// ErrResolved means that the call already has its outcome.
	ErrResolved = errors.New("call is already resolved")
	// ErrRunning means that an attempt at the call has yet to return.
	ErrRunning = errors.New("an attempt is still running")
)

// Errors that [Agent.End] and [Guard.Drain] report, joined. They are wrapped; use [errors.Is].
var (
	// ErrUnfinished means that work was still open, and the guard ended its span.
	ErrUnfinished = errors.New("work is unfinished")
	// ErrOverrun means that a model call or a sub-agent goes on after its agent.
	ErrOverrun = errors.New("work outlives its agent")
	// ErrUsage means that token counts are missing, impossible or not the expected total.
	ErrUsage = errors.New("usage does not add up")
	// ErrIDReused means that the model gave one id to several calls.
	ErrIDReused = errors.New("call id is reused")
)

// interruption is the failure of work that returned no error of its own.
type interruption string

const (
	panicked interruption = "panicked"
	drained  interruption = "drained"
)

func (i interruption) Error() string { return string(i) }

// ErrorType gives semconv.ErrorType a word in place of the name of a Go type.
func (i interruption) ErrorType() string { return string(i) }

func recordFailure(span trace.Span, err error) {
	if err != nil {
		span.SetAttributes(semconv.ErrorType(err))
		span.SetStatus(codes.Error, err.Error())
	}
}
