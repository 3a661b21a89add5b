package spanstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
	"weak"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

// Restorer is given what a store holds, in the order in which it was stored.
// The spans of the parts have yet to be read.
type Restorer struct {
	// History may be given a trace several times. The last is the one that counts.
	History func(*Release)
	// Repeat is given a release that may not have been delivered, and the parts of each of its traces. It must lead to Finish.
	Repeat func(*Release, map[pcommon.TraceID][]pack.Part)
	// Hold is given spans that have yet to be judged.
	Hold func(tenant.ID, pack.Part)
	// Skip is given the key of a damaged record, which is deleted in due course.
	Skip func(key string)
}

// Recover reads everything back. It reports whether the store is whole:
// used before, and with every history that is not past its time.
func (s *Store) Recover(ctx context.Context, restore Restorer) (whole bool, err error) {
	serials := s.found
	s.found = nil
	r := &recovery{
		Store: s, ctx: ctx, restore: restore,
		unjudged: map[uint64]bool{}, lateFrom: map[tenant.Trace]uint64{}, loaded: map[uint64]weak.Pointer[history.Block]{},
	}
	for _, serial := range serials[spansPrefix] {
		r.unjudged[serial] = true
	}
	if err = r.each(releasePrefix, slices.Sorted(slices.Values(serials[releasePrefix])), r.readRelease); err != nil {
		return false, err
	}
	r.deleteUnusedBlocks(serials[blockPrefix])
	if err = r.each(spansPrefix, slices.Sorted(maps.Keys(r.unjudged)), r.readUnjudged); err != nil {
		return false, err
	}
	forgot, err := s.client.Get(ctx, forgotKey)
	return s.usedBefore && !r.damaged && time.Since(decodeForgot(forgot)) > s.settings.HistoryTTL, err
}

// recovery is one call of Recover.
type recovery struct {
	*Store
	ctx     context.Context
	restore Restorer
	damaged bool
	// unjudged has the spans records that no release names.
	unjudged map[uint64]bool
	// lateFrom has the first spans record of each trace's last release, if an earlier one came before.
	lateFrom map[tenant.Trace]uint64
	// loaded has the blocks that are in memory, as long as some history keeps them there. used has all that were read.
	loaded map[uint64]weak.Pointer[history.Block]
	used   []uint64
}

// readsPerBatch keeps start-up short: file_storage may sync the disk for each batch, even one of reads.
const readsPerBatch = 64

func (r *recovery) each(prefix string, serials []uint64, read func(uint64, []byte) error) error {
	for some := range slices.Chunk(serials, readsPerBatch) {
		operations := make([]*storage.Operation, len(some))
		for i, serial := range some {
			operations[i] = storage.GetOperation(key(prefix, serial))
		}
		if err := r.client.Batch(r.ctx, operations...); err != nil {
			return fmt.Errorf("cannot read from %s on: %w", operations[0].Key, err)
		}
		for i, serial := range some {
			if err := read(serial, operations[i].Value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *recovery) skip(key string, then ...*storage.Operation) {
	r.damaged = true
	r.restore.Skip(key)
	_ = r.client.Batch(r.ctx, append([]*storage.Operation{noteForgetting()}, then...)...) // What stays is skipped again.
}

func (r *recovery) discard(key string) { r.skip(key, storage.DeleteOperation(key)) }

func (r *recovery) readRelease(serial uint64, value []byte) error {
	release, damage := decodeRelease(value, r.settings.Overrides)
	if damage != nil {
		r.discard(key(releasePrefix, serial))
		return nil
	}
	release.serial, release.size = serial, len(value)
	for i := range release.Traces {
		if err := errors.Join(r.readBlocks(&release.Traces[i].Before), r.readBlocks(&release.Traces[i].After)); err != nil {
			return fmt.Errorf("cannot read the blocks of %s: %w", key(releasePrefix, serial), err)
		}
	}
	r.mu.Lock()
	r.useBlocks(release)
	r.mu.Unlock()
	r.restore.History(release)
	for _, t := range release.Traces {
		if t.Before.Len() > 0 && len(t.Serials) > 0 {
			r.lateFrom[tenant.Trace{Tenant: release.Tenant, ID: t.ID}] = slices.Min(t.Serials)
		}
	}

	named := len(release.parts())
	release.left = slices.DeleteFunc(release.parts(), func(part uint64) bool { return !r.unjudged[part] })
	for _, part := range release.left {
		delete(r.unjudged, part)
	}
	// Spans are deleted only after delivery, so one that is gone vouches for them all.
	if len(release.left) < named {
		_ = r.Finish(r.ctx, release) // What stays is deleted at the next start.
		return nil
	}
	parts := map[pcommon.TraceID][]pack.Part{}
	err := r.each(spansPrefix, release.left, func(serial uint64, value []byte) error {
		if _, part, damage := decodePart(value); damage == nil {
			parts[part.ID] = append(parts[part.ID], part)
		} else {
			r.skip(key(spansPrefix, serial))
		}
		return nil
	})
	if err == nil {
		r.restore.Repeat(release, parts)
	}
	return err
}

func (r *recovery) readUnjudged(serial uint64, value []byte) error {
	owner, part, damage := decodePart(value)
	if damage != nil {
		r.discard(key(spansPrefix, serial))
		return nil
	}
	// Its own release is missing, yet a later one has it in its history. It must not be taken for a copy.
	if serial < r.lateFrom[tenant.Trace{Tenant: owner, ID: part.ID}] {
		r.restore.History(&Release{Tenant: owner, At: time.Now(), Traces: []Trace{{ID: part.ID, After: history.Unknown()}}})
	}
	part.Serial = serial
	r.restore.Hold(owner, part)
	return nil
}
