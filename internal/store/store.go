// Package store keeps accepted spans in a storage extension until they are delivered.
//
// Spans are in spans records. Before judged spans leave, a release record is
// written that names those records and all else that the judge was given, so
// that a crash leads to the same output again. After delivery the spans records
// are deleted, and the release record stays as the memory of its traces.
// No step relies on a batch of operations being atomic.
// docs/storage-format.md has the layout.
package store

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

// The keys. The prefixes are followed by a serial number.
const (
	forgotKey     = "forgot"
	versionKey    = "version"
	spansPrefix   = "spans/"
	releasePrefix = "release/"
)

// version is the only format so far.
const version = "1"

// Serial numbers records in the order in which they were made.
type Serial uint64

func (s Serial) key(prefix string) string {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], uint64(s))
	return prefix + hex.EncodeToString(raw[:])
}

// Trace is one trace's part in a release.
type Trace struct {
	ID pcommon.TraceID
	// Parts, Cut and Before are what the judge was given.
	Parts      []Serial
	Incomplete facts.Incomplete
	Before     judge.Memory
	// After is what is remembered from then on.
	After judge.Memory
}

// Release is one tenant's traces that were judged together.
type Release struct {
	Tenant tenant.ID
	At     time.Time
	Traces []Trace

	serial Serial
	// size is the record's length, once it is written. left has the spans records that are still to be deleted.
	size int
	left []Serial
}

func (r *Release) parts() (all []Serial) {
	for i := range r.Traces {
		all = append(all, r.Traces[i].Parts...)
	}
	return all
}

// Lighten lets go of all that Finish does not need. A release that waits for delivery is outside the budget.
func (r *Release) Lighten() {
	if r.size > 0 {
		r.Traces = nil
	}
}

// Retention bounds the records of delivered releases.
type Retention struct {
	TTL   time.Duration
	Bytes int
}

// Store is safe for concurrent use.
type Store struct {
	client    storage.Client
	retention Retention
	last      atomic.Uint64

	// mu guards all that follows.
	mu sync.Mutex
	// delivered has the releases whose spans are still to be deleted.
	delivered []*Release
	// memories has the records of the others, oldest first, and memoryBytes their size.
	memories    []memoryRecord
	memoryBytes int
}

type memoryRecord struct {
	serial Serial
	at     time.Time
	size   int
}

// New takes ownership of the client. Recover must come before any other call but Close.
func New(client storage.Client, retention Retention) *Store {
	return &Store{client: client, retention: retention}
}

// Close closes the client.
func (s *Store) Close(ctx context.Context) error { return s.client.Close(ctx) }

// Put stores the parts of a request under consecutive serials, and returns the first.
func (s *Store) Put(ctx context.Context, owner tenant.ID, parts []pack.Part) (Serial, error) {
	first := Serial(s.last.Add(uint64(len(parts)))) - Serial(len(parts)) + 1
	operations := make([]*storage.Operation, len(parts))
	var scratch []byte
	for i := range parts {
		operations[i] = storage.SetOperation((first + Serial(i)).key(spansPrefix), encodePart(owner, &parts[i], &scratch))
	}
	if err := s.client.Batch(ctx, operations...); err != nil {
		// Some may have been written. One that cannot be deleted either is a redelivered copy after a restart.
		_ = s.Undo(ctx, first, len(parts))
		// While every request is refused, nothing else would make room.
		_ = s.sweep(ctx)
		return 0, err
	}
	return first, nil
}

// Undo deletes what Put stored for a request that was refused after all.
func (s *Store) Undo(ctx context.Context, first Serial, parts int) error {
	operations := make([]*storage.Operation, parts)
	for i := range operations {
		operations[i] = storage.DeleteOperation((first + Serial(i)).key(spansPrefix))
	}
	return s.client.Batch(ctx, operations...)
}

// Journal stores a release before its spans leave. If it fails, they stay stored as they came until Finish.
func (s *Store) Journal(ctx context.Context, release *Release) error {
	if release.serial == 0 {
		release.serial, release.left = Serial(s.last.Add(1)), release.parts()
	}
	value := encodeRelease(release)
	err := s.client.Set(ctx, release.serial.key(releasePrefix), value)
	if err == nil {
		release.size = len(value)
	}
	return err
}

// Finish deletes a release's spans once they have been delivered.
func (s *Store) Finish(ctx context.Context, release *Release) error {
	s.mu.Lock()
	s.delivered = append(s.delivered, release)
	s.mu.Unlock()
	return s.sweep(ctx)
}

// sweep deletes the spans of all delivered releases in one batch. On a full disk even a
// deletion can fail, because its neighbours are copied; the more go together, the fewer are.
func (s *Store) sweep(ctx context.Context) (err error) {
	s.mu.Lock()
	releases := s.delivered
	s.delivered = nil
	s.mu.Unlock()
	var parts []Serial
	for _, release := range releases {
		parts = append(parts, release.left...)
	}
	if len(parts) > 0 {
		if err = s.client.Batch(ctx, deletions(parts)...); err != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.delivered = append(releases, s.delivered...)
			return err
		}
	}
	var kept []memoryRecord
	for _, release := range releases {
		// On a full disk, the room for the memories is that which the spans took.
		if release.size == 0 && s.Journal(ctx, release) != nil {
			err = errors.Join(errNotRemembered, s.client.Batch(ctx, noteForgetting()))
		} else {
			kept = append(kept, memoryRecord{release.serial, release.At, release.size})
		}
	}
	return errors.Join(err, s.retain(ctx, kept))
}

var errNotRemembered = errors.New("the spans are deleted, but their release could not be stored")

func deletions(parts []Serial) []*storage.Operation {
	operations := make([]*storage.Operation, len(parts))
	for i, serial := range parts {
		operations[i] = storage.DeleteOperation(serial.key(spansPrefix))
	}
	return operations
}

// noteForgetting tells a later run that some released trace has no memory.
func noteForgetting() *storage.Operation {
	return storage.SetOperation(forgotKey, record{}.number(uint64(time.Now().UnixNano())).seal())
}

// retain notes delivered releases, and deletes those that are too old or too many.
func (s *Store) retain(ctx context.Context, added []memoryRecord) error {
	var operations []*storage.Operation
	s.mu.Lock()
	for _, m := range added {
		s.memories, s.memoryBytes = append(s.memories, m), s.memoryBytes+m.size
	}
	for len(s.memories) > 0 && (s.memoryBytes > s.retention.Bytes || time.Since(s.memories[0].at) > s.retention.TTL) {
		if time.Since(s.memories[0].at) <= s.retention.TTL {
			operations = append(operations, noteForgetting())
		}
		operations = append(operations, storage.DeleteOperation(s.memories[0].serial.key(releasePrefix)))
		s.memories, s.memoryBytes = s.memories[1:], s.memoryBytes-s.memories[0].size
	}
	s.mu.Unlock()
	if len(operations) == 0 {
		return nil
	}
	return s.client.Batch(ctx, operations...)
}
