// Package spanstore keeps accepted spans in a storage extension until they are delivered.
//
// Spans are in spans records. Before judged spans leave, a release record is
// written that names those records and all else that the judge was given, so
// that a crash leads to the same output again. After delivery the spans records
// are deleted, and the release record stays as the history of its traces.
// No step relies on a batch of operations being atomic.
// docs/design/storage-format.md has the layout.
package spanstore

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

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

// The keys. The prefixes are followed by a serial number.
const (
	forgotKey     = "forgot"
	versionKey    = "version"
	spansPrefix   = "spans/"
	releasePrefix = "release/"
	blockPrefix   = "block/"
)

// key names a record. Serials number records in the order in which they were made.
func key(prefix string, serial uint64) string {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], serial)
	return prefix + hex.EncodeToString(raw[:])
}

// Trace is one trace's part in a release.
type Trace struct {
	ID pcommon.TraceID
	// Serials, Early, Divided and Before are what the judge was given.
	Serials []uint64
	Early   facts.Incomplete
	Divided facts.Incomplete
	Before  history.History
	// After is the trace's history from then on.
	After history.History
}

// Release is one tenant's traces that were judged together.
type Release struct {
	Tenant tenant.ID
	At     time.Time
	Traces []Trace

	serial uint64
	// size is the record's length, once it is written. left has the spans records that are still to be deleted.
	size int
	left []uint64
	// blocks has the last blocks of the histories.
	blocks []uint64
}

func (r *Release) parts() (all []uint64) {
	for i := range r.Traces {
		all = append(all, r.Traces[i].Serials...)
	}
	return all
}

// Trim lets go of all that Finish does not need. A release that waits for delivery is outside the memory limit.
func (r *Release) Trim() {
	if r.size > 0 {
		r.Traces = nil
	}
}

// Settings bound the records of delivered releases by age and by size.
type Settings struct {
	HistoryTTL   time.Duration
	HistoryBytes int
	// Overrides has the digest of each configured override, in order.
	Overrides []uint32
}

// Store is safe for concurrent use.
type Store struct {
	client   storage.Client
	settings Settings
	last     atomic.Uint64
	// found has the serials that Open found under each prefix, until Recover has read them.
	found      map[string][]uint64
	usedBefore bool

	// mu guards all that follows.
	mu sync.Mutex
	// delivered has the releases whose spans are still to be deleted.
	delivered []*Release
	// histories has the records of the others, oldest first, and historyBytes their size with that of the blocks.
	histories    []historyRecord
	blocks       map[uint64]*blockRecord
	historyBytes int
}

type historyRecord struct {
	serial uint64
	at     time.Time
	size   int
	blocks []uint64
}

// Close closes the client.
func (s *Store) Close(ctx context.Context) error { return s.client.Close(ctx) }

// Put stores the parts of a request, and gives each its serial. Any other operations go in the same batch.
func (s *Store) Put(ctx context.Context, owner tenant.ID, parts []pack.Part, others ...*storage.Operation) error {
	before := s.last.Add(uint64(len(parts))) - uint64(len(parts))
	operations := make([]*storage.Operation, len(parts))
	encoder := partEncoders.Get().(*partEncoder)
	for i := range parts {
		parts[i].Serial = before + uint64(i) + 1
		operations[i] = storage.SetOperation(key(spansPrefix, parts[i].Serial), encoder.encode(owner, &parts[i]))
	}
	partEncoders.Put(encoder)
	err := s.client.Batch(ctx, append(operations, others...)...)
	if err != nil {
		// Some may have been written. One that cannot be deleted either is a redelivered copy after a restart.
		_ = s.Undo(ctx, parts)
		// While every request is refused, nothing else would make room.
		_ = s.sweep(ctx)
	}
	return err
}

// Undo deletes what Put stored for a request that was refused after all.
func (s *Store) Undo(ctx context.Context, parts []pack.Part) error {
	serials := make([]uint64, len(parts))
	for i := range parts {
		serials[i] = parts[i].Serial
	}
	return s.client.Batch(ctx, deletions(serials)...)
}

// Journal stores a release before its spans leave. If it fails, they stay stored as they came until Finish.
func (s *Store) Journal(ctx context.Context, release *Release) error {
	if release.serial == 0 {
		release.serial, release.left = s.last.Add(1), release.parts()
	}
	s.mu.Lock()
	blocks := s.useBlocks(release)
	s.mu.Unlock()
	// While the release uses them, the serials of its blocks do not change.
	operations := make([]*storage.Operation, len(blocks), len(blocks)+1)
	for i, b := range blocks {
		operations[i] = storage.SetOperation(key(blockPrefix, b.Serial), encodeBlock(b))
	}
	value := encodeRelease(release)
	if err := s.client.Batch(ctx, append(operations, storage.SetOperation(key(releasePrefix, release.serial), value))...); err != nil {
		return err
	}
	release.size = len(value)
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, b := range blocks {
		s.noteWritten(b.Serial, len(operations[i].Value))
	}
	return nil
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
	var parts []uint64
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
	var kept []historyRecord
	for _, release := range releases {
		// On a full disk, the room for the histories is that which the spans took.
		if release.size == 0 && s.Journal(ctx, release) != nil {
			s.mu.Lock()
			unused := s.leaveBlocks(release.blocks)
			s.mu.Unlock()
			err = errors.Join(errReleaseNotStored, s.client.Batch(ctx, append(unused, noteForgetting())...))
		} else {
			kept = append(kept, historyRecord{release.serial, release.At, release.size, release.blocks})
		}
	}
	return errors.Join(err, s.retain(ctx, kept))
}

var errReleaseNotStored = errors.New("the spans are deleted, but their release could not be stored")

func deletions(parts []uint64) []*storage.Operation {
	operations := make([]*storage.Operation, len(parts))
	for i, serial := range parts {
		operations[i] = storage.DeleteOperation(key(spansPrefix, serial))
	}
	return operations
}

// noteForgetting tells a later run that some released trace has no history.
func noteForgetting() *storage.Operation {
	return storage.SetOperation(forgotKey, encodeForgot(time.Now()))
}

// retain notes delivered releases, and deletes those that are too old or too many.
func (s *Store) retain(ctx context.Context, added []historyRecord) error {
	var operations []*storage.Operation
	s.mu.Lock()
	for _, m := range added {
		s.histories, s.historyBytes = append(s.histories, m), s.historyBytes+m.size
	}
	for len(s.histories) > 0 && (s.historyBytes > s.settings.HistoryBytes || time.Since(s.histories[0].at) > s.settings.HistoryTTL) {
		if time.Since(s.histories[0].at) <= s.settings.HistoryTTL {
			operations = append(operations, noteForgetting())
		}
		operations = append(operations, storage.DeleteOperation(key(releasePrefix, s.histories[0].serial)))
		operations = append(operations, s.leaveBlocks(s.histories[0].blocks)...)
		s.histories, s.historyBytes = s.histories[1:], s.historyBytes-s.histories[0].size
	}
	s.mu.Unlock()
	if len(operations) == 0 {
		return nil
	}
	return s.client.Batch(ctx, operations...)
}
