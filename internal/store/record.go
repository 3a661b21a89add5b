package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

// errDamaged means that a record is not what was written.
var errDamaged = errors.New("damaged record")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

const checksumSize = 4

// record builds a value from numbers and length-prefixed bytes.
type record []byte

func (r record) number(n uint64) record { return protowire.AppendVarint(r, n) }
func (r record) bytes(b []byte) record  { return protowire.AppendBytes(r, b) }
func (r record) text(s string) record   { return protowire.AppendString(r, s) }

func (r record) flags(flags ...bool) record {
	var bits uint64
	for i, flag := range flags {
		bits |= protowire.EncodeBool(flag) << i
	}
	return r.number(bits)
}

func (r record) seal() []byte {
	return binary.LittleEndian.AppendUint32(r, crc32.Checksum(r, castagnoli))
}

// fields reads a record. After an error, every field reads as zero.
type fields struct {
	rest []byte
	err  error
}

func unseal(value []byte) *fields {
	end := len(value) - checksumSize
	if end < 0 || binary.LittleEndian.Uint32(value[end:]) != crc32.Checksum(value[:end], castagnoli) {
		return &fields{err: errDamaged}
	}
	return &fields{rest: value[:end]}
}

func (f *fields) advance(size int) {
	if size < 0 {
		f.rest, f.err = nil, errDamaged
	} else {
		f.rest = f.rest[size:]
	}
}

func (f *fields) number() uint64 {
	n, size := protowire.ConsumeVarint(f.rest)
	f.advance(size)
	return n
}

// count reads the length of a list whose items take at least a byte each.
func (f *fields) count() int {
	n := f.number()
	if n > uint64(len(f.rest)) {
		f.advance(-1)
		return 0
	}
	return int(n)
}

func (f *fields) bytes() []byte {
	b, size := protowire.ConsumeBytes(f.rest)
	f.advance(size)
	return b
}

func (f *fields) flags(flags ...*bool) {
	bits := f.number()
	for i, flag := range flags {
		*flag = bits&(1<<i) != 0
	}
}

func (f *fields) traceID() (id pcommon.TraceID) {
	copy(id[:], f.bytes())
	return id
}

func (f *fields) tenant() tenant.ID { return tenant.Decode(string(f.bytes())) }

func encodePart(owner tenant.ID, p *pack.Part, scratch *[]byte) []byte {
	packed := p.Open(scratch)
	r := make(record, 0, len(owner.Encode())+len(packed)+64)
	r = r.text(owner.Encode()).bytes(p.ID[:]).number(uint64(p.Spans)).flags(p.Root, p.GenAI)
	return r.number(uint64(p.Start)).number(uint64(p.End)).bytes(packed).seal()
}

func decodePart(value []byte) (tenant.ID, pack.Part, error) {
	f := unseal(value)
	owner := f.tenant()
	p := pack.Part{ID: f.traceID()}
	p.Spans = f.count()
	f.flags(&p.Root, &p.GenAI)
	p.Start, p.End, p.Chunk = pcommon.Timestamp(f.number()), pcommon.Timestamp(f.number()), pack.Packed(f.bytes())
	return owner, p, f.err
}

func (r record) memory(m judge.Memory) record {
	return r.number(uint64(m.Incomplete)).flags(m.GenAI, m.Dropped).bytes(m.Facts)
}

func (f *fields) memory() (m judge.Memory) {
	m.Incomplete = facts.Incomplete(f.number())
	f.flags(&m.GenAI, &m.Dropped)
	if encoded := f.bytes(); len(encoded) > 0 {
		m.Facts = bytes.Clone(encoded)
	}
	return m
}

func encodeRelease(release *Release) []byte {
	r := record{}.text(release.Tenant.Encode()).number(uint64(release.At.UnixNano())).number(uint64(len(release.Traces)))
	for i := range release.Traces {
		t := &release.Traces[i]
		r = r.bytes(t.ID[:]).number(uint64(t.Incomplete)).memory(t.Before).memory(t.After).number(uint64(len(t.Parts)))
		for _, serial := range t.Parts {
			r = r.number(uint64(serial))
		}
	}
	return r.seal()
}

func decodeRelease(value []byte) (*Release, error) {
	f := unseal(value)
	release := &Release{Tenant: f.tenant(), At: time.Unix(0, int64(f.number()))}
	for range f.count() {
		t := Trace{ID: f.traceID(), Incomplete: facts.Incomplete(f.number()), Before: f.memory(), After: f.memory()}
		for range f.count() {
			t.Parts = append(t.Parts, Serial(f.number()))
		}
		release.Traces = append(release.Traces, t)
	}
	return release, f.err
}
