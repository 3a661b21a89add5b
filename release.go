package agentcontractprocessor

import (
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/delivery"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/store"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

// releaser takes traces that are due from the buffer to the outbox. Each worker has its own.
type releaser struct {
	*contractProcessor
	examiner
}

func newReleaser(p *contractProcessor) *releaser {
	return &releaser{p, examiner{judge: judge.New(p.policy), logger: p.logger}}
}

// shipment is one tenant's output from one round.
type shipment struct {
	batcher pack.Batcher
	release *store.Release
	traces  []*dueTrace
}

func (r *releaser) releaseDue() {
	for {
		now := time.Now()
		round, cost := r.buffer.take(now)
		if len(round) == 0 {
			return
		}
		r.releaseRound(round, now)
		r.buffer.endRound(cost)
	}
}

func (r *releaser) releaseRound(round []*dueTrace, now time.Time) {
	shipments := map[tenant.ID]*shipment{}
	var counts releaseCounts
	for _, due := range round {
		result, reason := r.examine(due)
		if reason == "" {
			r.buffer.putBack(due)
			continue
		}
		counts.add(&result, reason)
		s := shipments[due.key.tenant]
		if s == nil {
			s = &shipment{release: &store.Release{Tenant: due.key.tenant, At: now}}
			shipments[due.key.tenant] = s
		}
		for _, span := range result.Spans {
			s.batcher.Add(span)
		}
		s.traces, s.release.Parts = append(s.traces, due), append(s.release.Parts, due.stored...)
		if !due.key.id.IsEmpty() && r.config.Window.LateSpanTTL > 0 {
			s.release.Memories = append(s.release.Memories, store.Memory{ID: due.key.id, Memory: result.Memory})
		}
		due.chunks = nil
	}
	r.telemetry.released(&counts)
	for _, s := range shipments {
		r.ship(s)
	}
}

func (r *releaser) ship(s *shipment) {
	var batches []delivery.Batch
	for _, td := range s.batcher.Take() {
		batches = append(batches, delivery.NewBatch(td))
	}
	// Late spans may be judged once the buffer has the memories, so storage must have them first.
	release, memories := s.release, s.release.Memories
	r.journalRelease(release, batches)
	r.buffer.finish(s.traces, memories, release)

	p := r.contractProcessor
	if p.store == nil {
		release.Memories = nil
	}
	r.outbox.Send(release.Tenant, batches, func() { p.finishRelease(release) })
}
