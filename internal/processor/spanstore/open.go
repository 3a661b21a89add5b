package spanstore

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"path"
	"runtime/debug"
	"strconv"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// The versions of the format. Every record says which it is in, so a store may hold both.
const (
	version  = "2"
	version1 = "1"
)

// ErrDamaged means that the extension's database cannot be read.
var ErrDamaged = errors.New("its database is damaged, and has been left as it is")

// Open gets the processor's client, and checks that every record can be reached before it changes any.
// Recover must come before any other call but Close.
func Open(ctx context.Context, extension storage.Extension, id component.ID, settings Settings) (*Store, error) {
	s := &Store{settings: settings, blocks: map[uint64]*blockRecord{}}
	err := catchDamage(id, func() (err error) {
		if s.client, err = extension.GetClient(ctx, component.KindProcessor, id, ""); err != nil {
			return fmt.Errorf("cannot open it; no other collector or pipeline may use it under the id %q: %w", id, err)
		}
		if err = s.list(ctx); err != nil {
			return err
		}
		return s.upgrade(ctx)
	})
	if err == nil {
		return s, nil
	}
	// After a panic the database may still hold its lock, and closing it would hang.
	if s.client != nil && !errors.Is(err, ErrDamaged) {
		err = errors.Join(err, s.Close(ctx))
	}
	return nil, err
}

// catchDamage turns a panic into an error. bbolt trusts its file, and on a damaged one indexes past the mapped memory.
func catchDamage(id component.ID, open func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		// The value of a panic could quote a stored span.
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%w (%T); restore the file of processor %q from a backup, or move it out of the extension's directory "+
				"to start without the spans in it; see docs/guides/runbook.md", ErrDamaged, fault, id)
		}
	}()
	return open()
}

// list finds the serials under each prefix, and makes new ones follow them.
func (s *Store) list(ctx context.Context) error {
	walker, lists := s.client.(storage.Walker)
	if !lists {
		return errors.New("the extension cannot list its keys; use one that can, such as file_storage")
	}
	s.found = map[string][]uint64{}
	return walker.Walk(ctx, func(key string, value []byte) ([]*storage.Operation, error) {
		crc32.Checksum(value, castagnoli) // A value that lies outside the file must fault now.
		prefix, digits := path.Split(key)
		if serial, err := strconv.ParseUint(digits, 16, 64); err == nil {
			s.found[prefix] = append(s.found[prefix], serial)
			s.last.Store(max(s.last.Load(), serial))
		}
		return nil, nil
	})
}

// upgrade marks the store as ours. That one write is the whole migration, so it cannot be left half done.
func (s *Store) upgrade(ctx context.Context) error {
	stored, err := s.client.Get(ctx, versionKey)
	switch s.usedBefore = stored != nil; {
	case err != nil || string(stored) == version:
		return err
	case stored == nil || string(stored) == version1:
		return s.client.Set(ctx, versionKey, []byte(version))
	}
	return fmt.Errorf("it holds format version %.20q, and this release reads versions %s and %s; "+
		"run the release that wrote it, or move the data aside", stored, version1, version)
}
