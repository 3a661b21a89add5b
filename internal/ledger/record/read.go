package record

import (
	"encoding/base64"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// Read returns the records among the logs that can change an answer. They must be kept all or none.
// It also counts the logs that are no records.
func Read(logs plog.Logs) (records []*Record, others int) {
	type summary struct {
		*Record
		log plog.LogRecord
	}
	var summaries []summary
	for _, resource := range logs.ResourceLogs().All() {
		service := Service(resource.Resource())
		for _, scope := range resource.ScopeLogs().All() {
			for _, log := range scope.LogRecords().All() {
				if !isRecord(log) {
					others++
					continue
				}
				r := read(log, service)
				if r.Event == UsageEvent || r.Event == CallEvent {
					summaries = append(summaries, summary{r, log})
					continue
				}
				r.Attributes = attributesOf(log)
				records = append(records, r)
			}
		}
	}
	if len(summaries) == 0 {
		return records, others
	}
	known := whatFactsTell(records)
	for _, s := range summaries {
		if !known.tells(s.Record) {
			s.Attributes = attributesOf(s.log)
			records = append(records, s.Record)
		}
	}
	return records, others
}

func isRecord(log plog.LogRecord) bool {
	id, present := log.Attributes().Get(IDAttribute)
	return present && id.Str() != "" && strings.HasPrefix(log.EventName(), attr.Prefix)
}

func read(log plog.LogRecord, service string) *Record {
	r := &Record{Event: attr.Label(log.EventName()), Time: log.Timestamp(), TraceID: log.TraceID(), SpanID: log.SpanID(), Service: service}
	if !IsRealTime(r.Time) {
		r.Time = max(r.Time, log.ObservedTimestamp())
	}
	var room [8]facts.Attribute
	dimensions := room[:0]
	for name, value := range log.Attributes().All() {
		switch {
		case name == IDAttribute:
			r.ID = attr.Label(value.Str())
		case name == TenantAttribute:
			r.Tenant = ParseTenant(value.Str())
		case name == attr.Facts:
			r.Facts = decodeFacts(value.Str(), log.Attributes())
		case !strings.HasPrefix(name, attr.Prefix):
			dimensions = append(dimensions, facts.Attribute{Key: attr.Label(name), Value: attr.Label(value.AsString())})
		}
	}
	r.Dimensions = DimensionsOf(dimensions)
	return r
}

func decodeFacts(text string, attributes pcommon.Map) []byte {
	decoded, err := base64.StdEncoding.DecodeString(text)
	if length, stated := attributes.Get(attr.FactsLength); err != nil || stated && length.Int() > int64(len(text)) {
		return Damaged
	}
	return decoded
}

func attributesOf(log plog.LogRecord) string {
	object := []byte{'{'}
	for name, value := range log.Attributes().All() {
		own, isOurs := strings.CutPrefix(name, attr.Prefix)
		if !isOurs || name == IDAttribute || name == TenantAttribute || name == attr.Facts || name == attr.FactsLength {
			continue
		}
		object = appendName(object, own)
		if value.Type() == pcommon.ValueTypeInt || value.Type() == pcommon.ValueTypeBool {
			object = append(object, value.AsString()...)
		} else {
			object = appendText(object, strings.ReplaceAll(value.AsString(), "\x00", ""))
		}
	}
	return string(append(object, '}'))
}

// told is what the facts and dimensions records of a batch say. The usage and call records of their spans add nothing.
type told struct {
	carriers map[place]*Record
	stated   map[pcommon.TraceID][]Dimensions
}

type place struct {
	trace pcommon.TraceID
	span  pcommon.SpanID
}

func whatFactsTell(records []*Record) told {
	t := told{map[place]*Record{}, map[pcommon.TraceID][]Dimensions{}}
	for _, r := range records {
		switch r.Event {
		case DimensionsEvent:
			if stated := t.stated[r.TraceID]; len(stated) < maxStated && !slices.Contains(stated, r.Dimensions) {
				t.stated[r.TraceID] = append(stated, r.Dimensions)
			}
		case FactsEvent:
			for _, id := range facts.IDs(r.Facts) {
				t.carriers[place{r.TraceID, id}] = r
			}
		}
	}
	return t
}

// maxStated bounds a search. Past it, a record is kept that could have gone.
const maxStated = 16

func (t *told) tells(r *Record) bool {
	carrier := t.carriers[place{r.TraceID, r.SpanID}]
	if carrier == nil || carrier.Tenant != r.Tenant || carrier.Service != r.Service {
		return false
	}
	return carrier.Dimensions == r.Dimensions || slices.ContainsFunc(t.stated[r.TraceID], func(own Dimensions) bool {
		return own == r.Dimensions || own.Over(carrier.Dimensions) == r.Dimensions
	})
}
