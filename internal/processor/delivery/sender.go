package delivery

import (
	"errors"
	"time"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

const (
	// maxConcurrent bounds a tenant's first attempts, as num_consumers does for an exporter's queue.
	maxConcurrent = 10
	// hangsAfter is twice the default timeout of an OTLP gRPC exporter.
	hangsAfter = 10 * time.Second
)

var errHanging = errors.New("the next component has not answered for " + hangsAfter.String())

// sender has one tenant's batches. It exists while any of its goroutines runs.
//
// New batches and those that failed are sent side by side, so a batch that keeps failing delays no new one.
type sender struct {
	*Outbox
	owner tenant.ID

	// Outbox.mu guards all that follows.

	// queued has the batches that have not been tried, and failed the others, the least tried first.
	queued, failed []*batch
	// workers counts the goroutines that make first attempts. One more runs while retrying is set.
	workers  int
	retrying bool
	// uncompressed is the memory of the batches that were queued as they came.
	uncompressed int
	// answered is when an attempt last ended, and failure the latest error among failed.
	answered time.Time
	failure  error
	// notBefore is when a backend that asked for a pause may be called again.
	notBefore time.Time
}

func (s *sender) stall(now time.Time) error {
	if s.failure == nil && now.Sub(s.answered) > hangsAfter {
		return errHanging
	}
	return s.failure
}

// enqueue compresses a batch unless it is next to be sent, or within its tenant's share.
func (o *Outbox) enqueue(owner tenant.ID, b *batch) {
	o.mu.Lock()
	s := o.senders[owner]
	fits := s == nil || time.Now().After(s.notBefore) && (s.workers == 0 || s.uncompressed+b.heap <= o.UncompressedBytes/len(o.senders))
	o.mu.Unlock()
	if !fits {
		b.compress(b.marshal())
	}
	o.OnBacklog(owner, b.heap)

	o.mu.Lock()
	defer o.mu.Unlock()
	if s = o.senders[owner]; s == nil {
		s = &sender{Outbox: o, owner: owner, answered: time.Now()}
		o.senders[owner] = s
	}
	if s.queued = append(s.queued, b); fits {
		s.uncompressed += b.heap
	}
	// Each further worker takes the memory of a whole batch.
	if s.workers == 0 || fits && s.workers < maxConcurrent {
		s.workers++
		o.running.Go(s.work)
	}
}

func (s *sender) work() {
	for s.waitOutThrottle() {
		b := s.nextQueued()
		if b == nil {
			return
		}
		s.attemptFirst(b)
	}
}

// waitOutThrottle reports false if the outbox has closed. What has not left by then stays in storage, if there is one.
func (s *sender) waitOutThrottle() bool {
	for waited := (time.Time{}); ; {
		s.mu.Lock()
		until := s.notBefore
		s.mu.Unlock()
		if until.Equal(waited) || !s.wait(time.Until(until)) {
			return s.ctx.Err() == nil
		}
		waited = until // Another attempt may have been asked for a longer pause meanwhile.
	}
}

// nextQueued returns nil if the worker should end.
func (s *sender) nextQueued() *batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queued) == 0 {
		s.workers--
		s.endIfIdle()
		return nil
	}
	b := s.queued[0]
	s.queued[0], s.queued = nil, s.queued[1:]
	return b
}

func (s *sender) endIfIdle() {
	if s.workers == 0 && !s.retrying {
		delete(s.senders, s.owner)
	}
}

func (s *sender) attemptFirst(b *batch) {
	// Any later component may empty the batch and then fail, whatever the next one says of itself.
	var retryCopy *ptrace.Traces
	uncompressed := 0
	if b.blocks == nil {
		if uncompressed = b.heap; s.Retry.Enabled {
			retryCopy = new(b.copyForRetry())
		}
	}
	result, err := s.attempt(b)
	s.mu.Lock()
	s.uncompressed -= uncompressed
	s.mu.Unlock()
	switch {
	case result != "":
		s.leave(b, result)
	case s.ctx.Err() != nil:
	case !s.Retry.Enabled:
		s.giveUp(b, err)
	default:
		if retryCopy != nil {
			b.compress(pack.Marshal(*retryCopy))
			s.OnBacklog(s.owner, b.heap-uncompressed)
		}
		s.keepForRetry(b, err)
	}
}

// attempt returns no result if the batch should be tried again.
func (s *sender) attempt(b *batch) (Result, error) {
	td, err := b.take()
	if err != nil {
		return s.classify(b.spans, consumererror.NewPermanent(err))
	}
	err = s.Next.ConsumeTraces(s.owner.Attach(s.ctx), td)
	b.attempts++
	s.mu.Lock()
	s.answered = time.Now()
	if until := s.answered.Add(throttleDelay(err)); until.After(s.answered) && until.After(s.notBefore) {
		s.notBefore = until
	}
	s.mu.Unlock()
	return s.classify(b.spans, err)
}

func (s *sender) leave(b *batch, result Result) {
	s.OnResult(result, b.spans)
	s.spans.Add(int64(-b.spans))
	b.left()
	s.OnBacklog(s.owner, -b.heap)
}
