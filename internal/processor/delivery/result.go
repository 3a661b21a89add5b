package delivery

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.uber.org/zap"
)

// Result is what became of a batch.
type Result string

// A batch is Sent, Refused for good, or given up on.
const (
	Sent             Result = "sent"
	Refused          Result = "refused"
	RetriesExhausted Result = "retries_exhausted"
)

// classify returns no result if the error is worth a retry.
func (o *Outbox) classify(spans int, err error) (Result, error) {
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

// joinedError is what a pipeline with several exporters returns.
type joinedError interface{ Unwrap() []error }

// isPermanent reports whether every exporter that failed did so for good.
func isPermanent(err error) bool {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		if reflect.TypeOf(inner) == permanentType {
			return true
		}
		if joined, several := inner.(joinedError); several {
			return !slices.ContainsFunc(joined.Unwrap(), func(branch error) bool { return !isPermanent(branch) })
		}
	}
	return false
}

var permanentType = reflect.TypeOf(consumererror.NewPermanent(nil))

// maxThrottle keeps a wrong date in Retry-After from stopping delivery for good.
const maxThrottle = 15 * time.Minute

// throttleDelay returns the longest pause that a backend asked for, by Retry-After or gRPC's RetryInfo.
// exporterhelper keeps the error's type to itself, so this reads its text, which e2e/pipeline pins.
func throttleDelay(err error) (delay time.Duration) {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		if joined, several := inner.(joinedError); several {
			for _, branch := range joined.Unwrap() {
				delay = max(delay, throttleDelay(branch))
			}
			return delay
		}
		if rest, throttled := strings.CutPrefix(inner.Error(), "Throttle ("); throttled {
			text, _, _ := strings.Cut(rest, ")")
			delay, _ = time.ParseDuration(text)
			return min(delay, maxThrottle)
		}
	}
	return 0
}
