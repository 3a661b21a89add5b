// Package store keeps accepted spans in a storage extension until they are delivered.
//
// A span is first in a spans record. When its trace is judged, an output record
// is written that holds the result and names the spans records that it replaces;
// only then are those deleted and a memory record written. The output record is
// deleted after delivery. No step relies on a batch of operations being atomic.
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

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/delivery"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

// The keys. All but versionKey are followed by a serial number.
const (
	versionKey   = "version"
	spansPrefix  = "spans/"
	outputPrefix = "output/"
	memoryPrefix = "memory/"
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

// Memory is what is remembered of one trace.
type Memory struct {
	ID pcommon.TraceID
	judge.Memory
}

// Release is one tenant's traces that were judged together.
type Release struct {
	Tenant   tenant.ID
	At       time.Time
	Memories []Memory
	// Parts are the spans records that the output replaces.
	Parts []Serial

	serial Serial
	// settled is set once the memories are written and the parts deleted.
	settled bool
}

// Retention bounds the memory records.
type Retention struct {
	TTL   time.Duration
	Bytes int
}

// Store is safe for concurrent use.
type Store struct {
	client    storage.Client
	retention Retention
	last      atomic.Uint64

	// mu guards the list of memory records, oldest first, and the sum of their sizes.
	mu          sync.Mutex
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
	for i := range parts {
		operations[i] = storage.SetOperation((first + Serial(i)).key(spansPrefix), encodePart(owner, &parts[i]))
	}
	if err := s.client.Batch(ctx, operations...); err != nil {
		// Some may have been written. One that cannot be deleted either is a redelivered copy after a restart.
		_ = s.Undo(ctx, first, len(parts))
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

// Journal stores a release's output, so that a crash delivers the same spans
// again. If it fails, the spans stay stored as they came until Finish.
func (s *Store) Journal(ctx context.Context, release *Release, batches []delivery.Batch) error {
	release.serial = Serial(s.last.Add(1))
	if err := s.client.Set(ctx, release.serial.key(outputPrefix), encodeOutput(release, batches)); err != nil {
		return err
	}
	return s.settle(ctx, release)
}

// Finish deletes a release's spans once they have been delivered.
func (s *Store) Finish(ctx context.Context, release *Release) error {
	if err := s.settle(ctx, release); err != nil {
		// On a full disk, the room for the memories is that which the spans take.
		if err = s.client.Batch(ctx, deletions(release.Parts)...); err != nil {
			return err
		}
		return errors.Join(s.client.Delete(ctx, release.serial.key(outputPrefix)), s.settle(ctx, release))
	}
	return s.client.Delete(ctx, release.serial.key(outputPrefix))
}

func (s *Store) settle(ctx context.Context, release *Release) error {
	if release.settled {
		return nil
	}
	value := record{}.memories(release).seal()
	operations := append([]*storage.Operation{storage.SetOperation(release.serial.key(memoryPrefix), value)}, deletions(release.Parts)...)
	if err := s.client.Batch(ctx, operations...); err != nil {
		return err
	}
	release.settled, release.Memories, release.Parts = true, nil, nil
	return s.retain(ctx, memoryRecord{release.serial, release.At, len(value)})
}

func deletions(parts []Serial) []*storage.Operation {
	operations := make([]*storage.Operation, len(parts))
	for i, serial := range parts {
		operations[i] = storage.DeleteOperation(serial.key(spansPrefix))
	}
	return operations
}

// retain notes a memory record, and deletes those that are too old or too many.
func (s *Store) retain(ctx context.Context, added memoryRecord) error {
	var operations []*storage.Operation
	s.mu.Lock()
	s.memories, s.memoryBytes = append(s.memories, added), s.memoryBytes+added.size
	for len(s.memories) > 0 && (s.memoryBytes > s.retention.Bytes || time.Since(s.memories[0].at) > s.retention.TTL) {
		operations = append(operations, storage.DeleteOperation(s.memories[0].serial.key(memoryPrefix)))
		s.memories, s.memoryBytes = s.memories[1:], s.memoryBytes-s.memories[0].size
	}
	s.mu.Unlock()
	if len(operations) == 0 {
		return nil
	}
	return s.client.Batch(ctx, operations...)
}
