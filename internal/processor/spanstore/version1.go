package spanstore

import (
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

// Records of version 1 are converted as they are read, and are deleted in their
// turn like any other. Their fields have no tags, and go by position.

const checksumSeedV1 = 0

// readerV1 reads fields in order. After an error, every field reads as zero.
type readerV1 struct {
	rest []byte
	err  error
}

func openV1(record []byte) *readerV1 {
	rest, err := verify(record, checksumSeedV1)
	return &readerV1{rest, err}
}

func (r *readerV1) fail() { r.rest, r.err = nil, errDamaged }

func (r *readerV1) take(size int) (taken []byte) {
	if size < 0 || size > len(r.rest) {
		r.fail()
		return nil
	}
	taken, r.rest = r.rest[:size], r.rest[size:]
	return taken
}

func (r *readerV1) number() uint64 {
	n, size := protowire.ConsumeVarint(r.rest)
	r.take(size)
	return n
}

// count reads the length of a list whose items take at least a byte each.
func (r *readerV1) count() int {
	n := r.number()
	if n > uint64(len(r.rest)) {
		r.fail()
		return 0
	}
	return int(n)
}

func (r *readerV1) bytes() []byte { return r.take(r.count()) }

func decodePartV1(record []byte) (tenant.ID, pack.Part, error) {
	r := openV1(record)
	owner, p := tenant.Decode(string(r.bytes())), pack.Part{}
	copy(p.ID[:], r.bytes())
	for range 4 {
		r.number() // The count, the flags, the start and the end are read from the spans again.
	}
	p.Chunk = pack.Packed(r.bytes())
	return owner, p, r.err
}

// decodeReleaseV1 takes the digests of the configured overrides, which version 1 stored by position.
func decodeReleaseV1(record []byte, overrides []uint32) (*Release, error) {
	r := openV1(record)
	release := &Release{Tenant: tenant.Decode(string(r.bytes())), At: time.Unix(0, int64(r.number()))}
	for range r.count() {
		var t Trace
		copy(t.ID[:], r.bytes())
		if t.Early = facts.Incomplete(r.number()); t.Early == facts.ByRestart {
			t.Early, t.Divided = 0, facts.ByRestart
		}
		t.Before, t.After = r.history(overrides), r.history(overrides)
		for range r.count() {
			t.Serials = append(t.Serials, r.number())
		}
		release.Traces = append(release.Traces, t)
	}
	return release, r.err
}

func (r *readerV1) history(overrides []uint32) (h history.History) {
	const genAI, dropped = 1, 2
	h.Incomplete = facts.Incomplete(r.number())
	flags, spans := r.number(), factsReaderV1{readerV1: readerV1{rest: r.bytes()}, overrides: overrides}
	var converted facts.Encoder
	for span := range spans.all {
		span.Mark(facts.Dropped, flags&dropped != 0)
		converted.Add(span)
	}
	if spans.err != nil {
		r.fail()
	}
	if h.Facts, h.GenAI = converted.Take(), flags&genAI != 0; h.Facts != nil || h.GenAI {
		h.Parts = 1
	}
	// Version 1 had one reason for leaving early and for a history that was shrunk, so it may be either.
	h.Lost = h.GenAI && (h.Facts == nil || h.Incomplete == facts.ByMemory || h.Incomplete == facts.ByRestart)
	return h
}

func decodeForgotV1(record []byte) time.Time { return time.Unix(0, int64(openV1(record).number())) }
