// Package delivery hands batches to the next consumer, and keeps those that it does not take.
package delivery

import (
	"context"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata/pref"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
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

// Settings wire an Outbox. Its functions are called with no lock held.
type Settings struct {
	Next   consumer.Traces
	Retry  configretry.BackOffConfig
	Logger *zap.Logger
	// OnFate is told when spans leave the outbox.
	OnFate func(fate Fate, spans int)
	// OnBacklog is told when the memory that a tenant's undelivered batches take grows or shrinks.
	OnBacklog func(owner tenant.ID, bytes int)
}

// Outbox delivers batches. A tenant whose batches fail does not hold up the others.
type Outbox struct {
	Settings
	// ctx ends every attempt, and hurry every long wait between attempts.
	ctx      context.Context
	cancel   context.CancelFunc
	hurry    chan struct{}
	retriers sync.WaitGroup
	spans    atomic.Int64

	// mu guards backlogs and their contents.
	mu       sync.Mutex
	backlogs map[tenant.ID]*backlog
}

// NewOutbox returns an outbox that must be closed.
func NewOutbox(settings Settings) *Outbox {
	o := &Outbox{Settings: settings, hurry: make(chan struct{}), backlogs: map[tenant.ID]*backlog{}}
	o.ctx, o.cancel = context.WithCancel(context.Background())
	return o
}

// Spans returns how many spans have yet to meet their fate.
func (o *Outbox) Spans() int { return int(o.spans.Load()) }

// Send tries each batch once, unless the tenant's last attempt failed, and keeps
// the rest for retry. It calls done when every batch has met its fate.
func (o *Outbox) Send(owner tenant.ID, batches []ptrace.Traces, done func()) {
	settle := o.admit(batches, done)
	for i, td := range batches {
		batches[i] = ptrace.Traces{}
		spans := td.SpanCount()
		if o.isFailing(owner) {
			o.park(owner, spans, pack.Marshal(td), settle, nil)
			continue
		}
		kept := o.keep(td)
		fate, err := o.attempt(owner, spans, td)
		var proto []byte
		if fate == "" {
			if proto = kept(); proto == nil || !o.Retry.Enabled {
				fate = o.giveUp(spans, err)
			}
		}
		if fate == "" {
			o.park(owner, spans, proto, settle, err)
		} else {
			settle(fate, spans)
		}
	}
}

// keep returns a function that gives the batch back after a failed attempt, or nil if it is gone.
func (o *Outbox) keep(td ptrace.Traces) func() []byte {
	if o.Next.Capabilities().MutatesData {
		proto := pack.Marshal(td)
		return func() []byte { return proto }
	}
	// The pipeline frees only what it is the first to mark.
	pref.MarkPipelineOwnedTraces(td)
	return func() []byte {
		// A read-only processor may stand before a component that is not.
		if td.SpanCount() == 0 {
			return nil
		}
		return pack.Marshal(td)
	}
}

// SendLater is Send without a first attempt in the caller's goroutine.
func (o *Outbox) SendLater(owner tenant.ID, batches []ptrace.Traces, done func()) {
	settle := o.admit(batches, done)
	for _, td := range batches {
		o.park(owner, td.SpanCount(), pack.Marshal(td), settle, nil)
	}
}

// admit counts the batches in, and returns the function that counts each out.
func (o *Outbox) admit(batches []ptrace.Traces, done func()) func(Fate, int) {
	var unsettled atomic.Int64
	for _, td := range batches {
		unsettled.Add(1)
		o.spans.Add(int64(td.SpanCount()))
	}
	if len(batches) == 0 {
		done()
	}
	return func(fate Fate, spans int) {
		o.OnFate(fate, spans)
		o.spans.Add(int64(-spans))
		if unsettled.Add(-1) == 0 {
			done()
		}
	}
}

// attempt returns no fate if the batch should be tried again.
func (o *Outbox) attempt(owner tenant.ID, spans int, td ptrace.Traces) (Fate, error) {
	return o.fateOf(spans, o.Next.ConsumeTraces(owner.Attach(o.ctx), td))
}

func (o *Outbox) fateOf(spans int, err error) (Fate, error) {
	switch {
	case err == nil:
		return Sent, nil
	case consumererror.IsPermanent(err) && o.ctx.Err() == nil:
		o.Logger.Error("The next component refused spans for good", zap.Int("spans", spans), zap.Error(err))
		return Refused, err
	}
	return "", err
}

// giveUp returns no fate if the attempt failed only because the outbox is closing.
func (o *Outbox) giveUp(spans int, err error) Fate {
	if o.ctx.Err() != nil {
		return ""
	}
	o.Logger.Error("Gave up on spans that the next component did not take", zap.Int("spans", spans), zap.Error(err))
	return RetriesExhausted
}

// Close waits for flush, which makes the last calls of Send, and then for all
// batches to leave. It retries quickly, and stops trying when ctx is done.
func (o *Outbox) Close(ctx context.Context, flush func()) {
	defer o.cancel()
	defer context.AfterFunc(ctx, o.cancel)()
	close(o.hurry)
	flush()
	o.retriers.Wait()
}
