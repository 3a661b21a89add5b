package record

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"google.golang.org/protobuf/encoding/protowire"
)

// A batch is stored as protobuf fields, in which each record is opened by its id. These numbers never change.
const (
	fieldID protowire.Number = iota + 1
	fieldEvent
	fieldTime
	fieldTraceID
	fieldSpanID
	fieldTenant
	fieldService
	fieldDimensions
	fieldAttributes
	fieldFacts
)

// Encode returns the records as one value.
func Encode(records []*Record) []byte {
	var encoded []byte
	put := func(field protowire.Number, value string) {
		encoded = protowire.AppendString(protowire.AppendTag(encoded, field, protowire.BytesType), value)
	}
	for _, r := range records {
		var time [8]byte
		binary.BigEndian.PutUint64(time[:], uint64(r.Time))
		put(fieldID, r.ID)
		put(fieldEvent, r.Event)
		put(fieldTime, string(time[:]))
		put(fieldTraceID, string(r.TraceID[:]))
		put(fieldSpanID, string(r.SpanID[:]))
		put(fieldTenant, string(r.Tenant))
		put(fieldService, r.Service)
		put(fieldDimensions, string(r.Dimensions))
		put(fieldAttributes, r.Attributes)
		put(fieldFacts, string(r.Facts))
	}
	return encoded
}

// Decode is the reverse of Encode. In place of what it cannot read, it gives one record with damaged facts.
func Decode(encoded []byte) (records []*Record) {
	for whole := encoded; len(encoded) > 0; {
		field, kind, tagSize := protowire.ConsumeTag(encoded)
		value, size := protowire.ConsumeBytes(encoded[max(0, tagSize):])
		if tagSize < 0 || size < 0 || kind != protowire.BytesType || field != fieldID && len(records) == 0 {
			return append(records, damagedBatch(whole, records))
		}
		if field == fieldID {
			records = append(records, &Record{Dimensions: None})
		}
		records[len(records)-1].set(field, value)
		encoded = encoded[tagSize+size:]
	}
	return records
}

func (r *Record) set(field protowire.Number, value []byte) {
	switch field {
	case fieldID:
		r.ID = string(value)
	case fieldEvent:
		r.Event = string(value)
	case fieldTime:
		var time [8]byte
		copy(time[:], value)
		r.Time = pcommon.Timestamp(binary.BigEndian.Uint64(time[:]))
	case fieldTraceID:
		copy(r.TraceID[:], value)
	case fieldSpanID:
		copy(r.SpanID[:], value)
	case fieldTenant:
		r.Tenant = Tenant(value)
	case fieldService:
		r.Service = string(value)
	case fieldDimensions:
		r.Dimensions = Dimensions(value)
	case fieldAttributes:
		r.Attributes = string(value)
	case fieldFacts:
		r.Facts = value
	}
}

func damagedBatch(encoded []byte, read []*Record) *Record {
	sum := sha256.Sum256(encoded)
	r := &Record{ID: hex.EncodeToString(sum[:16]), Event: FactsEvent, Dimensions: None, Facts: Damaged}
	if len(read) > 0 {
		r.Time = read[0].Time
	}
	return r
}
