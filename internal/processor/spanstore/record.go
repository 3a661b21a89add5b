package spanstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

// A record is a protobuf message and a checksum. These field numbers are stored: never change or reuse one.
const (
	spansTenant  = 1
	spansTraceID = 2
	spansPacked  = 3

	releaseTenant = 1
	releaseTime   = 2
	releaseTrace  = 3

	traceID         = 1
	traceSerial     = 2
	traceEarly      = 3
	traceRestarted  = 4
	traceBefore     = 5
	traceAfter      = 6
	traceRebalanced = 7

	historyFacts      = 1
	historyParts      = 2
	historyIncomplete = 3
	historyGenAI      = 4
	historyLost       = 5
	historyBlock      = 6

	blockEarlier = 1
	blockFacts   = 2

	forgotTime = 1
)

// errDamaged means that a record is not what was written.
var errDamaged = errors.New("damaged record")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A checksum starts from its format's seed, so each record says which format it is in.
const (
	checksumSize = 4
	checksumSeed = 2
)

type message []byte

func (m message) number(field protowire.Number, value uint64) message {
	if value == 0 {
		return m
	}
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

func (m message) flag(field protowire.Number, value bool) message {
	return m.number(field, protowire.EncodeBool(value))
}

func (m message) bytes(field protowire.Number, value []byte) message {
	if len(value) == 0 {
		return m
	}
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) withChecksum() []byte {
	return binary.LittleEndian.AppendUint32(m, crc32.Update(checksumSeed, castagnoli, m))
}

// verify returns a record without its checksum, if that is right for the seed.
func verify(record []byte, seed uint32) (message, error) {
	end := len(record) - checksumSize
	if end < 0 || binary.LittleEndian.Uint32(record[end:]) != crc32.Update(seed, castagnoli, record[:end]) {
		return nil, errDamaged
	}
	return record[:end], nil
}

// field is one field of a message. Its value is either a number or bytes.
type field struct {
	tag    protowire.Number
	number uint64
	bytes  message
}

// each visits the fields in order. The visitor passes over those that it does not know.
func (m message) each(visit func(field) error) error {
	for len(m) > 0 {
		tag, kind, size := protowire.ConsumeField(m)
		if size < 0 {
			return errDamaged
		}
		f, value := field{tag: tag}, m[protowire.SizeTag(tag):]
		switch kind {
		case protowire.VarintType:
			f.number, _ = protowire.ConsumeVarint(value)
		case protowire.BytesType:
			f.bytes, _ = protowire.ConsumeBytes(value)
		}
		if err := visit(f); err != nil {
			return err
		}
		m = m[size:]
	}
	return nil
}

// partEncoder keeps scratch space between the parts of a request.
type partEncoder struct{ packed, compressed []byte }

var partEncoders = sync.Pool{New: func() any { return new(partEncoder) }}

// encode compresses the spans. The pages that bbolt then need not copy pay for it.
func (e *partEncoder) encode(owner tenant.ID, p *pack.Part) []byte {
	e.compressed = s2.Encode(e.compressed[:cap(e.compressed)], p.Open(&e.packed))
	m := make(message, 0, len(owner.Encode())+len(e.compressed)+48)
	return m.bytes(spansTenant, []byte(owner.Encode())).bytes(spansTraceID, p.ID[:]).bytes(spansPacked, e.compressed).withChecksum()
}

// decodePart gives a part its id and its spans, which have yet to be read.
func decodePart(record []byte) (owner tenant.ID, p pack.Part, err error) {
	m, err := verify(record, checksumSeed)
	if err != nil {
		return decodePartV1(record)
	}
	owner = tenant.Decode("")
	err = m.each(func(f field) error {
		switch f.tag {
		case spansTenant:
			owner = tenant.Decode(string(f.bytes))
		case spansTraceID:
			copy(p.ID[:], f.bytes)
		case spansPacked:
			packed, err := s2.Decode(nil, f.bytes)
			p.Chunk = pack.Packed(packed)
			return err
		}
		return nil
	})
	return owner, p, err
}

func encodeRelease(release *Release) []byte {
	m := message{}.bytes(releaseTenant, []byte(release.Tenant.Encode())).number(releaseTime, uint64(release.At.UnixNano()))
	var trace, scratch message
	for i := range release.Traces {
		t := &release.Traces[i]
		trace = trace[:0].bytes(traceID, t.ID[:]).number(traceEarly, uint64(t.Early))
		trace = trace.flag(traceRestarted, t.Divided == facts.ByRestart).flag(traceRebalanced, t.Divided == facts.ByRebalance)
		for _, serial := range t.Serials {
			trace = trace.number(traceSerial, serial)
		}
		scratch = scratch[:0].history(t.Before)
		trace = trace.bytes(traceBefore, scratch)
		scratch = scratch[:0].history(t.After)
		trace = trace.bytes(traceAfter, scratch)
		m = m.bytes(releaseTrace, trace)
	}
	return m.withChecksum()
}

func decodeRelease(record []byte, overrides []uint32) (*Release, error) {
	m, err := verify(record, checksumSeed)
	if err != nil {
		return decodeReleaseV1(record, overrides)
	}
	release := &Release{Tenant: tenant.Decode("")}
	return release, m.each(func(f field) error {
		switch f.tag {
		case releaseTenant:
			release.Tenant = tenant.Decode(string(f.bytes))
		case releaseTime:
			release.At = time.Unix(0, int64(f.number))
		case releaseTrace:
			t, err := decodeTrace(f.bytes)
			release.Traces = append(release.Traces, t)
			return err
		}
		return nil
	})
}

func decodeTrace(m message) (t Trace, err error) {
	err = m.each(func(f field) (err error) {
		switch f.tag {
		case traceID:
			copy(t.ID[:], f.bytes)
		case traceSerial:
			t.Serials = append(t.Serials, f.number)
		case traceEarly:
			t.Early = facts.Incomplete(f.number)
		case traceRestarted:
			t.Divided = facts.ByRestart
		case traceRebalanced:
			t.Divided = facts.ByRebalance
		case traceBefore:
			t.Before, err = decodeHistory(f.bytes)
		case traceAfter:
			t.After, err = decodeHistory(f.bytes)
		}
		return err
	})
	return t, err
}

func (m message) history(h history.History) message {
	return m.bytes(historyFacts, h.Facts).number(historyParts, uint64(h.Parts)).
		number(historyIncomplete, uint64(h.Incomplete)).flag(historyGenAI, h.GenAI).flag(historyLost, h.Lost).number(historyBlock, serialOf(h.Blocks))
}

// decodeHistory gives the last block only its serial.
func decodeHistory(m message) (h history.History, err error) {
	err = m.each(func(f field) error {
		switch f.tag {
		case historyFacts:
			h.Facts = bytes.Clone(f.bytes)
		case historyParts:
			h.Parts = uint32(f.number)
		case historyIncomplete:
			h.Incomplete = facts.Incomplete(f.number)
		case historyGenAI:
			h.GenAI = f.number != 0
		case historyLost:
			h.Lost = f.number != 0
		case historyBlock:
			h.Blocks = &history.Block{Serial: f.number}
		}
		return nil
	})
	return h, err
}

func encodeBlock(b *history.Block) []byte {
	return make(message, 0, len(b.Facts)+32).number(blockEarlier, serialOf(b.Earlier)).bytes(blockFacts, b.Facts).withChecksum()
}

// storedBlock is a block as its record has it.
type storedBlock struct {
	serial, earlier uint64
	facts           []byte
	size            int
}

func decodeBlock(serial uint64, record []byte) (storedBlock, error) {
	b := storedBlock{serial: serial, size: len(record)}
	m, err := verify(record, checksumSeed)
	if err != nil {
		return b, err
	}
	err = m.each(func(f field) error {
		switch f.tag {
		case blockEarlier:
			if b.earlier = f.number; b.earlier >= serial {
				return errDamaged
			}
		case blockFacts:
			b.facts = f.bytes
		}
		return nil
	})
	return b, err
}

func encodeForgot(at time.Time) []byte {
	return message{}.number(forgotTime, uint64(at.UnixNano())).withChecksum()
}

// decodeForgot returns a time long past if there is no record.
func decodeForgot(record []byte) (at time.Time) {
	m, err := verify(record, checksumSeed)
	if err != nil {
		return decodeForgotV1(record)
	}
	_ = m.each(func(f field) error {
		if f.tag == forgotTime {
			at = time.Unix(0, int64(f.number))
		}
		return nil
	})
	return at
}
