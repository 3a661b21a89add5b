package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

// Restorer is given what a store holds, in the order in which it was stored.
type Restorer struct {
	// Remember may be told of a trace several times. The last is the one that counts.
	Remember func(*Release)
	// Repeat is given a release that may not have been delivered, and the parts of each of its traces. It must lead to Finish.
	Repeat func(*Release, [][]pack.Part)
	// Hold is given spans that have yet to be judged.
	Hold func(tenant.ID, pack.Part, Serial)
	// Skip is told of a damaged record, which is deleted in due course.
	Skip func(key string)
}

// Recover checks the format's version and reads everything back. It reports
// whether the store is whole: used before, and with no damaged record.
func (s *Store) Recover(ctx context.Context, restore Restorer) (whole bool, err error) {
	serials, err := s.list(ctx)
	if err != nil {
		return false, err
	}
	r := &recovery{Store: s, restore: restore, unjudged: map[Serial]bool{}}
	if r.whole, err = s.checkVersion(ctx); err != nil {
		return false, err
	}
	for _, serial := range serials[spansPrefix] {
		r.unjudged[serial] = true
	}
	for _, serial := range slices.Sorted(slices.Values(serials[releasePrefix])) {
		if err := r.readRelease(ctx, serial); err != nil {
			return false, err
		}
	}
	for _, serial := range slices.Sorted(maps.Keys(r.unjudged)) {
		value, err := r.get(ctx, serial.key(spansPrefix))
		if err != nil {
			return false, err
		}
		if owner, part, err := decodePart(value); err == nil {
			restore.Hold(owner, part, serial)
		} else {
			r.discard(ctx, serial.key(spansPrefix))
		}
	}
	return r.whole, nil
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
	whole   bool
	// unjudged has the spans records that no release names.
	unjudged map[Serial]bool
}

func (r *recovery) get(ctx context.Context, key string) ([]byte, error) {
	value, err := r.client.Get(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", key, err)
	}
	return value, nil
}

func (r *recovery) skip(key string) {
	r.whole = false
	r.restore.Skip(key)
}

func (r *recovery) discard(ctx context.Context, key string) {
	r.skip(key)
	_ = r.client.Delete(ctx, key) // If it stays, it is skipped again.
}

func (r *recovery) readRelease(ctx context.Context, serial Serial) error {
	value, err := r.get(ctx, serial.key(releasePrefix))
	if err != nil {
		return err
	}
	release, damage := decodeRelease(value)
	if damage != nil {
		r.discard(ctx, serial.key(releasePrefix))
		return nil
	}
	release.serial, release.size = serial, len(value)
	r.restore.Remember(release)

	named := len(release.parts())
	release.left = slices.DeleteFunc(release.parts(), func(part Serial) bool { return !r.unjudged[part] })
	for _, part := range release.left {
		delete(r.unjudged, part)
	}
	// Spans are deleted only after delivery, so one that is gone vouches for them all.
	if len(release.left) < named {
		_ = r.Finish(ctx, release) // What stays is deleted at the next start.
		return nil
	}
	parts := make([][]pack.Part, len(release.Traces))
	for i := range release.Traces {
		for _, stored := range release.Traces[i].Parts {
			if value, err = r.get(ctx, stored.key(spansPrefix)); err != nil {
				return err
			}
			if _, part, damage := decodePart(value); damage == nil {
				parts[i] = append(parts[i], part)
			} else {
				r.skip(stored.key(spansPrefix))
			}
		}
	}
	r.restore.Repeat(release, parts)
	return nil
}
