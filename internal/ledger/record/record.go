// Package record has the form of the ledger's records, as the connector writes them and as they are stored.
package record

import (
	"encoding/base64"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
)

// The event names of records. Users query them, so none may change.
const (
	UsageEvent   = attr.Prefix + "usage"
	CallEvent    = attr.CallEvent
	FindingEvent = attr.FindingEvent
	FactsEvent   = attr.Facts
	// These are made from an emitter's own logs, which may repeat what its spans say.
	LogUsageEvent    = attr.Prefix + "log.usage"
	LogCallEvent     = attr.Prefix + "log.call"
	LogRequestsEvent = attr.Prefix + "log.requests"
)

const (
	// RecordID is the same on a record and on its resend.
	RecordID = attr.Prefix + "record.id"
	// Tenant is a JSON object of the dimensions that were read from client metadata.
	Tenant = attr.Prefix + "tenant"
	// ServiceName is the resource's attribute.
	ServiceName = "service.name"
)

// Record is one row of the ledger. It holds no content.
type Record struct {
	ID, Event string
	// Time is when its span ended or, if the span has no real time, when the connector saw it.
	Time    pcommon.Timestamp
	TraceID pcommon.TraceID
	SpanID  pcommon.SpanID
	// Tenant, Dimensions and Attributes are JSON objects. Tenant is empty where there is none.
	Tenant, Service, Dimensions, Attributes string
	// Facts is the encoded facts of some spans, or of one log event.
	Facts []byte
	// Covered is set on a usage or call record if a facts record has its span, with the same dimensions.
	Covered bool
}

// IsNeeded reports whether the record can change a bill or an audit. Most cannot.
func (r *Record) IsNeeded() bool { return !r.Covered && r.Event != FindingEvent }

// IsRealTime is false in 1970, where a time lands that is missing, or was written in another unit than nanoseconds.
func IsRealTime(t pcommon.Timestamp) bool { return t >= pcommon.Timestamp(365*24*time.Hour) }

// Records yields the ledger's records among the logs, and passes over all others.
func Records(logs plog.Logs) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		for _, resource := range logs.ResourceLogs().All() {
			service := Service(resource.Resource())
			for _, scope := range resource.ScopeLogs().All() {
				for _, log := range scope.LogRecords().All() {
					if IsRecord(log) && !yield(read(log, service)) {
						return
					}
				}
			}
		}
	}
}

// Service returns the name of a resource's service, as a record has it.
func Service(resource pcommon.Resource) string {
	if name, named := resource.Attributes().Get(ServiceName); named {
		return storable(name.AsString())
	}
	return ""
}

// IsRecord reports whether the connector wrote the log record.
func IsRecord(log plog.LogRecord) bool {
	id, present := log.Attributes().Get(RecordID)
	return present && id.Str() != "" && strings.HasPrefix(log.EventName(), attr.Prefix)
}

func read(log plog.LogRecord, service string) *Record {
	r := &Record{Event: storable(log.EventName()), Time: log.Timestamp(), TraceID: log.TraceID(), SpanID: log.SpanID(), Service: service}
	if !IsRealTime(r.Time) {
		r.Time = max(r.Time, log.ObservedTimestamp())
	}
	dimensions, attributes := map[string]string{}, append(make([]byte, 0, 512), '{')
	for name, value := range log.Attributes().All() {
		switch own, isOurs := strings.CutPrefix(name, attr.Prefix); {
		case name == RecordID:
			r.ID = storable(value.Str())
		case name == Tenant:
			r.Tenant = strings.ReplaceAll(strings.ToValidUTF8(value.Str(), ""), "\x00", "")
		case name == attr.Facts:
			var err error
			if r.Facts, err = base64.StdEncoding.DecodeString(value.Str()); err != nil {
				r.Facts = []byte{0} // No encoding starts so, and the reduction reports it.
			}
		case isOurs:
			if attributes = appendName(attributes, own); value.Type() == pcommon.ValueTypeInt || value.Type() == pcommon.ValueTypeBool {
				attributes = append(attributes, value.AsString()...)
			} else {
				attributes = appendText(attributes, value.AsString())
			}
		default:
			dimensions[name] = attr.Label(value.AsString())
		}
	}
	r.Dimensions, r.Attributes = Object(dimensions), string(append(attributes, '}'))
	return r
}

// storable leaves out what PostgreSQL refuses in a text.
func storable(text string) string { return strings.ReplaceAll(attr.Label(text), "\x00", "") }

// Object returns the pairs as JSON, in order of key.
func Object(pairs map[string]string) string {
	object := append(make([]byte, 0, 128), '{')
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		object = appendText(appendName(object, name), pairs[name])
	}
	return string(append(object, '}'))
}

// appendName starts a member of an open object. It is several times as fast as marshalling a map.
func appendName(object []byte, name string) []byte {
	if len(object) > 1 {
		object = append(object, ',')
	}
	return append(appendText(object, name), ':')
}

func appendText(encoded []byte, text string) []byte {
	encoded, _ = jsontext.AppendQuote(encoded, text) // It replaces invalid UTF-8, and that is its only error.
	return encoded
}

// Pairs is the reverse of Object. It is empty for anything else.
func Pairs(object string) map[string]string {
	pairs := map[string]string{}
	if json.Unmarshal([]byte(object), &pairs) != nil || pairs == nil {
		return map[string]string{}
	}
	return pairs
}
