package agentcontractprocessor

import (
	"cmp"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/store"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

// releaser takes traces that are due from the buffer to the outbox. Each worker has its own.
type releaser struct {
	*contractProcessor
	examiner
	compressor pack.Compressor
}

func newReleaser(p *contractProcessor) *releaser {
	return &releaser{contractProcessor: p, examiner: examiner{judge: judge.New(p.policy), logger: p.logger}}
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
		r.buffer.compress(&r.compressor)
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
		s.traces = append(s.traces, due)
		s.release.Traces = append(s.release.Traces, store.Trace{
			ID: due.key.id, Parts: due.stored, Incomplete: cmp.Or(due.cut, due.inherited), Before: due.memory, After: result.Memory,
		})
		due.chunks = nil
	}
	r.telemetry.released(&counts)
	for _, s := range shipments {
		r.ship(s)
	}
}

func (r *releaser) ship(s *shipment) {
	// Late spans may be judged once the buffer has the memories, so storage must have them first.
	r.journalRelease(s.release)
	r.buffer.finish(s.traces, s.release)
	r.outbox.Send(s.release.Tenant, s.batcher.Take(), r.afterDelivery(s.release))
}

// repeat judges a stored release again, which gives the spans that may have left before a crash.
func (r *releaser) repeat(release *store.Release, parts map[pcommon.TraceID][]pack.Part) {
	var batcher pack.Batcher
	var counts releaseCounts
	for _, stored := range release.Traces {
		due := &dueTrace{heldTrace: &heldTrace{key: traceKey{release.Tenant, stored.ID}}, memory: stored.Before, inherited: stored.Incomplete}
		for _, part := range parts[stored.ID] {
			due.Add(part.Outline)
			due.chunks = append(due.chunks, part.Chunk)
		}
		r.telemetry.accepted(due.Spans)
		result, reason := r.examine(due)
		counts.add(&result, reason)
		for _, span := range result.Spans {
			batcher.Add(span)
		}
	}
	r.telemetry.released(&counts)
	r.outbox.SendLater(release.Tenant, batcher.Take(), r.afterDelivery(release))
}
