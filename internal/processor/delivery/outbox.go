// Package delivery hands batches to the next consumer, and keeps those that it
// does not take. Each tenant has a sender of its own, so none waits for another.
package delivery

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

// Settings wire an Outbox. Its functions are called with no lock held.
type Settings struct {
	Next   consumer.Traces
	Retry  configretry.BackOffConfig
	Logger *zap.Logger
	// UncompressedBytes is shared among the tenants, for batches that wait their turn or are being sent.
	UncompressedBytes int
	// OnResult is called when spans leave the outbox.
	OnResult func(result Result, spans int)
	// OnBacklog is called when the memory of a tenant's undelivered batches grows or shrinks.
	OnBacklog func(owner tenant.ID, bytes int)
}

// Outbox is safe for concurrent use.
type Outbox struct {
	Settings
	// ctx ends every attempt, and closing every long wait between attempts.
	ctx     context.Context
	cancel  context.CancelFunc
	closing chan struct{}
	running sync.WaitGroup
	spans   atomic.Int64

	// mu guards senders, and their fields.
	mu      sync.Mutex
	senders map[tenant.ID]*sender
}

// NewOutbox returns an outbox that must be closed.
func NewOutbox(settings Settings) *Outbox {
	o := &Outbox{Settings: settings, closing: make(chan struct{}), senders: map[tenant.ID]*sender{}}
	o.ctx, o.cancel = context.WithCancel(context.Background())
	return o
}

// Spans returns how many spans have yet to leave.
func (o *Outbox) Spans() int { return int(o.spans.Load()) }

// Send takes over the batches, and never waits for the next consumer. It calls done once they have all left.
func (o *Outbox) Send(owner tenant.ID, batches []pack.Batch, done func()) {
	if len(batches) == 0 {
		done()
	}
	var pending atomic.Int64
	pending.Store(int64(len(batches)))
	left := func() {
		if pending.Add(-1) == 0 {
			done()
		}
	}
	for i := range batches {
		o.spans.Add(int64(batches[i].Spans))
		o.enqueue(owner, newBatch(batches[i], left))
		batches[i] = pack.Batch{}
	}
}

// Pass makes one attempt in the caller's goroutine, and returns an error if the caller should retry.
func (o *Outbox) Pass(ctx context.Context, owner tenant.ID, td ptrace.Traces) error {
	spans := td.SpanCount()
	result, err := o.classify(spans, o.Next.ConsumeTraces(owner.Attach(ctx), td))
	if result == "" {
		return err
	}
	o.OnResult(result, spans)
	return nil
}

// IsStalled reports whether the tenant has batches that failed, or attempts that hang.
func (o *Outbox) IsStalled(owner tenant.ID, now time.Time) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.senders[owner]
	return s != nil && s.stall(now) != nil
}

// Stall returns why some tenant is stalled, or nil.
func (o *Outbox) Stall(now time.Time) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.senders {
		if err := s.stall(now); err != nil {
			return err
		}
	}
	return nil
}

// Close waits for flush, which makes the last calls of Send, and then for all
// batches to leave. It retries quickly, and stops trying when ctx is done.
func (o *Outbox) Close(ctx context.Context, flush func()) {
	defer o.cancel()
	defer context.AfterFunc(ctx, o.cancel)()
	close(o.closing)
	flush()
	o.running.Wait()
}

// closingInterval is the longest wait between attempts once the outbox is closing.
const closingInterval = 250 * time.Millisecond

// wait reports false if the outbox has closed.
func (o *Outbox) wait(delay time.Duration) bool {
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-o.closing:
			select {
			case <-time.After(min(delay, closingInterval)):
			case <-o.ctx.Done():
			}
		}
	}
	return o.ctx.Err() == nil
}
