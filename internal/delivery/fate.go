package delivery

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

// Fate is what became of a batch.
type Fate string

// A batch is Sent, Refused for good, or given up on.
const (
	Sent             Fate = "sent"
	Refused          Fate = "refused"
	RetriesExhausted Fate = "retries_exhausted"
)

// attempt returns no fate if the batch should be tried again.
func (o *Outbox) attempt(ctx context.Context, owner tenant.ID, spans int, td ptrace.Traces) (Fate, error) {
	return o.fateOf(spans, o.Next.ConsumeTraces(owner.Attach(ctx), td))
}

func (o *Outbox) fateOf(spans int, err error) (Fate, error) {
	switch {
	case err == nil:
		return Sent, nil
	case isPermanent(err) && o.ctx.Err() == nil:
		o.Logger.Error("The next component refused spans for good", zap.Int("spans", spans), zap.Error(err))
		return Refused, err
	case consumererror.IsPermanent(err):
		return "", errors.New(err.Error()) // Callers must not find the permanent part.
	}
	return "", err
}

// isPermanent reports whether every exporter that failed did so for good.
func isPermanent(err error) bool {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		if reflect.TypeOf(inner) == permanentType {
			return true
		}
		if joined, several := inner.(interface{ Unwrap() []error }); several {
			return !slices.ContainsFunc(joined.Unwrap(), func(branch error) bool { return !isPermanent(branch) })
		}
	}
	return false
}

var permanentType = reflect.TypeOf(consumererror.NewPermanent(nil))

// giveUp returns no fate if the attempt failed only because the outbox is closing.
func (o *Outbox) giveUp(spans int, err error) Fate {
	if o.ctx.Err() != nil {
		return ""
	}
	o.Logger.Error("Gave up on spans that the next component did not take", zap.Int("spans", spans), zap.Error(err))
	return RetriesExhausted
}
