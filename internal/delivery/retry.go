package delivery

import (
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

// hurriedInterval is the longest wait between attempts once the outbox is closing.
const hurriedInterval = 250 * time.Millisecond

// backlog is a tenant's undelivered batches. One goroutine works through it.
type backlog struct {
	batches []*parked
	// failing is set while the last attempt failed. New batches then wait here without one.
	failing bool
}

type parked struct {
	spans  int
	proto  stash
	since  time.Time
	settle func(Fate, int)
}

// parkedOverhead is roughly the memory that a parked batch takes beside its bytes.
const parkedOverhead = 512

func (p *parked) heap() int { return p.proto.heap() + parkedOverhead }

func (o *Outbox) isFailing(owner tenant.ID) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	b := o.backlogs[owner]
	return b != nil && b.failing || o.hanging[owner] > 0
}

// park keeps a batch. failure is nil if it has not been tried.
func (o *Outbox) park(owner tenant.ID, spans int, proto []byte, settle func(Fate, int), failure error) {
	p := &parked{spans, newStash(proto), time.Now(), settle}
	o.OnBacklog(owner, p.heap())
	o.mu.Lock()
	defer o.mu.Unlock()
	b := o.backlogs[owner]
	if b == nil {
		b = &backlog{}
		o.backlogs[owner] = b
		o.running.Go(func() { o.retry(owner, b, failure != nil) })
	}
	b.batches = append(b.batches, p)
	if failure != nil {
		o.noteFailure(b, failure)
	}
}

// noteFailure logs once per outage. mu must be held.
func (o *Outbox) noteFailure(b *backlog, err error) {
	if !b.failing {
		o.Logger.Warn("The next component is not taking spans; keeping them to retry", zap.Error(err))
	}
	b.failing = true
}

func (o *Outbox) retry(owner tenant.ID, b *backlog, failed bool) {
	delays := backoff.ExponentialBackOff{
		InitialInterval: o.Retry.InitialInterval, RandomizationFactor: o.Retry.RandomizationFactor,
		Multiplier: o.Retry.Multiplier, MaxInterval: o.Retry.MaxInterval,
	}
	for p := o.first(owner, b); p != nil; p = o.first(owner, b) {
		if failed {
			o.wait(delays.NextBackOff())
		} else {
			delays.Reset()
		}
		if o.ctx.Err() != nil {
			return
		}
		fate, err := o.attemptAgain(owner, p)
		failed = fate == ""
		if !failed {
			o.leave(owner, p, fate)
		}
		for _, old := range o.advance(b, failed, err) {
			o.leave(owner, old, o.giveUp(old.spans, err))
		}
	}
}

func (o *Outbox) attemptAgain(owner tenant.ID, p *parked) (Fate, error) {
	td, err := p.proto.open()
	if err != nil {
		return o.fateOf(p.spans, consumererror.NewPermanent(err))
	}
	return o.attempt(o.ctx, owner, p.spans, td)
}

// first returns the next batch to try. If there is none, the backlog is over.
func (o *Outbox) first(owner tenant.ID, b *backlog) *parked {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(b.batches) == 0 {
		delete(o.backlogs, owner)
		return nil
	}
	return b.batches[0]
}

// advance moves past the batch that was tried. After a failure it returns those that have waited too long.
func (o *Outbox) advance(b *backlog, failed bool, err error) (expired []*parked) {
	o.mu.Lock()
	defer o.mu.Unlock()
	tried := b.batches[0]
	b.batches[0], b.batches = nil, b.batches[1:]
	if !failed {
		if b.failing {
			o.Logger.Info("The next component is taking spans again")
		}
		b.failing = false
		return nil
	}
	o.noteFailure(b, err)
	// It goes last, so that a batch which always fails does not block the rest.
	b.batches = append(b.batches, tried)
	if limit := o.Retry.MaxElapsedTime; o.ctx.Err() == nil && (limit > 0 || !o.Retry.Enabled) {
		b.batches = slices.DeleteFunc(b.batches, func(p *parked) bool {
			old := o.Retry.Enabled && time.Since(p.since) >= limit || !o.Retry.Enabled && p == tried
			if old {
				expired = append(expired, p)
			}
			return old
		})
	}
	return expired
}

func (o *Outbox) leave(owner tenant.ID, p *parked, fate Fate) {
	if fate != "" {
		p.settle(fate, p.spans)
		o.OnBacklog(owner, -p.heap())
	}
}

func (o *Outbox) wait(delay time.Duration) {
	select {
	case <-time.After(delay):
		return
	case <-o.hurry:
	}
	select {
	case <-time.After(min(delay, hurriedInterval)):
	case <-o.ctx.Done():
	}
}
