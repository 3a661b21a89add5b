package engine

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/buffer"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/spanstore"
)

// The kinds of storage fault.
const (
	damagedRecord = "damaged_record"
	writeFailed   = "write_failed"
)

// openStorage reads back what an earlier run left. It reports whether that is all which the run accepted.
func (e *Engine) openStorage(ctx context.Context, host component.Host) (whole bool, err error) {
	found := host.GetExtensions()[*e.settings.Storage]
	if found == nil {
		return false, errors.New("no such extension; it must be listed under service::extensions")
	}
	extension, stores := found.(storage.Extension)
	if !stores {
		return false, errors.New("it must be a storage extension, such as file_storage")
	}
	e.store, err = spanstore.Open(ctx, extension, e.id, spanstore.Settings{
		HistoryTTL: e.settings.HistoryTTL, HistoryBytes: e.memory.MaxStoredHistory(), Overrides: e.settings.Policy.Overrides(),
	})
	if err != nil {
		return false, err
	}
	partitions, err := e.store.Partitions(ctx, e.noteDamage)
	if err != nil {
		return false, err
	}
	e.trackRebalances(partitions)
	w := newWorker(e)
	return e.store.Recover(ctx, spanstore.Restorer{History: e.restoreHistory, Hold: w.restorePart, Repeat: w.repeat, Skip: e.noteDamage})
}

func (e *Engine) noteDamage(key string) {
	e.telemetry.storageFault(damagedRecord)
	e.logger.Error("Skipped a damaged record in storage", zap.String("key", key))
}

func (e *Engine) restoreHistory(release *spanstore.Release) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for i := range release.Traces {
		e.history.Put(tenant.Trace{Tenant: release.Tenant, ID: release.Traces[i].ID}, release.Traces[i].After, release.At)
	}
	e.history.Expire(time.Now())
	e.history.Shed(e.memory.MaxRestoredHistory())
}

// readStored reads a part's spans with today's dialects and overrides. They stay packed.
func (w *worker) readStored(part *pack.Part) {
	w.read(w.judge, part, w.unpack(part.ID, 0, part.Chunk))
	w.telemetry.accepted(part.Spans)
}

func (w *worker) restorePart(owner tenant.ID, part pack.Part) {
	w.readStored(&part)
	w.commit(owner, 0, []pack.Part{part})
	w.compress(&w.compressor)
}

// repeat judges a stored release again, which gives the spans that may have left before a crash.
func (w *worker) repeat(release *spanstore.Release, parts map[pcommon.TraceID][]pack.Part) {
	var batcher pack.Batcher
	var counts releaseCounts
	for _, stored := range release.Traces {
		t := &buffer.Trace{Key: tenant.Trace{Tenant: release.Tenant, ID: stored.ID}, Summary: summaryOf(stored.Before), Early: stored.Early}
		for _, part := range parts[stored.ID] {
			w.readStored(&part)
			t.Add(part.Summary)
			t.Facts, t.Chunks = append(t.Facts, part.Facts...), append(t.Chunks, part.Chunk)
		}
		result, reason := w.evaluate(&dueTrace{Trace: t, history: stored.Before, divided: stored.Divided})
		counts.add(&result, reason)
		for _, span := range result.Spans {
			batcher.Add(span)
		}
	}
	w.telemetry.released(&counts)
	w.outbox.Send(release.Tenant, batcher.Take(), w.afterDelivery(release))
}

func (e *Engine) storeParts(ctx context.Context, owner tenant.ID, parts []pack.Part, offsets []*storage.Operation) *refusal {
	if e.store == nil {
		return nil
	}
	err := e.store.Put(context.WithoutCancel(ctx), owner, parts, offsets...)
	// Deletions work on a full disk, so only this write shows that storage is well again.
	e.status.noteWrite(err)
	if err != nil {
		e.noteFailure("Refused a request that could not be stored", err)
		return errNotStored
	}
	return nil
}

func (e *Engine) unstoreParts(ctx context.Context, parts []pack.Part) {
	if e.store != nil {
		e.noteFailure("Could not delete a refused request from storage", e.store.Undo(context.WithoutCancel(ctx), parts))
	}
}

func (e *Engine) journal(release *spanstore.Release) {
	if e.store != nil {
		e.noteFailure("Could not store a release; after a crash its spans would be judged anew", e.store.Journal(context.Background(), release))
	}
}

// afterDelivery returns what must be done once a release's spans have left.
func (e *Engine) afterDelivery(release *spanstore.Release) func() {
	if e.store == nil {
		return func() {}
	}
	release.Trim()
	return func() {
		e.noteFailure("Could not delete delivered spans from storage; until that works, a restart sends them again", e.store.Finish(context.Background(), release))
	}
}

func (e *Engine) noteFailure(consequence string, err error) {
	if err != nil {
		e.status.noteWrite(err)
		e.telemetry.storageFault(writeFailed)
		e.logger.Error(consequence, zap.Error(err))
	}
}
