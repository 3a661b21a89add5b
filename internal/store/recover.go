package store

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/delivery"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

// Restorer is given what a store holds, in the order in which it was stored.
type Restorer struct {
	// Remember may be told of a trace several times. The last is the one that counts.
	Remember func(*Release)
	// Deliver is given output that may not have been delivered. It must lead to Finish.
	Deliver func(*Release, []delivery.Batch)
	// Hold is given spans that have yet to be judged.
	Hold func(tenant.ID, pack.Part, Serial)
	// Skip is told of a damaged record, which is then deleted.
	Skip func(key string)
}

// Recover checks the format's version and reads everything back. It reports
// whether the store is whole: used before, and with no damaged record.
func (s *Store) Recover(ctx context.Context, restore Restorer) (whole bool, err error) {
	serials, err := s.list(ctx)
	if err != nil {
		return false, err
	}
	if whole, err = s.checkVersion(ctx); err != nil {
		return false, err
	}
	r := &recovery{Store: s, restore: restore, replaced: map[Serial]bool{}, journaled: map[Serial]*Release{}}
	// Delivery waits until all else is read, because it deletes records.
	for _, step := range [...]struct {
		prefix  string
		serials []Serial
		read    func(context.Context, Serial, []byte) error
	}{
		{outputPrefix, serials[outputPrefix], r.readJournal},
		{memoryPrefix, slices.Concat(serials[memoryPrefix], serials[outputPrefix]), r.readMemories},
		{spansPrefix, serials[spansPrefix], r.readSpans},
		{outputPrefix, serials[outputPrefix], r.readOutput},
	} {
		slices.Sort(step.serials)
		for _, serial := range slices.Compact(step.serials) {
			key := serial.key(step.prefix)
			value, err := s.client.Get(ctx, key)
			if err != nil {
				return false, fmt.Errorf("cannot read %s: %w", key, err)
			}
			if step.read(ctx, serial, value) != nil {
				whole = false
				restore.Skip(key)
				_ = s.client.Delete(ctx, key) // If it stays, it is skipped again.
			}
		}
	}
	return whole, nil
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

type recovery struct {
	*Store
	restore Restorer
	// journaled has the releases with an output record, and replaced the spans records that those name.
	journaled map[Serial]*Release
	replaced  map[Serial]bool
}

func (r *recovery) readJournal(_ context.Context, serial Serial, value []byte) error {
	release, _, err := decodeOutput(value)
	if err != nil {
		return err
	}
	release.serial, r.journaled[serial] = serial, release
	for _, part := range release.Parts {
		r.replaced[part] = true
	}
	return nil
}

func (r *recovery) readMemories(ctx context.Context, serial Serial, value []byte) error {
	if release := r.journaled[serial]; release != nil {
		r.restore.Remember(release)
		return nil
	}
	if value == nil {
		return nil // Its output record was damaged, and has been counted.
	}
	f := unseal(value)
	if release := f.memories(); f.err == nil {
		r.restore.Remember(release)
		_ = r.retain(ctx, memoryRecord{serial, release.At, len(value)}) // What stays is deleted at the next start.
	}
	return f.err
}

func (r *recovery) readSpans(_ context.Context, serial Serial, value []byte) error {
	if r.replaced[serial] {
		return nil
	}
	owner, part, err := decodePart(value)
	if err == nil {
		r.restore.Hold(owner, part, serial)
	}
	return err
}

func (r *recovery) readOutput(_ context.Context, serial Serial, value []byte) error {
	release := r.journaled[serial]
	if release == nil {
		return nil
	}
	_, batches, err := decodeOutput(value)
	if err == nil {
		r.restore.Deliver(release, batches)
	}
	return err
}
