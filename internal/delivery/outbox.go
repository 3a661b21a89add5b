// Package delivery hands batches to the next consumer, and keeps those that it does not take.
package delivery

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata/pref"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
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
	ctx     context.Context
	cancel  context.CancelFunc
	hurry   chan struct{}
	running sync.WaitGroup
	spans   atomic.Int64
	// changedFurtherOn is set once Next, which says that it changes nothing, is found to stand before a component that does.
	changedFurtherOn atomic.Bool

	// mu guards all that follows.
	mu       sync.Mutex
	backlogs map[tenant.ID]*backlog
	// hanging counts the attempts that have outlasted patience.
	hanging map[tenant.ID]int
}

// NewOutbox returns an outbox that must be closed.
func NewOutbox(settings Settings) *Outbox {
	o := &Outbox{Settings: settings, hurry: make(chan struct{}), backlogs: map[tenant.ID]*backlog{}, hanging: map[tenant.ID]int{}}
	o.ctx, o.cancel = context.WithCancel(context.Background())
	return o
}

// Spans returns how many spans have yet to meet their fate.
func (o *Outbox) Spans() int { return int(o.spans.Load()) }

// Send tries each batch once, unless the tenant's last attempt failed or hangs, and keeps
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
		attempted := make(chan struct{})
		o.running.Go(func() {
			defer close(attempted)
			o.attemptFirst(owner, spans, td, settle)
		})
		select {
		case <-attempted:
		case <-time.After(patience):
			o.noteHanging(owner, 1, spans)
			o.running.Go(func() {
				<-attempted
				o.noteHanging(owner, -1, spans)
			})
		}
	}
}

const (
	// patience is how long an attempt may hold up its caller, who has other tenants to serve.
	patience = 5 * time.Second
	// hangingSpanBytes is roughly the memory of a span whose attempt has yet to end.
	hangingSpanBytes = 3 << 10
)

func (o *Outbox) noteHanging(owner tenant.ID, change, spans int) {
	o.OnBacklog(owner, change*spans*hangingSpanBytes)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.hanging[owner] += change; o.hanging[owner] == 0 {
		delete(o.hanging, owner)
	}
}

func (o *Outbox) attemptFirst(owner tenant.ID, spans int, td ptrace.Traces, settle func(Fate, int)) {
	proto := o.keep(td)
	fate, err := o.attempt(o.ctx, owner, spans, td)
	if fate != "" {
		settle(fate, spans)
		return
	}
	if o.ctx.Err() != nil {
		return // The outbox has closed. A batch with no fate stays in storage.
	}
	if proto == nil {
		proto, spans = o.salvage(td, spans, err)
	}
	switch {
	case spans == 0:
		settle(RetriesExhausted, 0)
	case o.Retry.Enabled:
		o.park(owner, spans, proto, settle, err)
	default:
		if fate = o.giveUp(spans, err); fate != "" {
			settle(fate, spans)
		}
	}
}

// Pass makes one attempt, and returns an error if the caller should retry.
func (o *Outbox) Pass(ctx context.Context, owner tenant.ID, td ptrace.Traces) error {
	spans := td.SpanCount()
	fate, err := o.attempt(ctx, owner, spans, td)
	if fate == "" {
		return err
	}
	o.OnFate(fate, spans)
	return nil
}

// keep returns a copy of the batch for a retry, or nil if the batch itself should outlast its attempt.
func (o *Outbox) keep(td ptrace.Traces) []byte {
	if o.Next.Capabilities().MutatesData || o.changedFurtherOn.Load() {
		return pack.Marshal(td)
	}
	// The pipeline frees only what it is the first to mark.
	pref.MarkPipelineOwnedTraces(td)
	return nil
}

// salvage returns what a failed attempt left of a batch that had no copy, and how many of its spans that is.
func (o *Outbox) salvage(td ptrace.Traces, spans int, failure error) (proto []byte, left int) {
	left = td.SpanCount()
	if left != spans {
		o.changedFurtherOn.Store(true)
	}
	if left < spans {
		o.Logger.Error("A component after the next one took spans from a batch that failed; batches are copied from now on",
			zap.Int("spans", spans-left), zap.Error(failure))
		o.OnFate(RetriesExhausted, spans-left)
		o.spans.Add(int64(left - spans))
	}
	return pack.Marshal(td), min(left, spans)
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

// Close waits for flush, which makes the last calls of Send, and then for all
// batches to leave. It retries quickly, and stops trying when ctx is done.
func (o *Outbox) Close(ctx context.Context, flush func()) {
	defer o.cancel()
	defer context.AfterFunc(ctx, o.cancel)()
	close(o.hurry)
	flush()
	o.running.Wait()
}
