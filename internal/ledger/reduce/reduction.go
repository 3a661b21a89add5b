// Package reduce turns the ledger's records into a bill and an audit, however the spans were divided.
//
// It first rebuilds each trace from the facts in its records, with the model that the processor uses.
// It then joins what no one trace shows. Both steps work on sorted streams, so memory does not grow with the ledger.
package reduce

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// How far apart two records of one thing may be. A query must read so much more on each side of its period.
const (
	// ResponseReach is for a response that is fetched again, as that of a batch is.
	ResponseReach = 7 * 24 * time.Hour
	// AnswerReach is for a call that awaits approval, and its answer.
	AnswerReach = 30 * 24 * time.Hour
	// logReach is for a span and a log event, or two events.
	logReach = 30 * time.Second
)

// endOfTime is after every record, whose times are capped at lastTime so that adding to them cannot overflow.
const (
	endOfTime = pcommon.Timestamp(math.MaxUint64)
	lastTime  = pcommon.Timestamp(math.MaxInt64)
)

// Source is records, with repeats or without.
type Source struct {
	// Read visits each record, which is then the visitor's.
	Read func(ctx context.Context, visit func(*record.Record) error) error
	// ByTrace is set if the records of each trace come together.
	ByTrace bool
	// Options are the processor's, for the records that were made from spans which it has not seen.
	Options model.Options
}

// Origin says whose a request or a call is.
type Origin struct {
	// Tenant and Dimensions are JSON objects, as in a record.
	Tenant, Dimensions, Service, Agent string
	TraceID                            pcommon.TraceID
	// Time is when the request was made.
	Time pcommon.Timestamp

	end          pcommon.Timestamp
	conversation uint32
	// witnesses has a digest of each instrumentation, or kind of log event, that recorded it. None records a thing twice.
	witnesses []uint32
	// logID is the id of its record, if only log events show it.
	logID string
}

func (o *Origin) fields(c *codec) {
	c.bytes(o.TraceID[:])
	c.texts(&o.Tenant, &o.Dimensions, &o.Service, &o.Agent, &o.logID)
	number(c, &o.end)
	number(c, &o.conversation)
	for i := range list(c, &o.witnesses) {
		number(c, &o.witnesses[i])
	}
}

// setTimes keeps the time of the record where the span has no real one, since no month's bill would include it.
func (o *Origin) setTimes(start, end pcommon.Timestamp) {
	switch {
	case record.IsRealTime(start):
	case record.IsRealTime(end):
		start = end
	case record.IsRealTime(o.Time):
		start = o.Time
	}
	o.Time = min(cmp.Or(start, end), lastTime)
	o.end = min(max(o.Time, end), lastTime)
}

func (o *Origin) onlyInLogs() bool { return o.logID != "" }

func (o *Origin) sharesWitness(other *Origin) bool {
	return slices.ContainsFunc(o.witnesses, func(w uint32) bool { return slices.Contains(other.witnesses, w) })
}

func (o *Origin) sharesConversation(other *Origin) bool {
	return o.conversation != 0 && o.conversation == other.conversation
}

func (o *Origin) sharesTrace(other *Origin) bool {
	return !o.TraceID.IsEmpty() && o.TraceID == other.TraceID
}

// clockNoise is allowed between two records of one thing. A log event is written a little after it.
const clockNoise = pcommon.Timestamp(250 * time.Millisecond)

func (o *Origin) overlaps(other *Origin) bool {
	return o.Time <= other.end+clockNoise && other.Time <= o.end+clockNoise
}

func (o *Origin) distance(other *Origin) pcommon.Timestamp {
	return max(o.end, other.end) - min(o.end, other.end)
}

// absorb takes in another record of the same thing. A span has the last word, since only spans inherit.
func (o *Origin) absorb(other *Origin) {
	first, second := o, other
	if o.onlyInLogs() && !other.onlyInLogs() {
		first, second = other, o
	}
	dimensions := first.Dimensions
	if second.Dimensions != dimensions {
		pairs := record.Pairs(second.Dimensions)
		maps.Copy(pairs, record.Pairs(first.Dimensions))
		dimensions = record.Object(pairs)
	}
	witnesses := o.witnesses
	for _, w := range other.witnesses {
		if !slices.Contains(witnesses, w) {
			witnesses = append(witnesses, w)
		}
	}
	*o = Origin{
		Tenant: o.Tenant, Dimensions: dimensions, Service: cmp.Or(first.Service, second.Service), Agent: cmp.Or(first.Agent, second.Agent),
		TraceID: cmp.Or(first.TraceID, second.TraceID), Time: min(o.Time, other.Time), end: max(o.end, other.end),
		conversation: cmp.Or(first.conversation, second.conversation), witnesses: witnesses, logID: first.logID,
	}
}

// differ reports whether both are known, and are not the same.
func differ[T comparable](a, b T) bool {
	var unknown T
	return a != unknown && b != unknown && a != b
}
