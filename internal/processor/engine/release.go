package engine

import (
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/buffer"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/memlimit"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/spanstore"
)

// roundBytes is how much a worker takes at a time: enough to fill most of the batches that it sends.
const roundBytes = pack.MaxBatchBytes * 5 / 2

// worker takes traces that are due from the buffer to the outbox.
type worker struct {
	*Engine
	judge      *judge.Judge
	unpacker   pack.Unpacker
	compressor pack.Compressor
}

func newWorker(e *Engine) *worker { return &worker{Engine: e, judge: judge.New(e.settings.Policy)} }

// dueTrace is a trace that a worker has checked out.
type dueTrace struct {
	*buffer.Trace
	history history.History
	// divided says why an earlier run, or another collector, may have part of the trace.
	divided facts.Incomplete
	// mayWait is set until the trace has been quiet for idle_timeout.
	mayWait bool
}

// output is what one round releases for one tenant.
type output struct {
	batcher pack.Batcher
	release *spanstore.Release
	traces  []*buffer.Trace
}

func (w *worker) run() {
	for {
		select {
		case <-w.wake:
			w.releaseDue()
			w.compress(&w.compressor)
		case <-w.stop:
			// Each worker finishes by looking again, so none leaves a trace behind that waited for it.
			w.releaseDue()
			return
		}
	}
}

func (w *worker) releaseDue() {
	for {
		now := time.Now()
		round, cost := w.takeRound(now)
		if len(round) == 0 {
			return
		}
		w.releaseRound(round, now)
		w.endRound(cost)
		w.compress(&w.compressor)
	}
}

// takeRound checks out traces that are due, and returns the memory that judging them takes.
func (e *Engine) takeRound(now time.Time) (round []dueTrace, cost int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.rebalances.Poll(now)
	size := 0
	for t := e.buffer.NextDue(now); t != nil; t = e.buffer.NextDue(now) {
		// Unpacking takes memory that a trace which is not compressed has already.
		if size += t.Size(); t.IsCompressed() {
			size += memlimit.JudgingCost(t.Size(), 0, 0)
		}
		if size > roundBytes && len(round) > 0 {
			e.wakeWorker()
			break
		}
		h := e.history.Get(t.Key)
		traceCost := memlimit.JudgingCost(t.Size(), t.Spans, h.Len())
		if !e.memory.StartJudging(traceCost) {
			break // The end of a round looks again.
		}
		cost += traceCost
		round = append(round, dueTrace{Trace: t, history: h, divided: e.whyDivided(t, h), mayWait: e.buffer.TakeDue(t, now)})
	}
	return round, cost
}

// endRound gives back the memory that judging took.
func (e *Engine) endRound(cost int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.memory.EndJudging(cost)
	e.announceRoom()
}

func (w *worker) releaseRound(round []dueTrace, now time.Time) {
	outputs := map[tenant.ID]*output{}
	var counts releaseCounts
	for i := range round {
		due := &round[i]
		result, reason := w.evaluate(due)
		if reason == stillWaiting {
			w.mu.Lock()
			w.buffer.PutBack(due.Trace)
			w.mu.Unlock()
			continue
		}
		counts.add(&result, reason)
		out := outputs[due.Key.Tenant]
		if out == nil {
			out = &output{release: &spanstore.Release{Tenant: due.Key.Tenant, At: now}}
			outputs[due.Key.Tenant] = out
		}
		for _, span := range result.Spans {
			out.batcher.Add(span)
		}
		out.traces = append(out.traces, due.Trace)
		out.release.Traces = append(out.release.Traces, spanstore.Trace{
			ID: due.Key.ID, Serials: due.Serials, Early: due.Early, Divided: due.divided, Before: due.history, After: result.History,
		})
		due.Chunks = nil
	}
	w.telemetry.released(&counts)
	for owner, out := range outputs {
		// Late spans may be judged once the cache has the histories, so storage must have them first.
		w.journal(out.release)
		w.moveToHistory(out)
		w.outbox.Send(owner, out.batcher.Take(), w.afterDelivery(out.release))
	}
}

func (e *Engine) moveToHistory(out *output) {
	e.mu.Lock()
	defer e.mu.Unlock()
	freed := 0
	for i, t := range out.traces {
		after := out.release.Traces[i].After
		e.history.Put(t.Key, after, out.release.At)
		freed += e.buffer.Remove(t, summaryOf(after))
	}
	e.memory.Charge(out.release.Tenant, -freed, 0)
}
