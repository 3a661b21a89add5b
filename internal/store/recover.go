package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

// Restorer is given what a store holds, in the order in which it was stored.
type Restorer struct {
	// Remember may be told of a trace several times. The last is the one that counts.
	Remember func(*Release)
	// Repeat is given a release that may not have been delivered, and the parts of each of its traces. It must lead to Finish.
	Repeat func(*Release, map[pcommon.TraceID][]pack.Part)
	// Hold is given spans that have yet to be judged.
	Hold func(tenant.ID, pack.Part, Serial)
	// Skip is told of a damaged record, which is deleted in due course.
	Skip func(key string)
}

// Recover checks the format's version and reads everything back. It reports
// whether the store is whole: used before, and with every memory that is not past its time.
func (s *Store) Recover(ctx context.Context, restore Restorer) (whole bool, err error) {
	serials, err := s.list(ctx)
	if err != nil {
		return false, err
	}
	used, err := s.checkVersion(ctx)
	if err != nil {
		return false, err
	}
	r := &recovery{Store: s, ctx: ctx, restore: restore, unjudged: map[Serial]bool{}, lateFrom: map[traceKey]Serial{}}
	for _, serial := range serials[spansPrefix] {
		r.unjudged[serial] = true
	}
	if err = r.each(releasePrefix, slices.Sorted(slices.Values(serials[releasePrefix])), r.readRelease); err != nil {
		return false, err
	}
	if err = r.each(spansPrefix, slices.Sorted(maps.Keys(r.unjudged)), r.readUnjudged); err != nil {
		return false, err
	}
	forgot, err := s.client.Get(ctx, forgotKey)
	return used && !r.damaged && time.Since(time.Unix(0, int64(unseal(forgot).number()))) > s.retention.TTL, err
}

// list returns the serials under each prefix, and makes new ones follow them.
func (s *Store) list(ctx context.Context) (map[string][]Serial, error) {
	walker, lists := s.client.(storage.Walker)
	if !lists {
		return nil, errors.New("the extension cannot list its keys; use one that can, such as file_storage")
	}
	serials := map[string][]Serial{}
	err := walker.Walk(ctx, func(key string, _ []byte) ([]*storage.Operation, error) {
		prefix, digits := path.Split(key)
		if serial, err := strconv.ParseUint(digits, 16, 64); err == nil {
			serials[prefix] = append(serials[prefix], Serial(serial))
			s.last.Store(max(s.last.Load(), serial))
		}
		return nil, nil
	})
	return serials, err
}

func (s *Store) checkVersion(ctx context.Context) (used bool, err error) {
	stored, err := s.client.Get(ctx, versionKey)
	switch {
	case err != nil:
		return false, err
	case stored == nil:
		return false, s.client.Set(ctx, versionKey, []byte(version))
	case string(stored) != version:
		return false, fmt.Errorf("it holds format version %.20q, and this release reads version %s; "+
			"run the release that wrote it, or move the data aside", stored, version)
	}
	return true, nil
}

type traceKey struct {
	owner tenant.ID
	id    pcommon.TraceID
}

// recovery is one call of Recover.
type recovery struct {
	*Store
	ctx     context.Context
	restore Restorer
	damaged bool
	// unjudged has the spans records that no release names.
	unjudged map[Serial]bool
	// lateFrom has the first spans record of each trace's last release, if an earlier one came before.
	lateFrom map[traceKey]Serial
}

// readsPerBatch keeps start-up short: file_storage may sync the disk for each batch, even one of reads.
const readsPerBatch = 64

func (r *recovery) each(prefix string, serials []Serial, read func(Serial, []byte) error) error {
	for some := range slices.Chunk(serials, readsPerBatch) {
		operations := make([]*storage.Operation, len(some))
		for i, serial := range some {
			operations[i] = storage.GetOperation(serial.key(prefix))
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

func (r *recovery) readRelease(serial Serial, value []byte) error {
	release, damage := decodeRelease(value)
	if damage != nil {
		r.discard(serial.key(releasePrefix))
		return nil
	}
	release.serial, release.size = serial, len(value)
	r.restore.Remember(release)
	for _, t := range release.Traces {
		if t.Before.Facts != nil && len(t.Parts) > 0 {
			r.lateFrom[traceKey{release.Tenant, t.ID}] = slices.Min(t.Parts)
		}
	}

	named := len(release.parts())
	release.left = slices.DeleteFunc(release.parts(), func(part Serial) bool { return !r.unjudged[part] })
	for _, part := range release.left {
		delete(r.unjudged, part)
	}
	// Spans are deleted only after delivery, so one that is gone vouches for them all.
	if len(release.left) < named {
		_ = r.Finish(r.ctx, release) // What stays is deleted at the next start.
		return nil
	}
	parts := map[pcommon.TraceID][]pack.Part{}
	err := r.each(spansPrefix, release.left, func(serial Serial, value []byte) error {
		if _, part, damage := decodePart(value); damage == nil {
			parts[part.ID] = append(parts[part.ID], part)
		} else {
			r.skip(serial.key(spansPrefix))
		}
		return nil
	})
	if err == nil {
		r.restore.Repeat(release, parts)
	}
	return err
}

func (r *recovery) readUnjudged(serial Serial, value []byte) error {
	owner, part, damage := decodePart(value)
	if damage != nil {
		r.discard(serial.key(spansPrefix))
		return nil
	}
	// Its own release is missing, yet a later one remembers it as gone. It must not be taken for a copy.
	if serial < r.lateFrom[traceKey{owner, part.ID}] {
		r.restore.Remember(&Release{Tenant: owner, At: time.Now(), Traces: []Trace{{ID: part.ID, After: judge.Memory{GenAI: true}.Shrunk()}}})
	}
	r.restore.Hold(owner, part, serial)
	return nil
}
