// Package record has the form of the ledger's records: how the connector writes them, and how they are read and kept.
package record

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

// The event names of records. Users query them, so none may change.
const (
	UsageEvent   = attr.Prefix + "usage"
	CallEvent    = attr.CallEvent
	FindingEvent = attr.FindingEvent
	FactsEvent   = attr.Facts
	// DimensionsEvent has the dimensions that a span states itself, which hold for all beneath it.
	DimensionsEvent = attr.Prefix + "dimensions"
	// These are made from an emitter's own logs, which may repeat what its spans say.
	LogUsageEvent    = attr.Prefix + "log.usage"
	LogCallEvent     = attr.Prefix + "log.call"
	LogRequestsEvent = attr.Prefix + "log.requests"
)

const (
	// IDAttribute is the same on a record and on its resend.
	IDAttribute = attr.Prefix + "record.id"
	// TenantAttribute has the record's Tenant.
	TenantAttribute = attr.Prefix + "tenant"
	// ServiceName is the resource's attribute.
	ServiceName = "service.name"
)

// Record is one entry of the ledger. It holds no content.
type Record struct {
	ID, Event string
	// Time is when its span ended or, if the span has no real time, when the connector saw it.
	Time       pcommon.Timestamp
	TraceID    pcommon.TraceID
	SpanID     pcommon.SpanID
	Tenant     Tenant
	Service    string
	Dimensions Dimensions
	// Attributes is a JSON object of the record's other attributes, without their prefix.
	Attributes string
	// Facts is the encoded facts of some spans, or of one log event.
	Facts []byte
	// Options is set on a record of spans in a trace file, which no processor has seen. It is never stored.
	Options *model.Options
}

// Damaged stands for facts that did not come whole. No encoding starts so.
var Damaged = []byte{0}

// IsLogEvent reports whether the record was made from an emitter's logs.
func (r *Record) IsLogEvent() bool {
	return r.Event == LogUsageEvent || r.Event == LogCallEvent || r.Event == LogRequestsEvent
}

// Attribute returns one of Attributes, by its whole name.
func (r *Record) Attribute(name string) gjson.Result {
	return gjson.Get(r.Attributes, gjson.Escape(strings.TrimPrefix(name, attr.Prefix)))
}

// Key says which records are rebuilt together. It is a trace's id or, for a log event that has none, a digest of the record's.
type Key [16]byte

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// Key returns the record's key.
func (r *Record) Key() Key {
	if r.TraceID.IsEmpty() && r.IsLogEvent() {
		sum := sha256.Sum256([]byte(r.ID))
		return Key(sum[:16])
	}
	return Key(r.TraceID)
}

// Compare orders records by all that a reduction reads of them. It returns 0 for a record and its resend.
func Compare(a, b *Record) int {
	return cmp.Or(
		cmp.Compare(a.ID, b.ID),
		cmp.Compare(a.Tenant, b.Tenant),
		cmp.Compare(a.Event, b.Event),
		cmp.Compare(a.Service, b.Service),
		cmp.Compare(a.Dimensions, b.Dimensions),
		cmp.Compare(a.Attributes, b.Attributes),
		bytes.Compare(a.Facts, b.Facts),
	)
}

// FirstRealTime is the end of 1970, where a time lands that is missing, or was written in another unit than nanoseconds.
const FirstRealTime = pcommon.Timestamp(365 * 24 * time.Hour)

// IsRealTime reports whether a time is one that a span can have had.
func IsRealTime(t pcommon.Timestamp) bool { return t >= FirstRealTime }

// Service returns the name of a resource's service, as a record has it.
func Service(resource pcommon.Resource) string {
	if name, named := resource.Attributes().Get(ServiceName); named {
		return attr.Label(name.AsString())
	}
	return ""
}
