// Package reduce turns the ledger's records into each request and each call once, however the spans were divided.
//
// A Rebuilder first rebuilds each trace from its records, with the model that the processor uses, and lists
// what the trace and each log event have seen. Join then makes one of the sightings that are provably one
// thing. Sightings that share no Key never bear on each other, so any part of a ledger can be reduced alone.
package reduce

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// How far apart two sightings of one thing may be.
const (
	// responseWindow is for a response that is fetched again, as that of a batch is.
	responseWindow = pcommon.Timestamp(7 * 24 * time.Hour)
	// answerWindow is for a call that awaits approval, and its answer.
	answerWindow = pcommon.Timestamp(30 * 24 * time.Hour)
	// resultWindow is how long after a paused call has run its result may still show that it was denied.
	resultWindow = pcommon.Timestamp(time.Hour)
	// nearWindow is for a span and a log event, or two events.
	nearWindow = pcommon.Timestamp(30 * time.Second)
	// clockNoise is allowed between two records of one thing. A log event is written a little after it.
	clockNoise = pcommon.Timestamp(250 * time.Millisecond)
)

// Sighting is a *Request or a *Call, as one trace or one log event shows it.
type Sighting interface {
	// Base returns what requests and calls have in common.
	Base() *Origin
	// AppendKeys appends the keys under which other sightings of the same thing can be found.
	AppendKeys([]Key) []Key
	// mayJoin reports whether another sighting with a key in common can bear on this one. It is symmetric.
	mayJoin(other Sighting, by evidence) bool
}

// Reduction is each request and each call once. Calls are in order of request.
type Reduction struct {
	Requests []*Request
	Calls    []*Call
}

// Join takes over the sightings. It is given the keys that have proved crowded among sightings which it does not see.
func Join(sightings []Sighting, crowded Crowds) Reduction {
	slices.SortFunc(sightings, func(a, b Sighting) int { return compareOrigins(a.Base(), b.Base()) })
	var requests requestJoiner
	var calls callJoiner
	for _, s := range sightings {
		switch s := s.(type) {
		case *Request:
			requests.all = append(requests.all, s)
		case *Call:
			calls.all = append(calls.all, s)
		}
	}
	return Reduction{requests.join(crowded), calls.join(crowded)}
}

// Group says whose a request or a call is. A call has the provider and the model that asked for it.
type Group struct {
	Service, Agent, Provider, Model string
	Dimensions                      record.Dimensions
}

// Origin says where and when a request or a call was seen.
type Origin struct {
	// ID is the same whenever the same records are reduced.
	ID int64
	// Key is that of the records which it is kept with: its trace's, if it has one.
	Key     record.Key
	TraceID pcommon.TraceID
	SpanID  pcommon.SpanID
	Group
	// Time is when the request was made.
	Time   pcommon.Timestamp
	Doubts doubt.Set

	end          pcommon.Timestamp
	tenant       record.Tenant
	conversation uint32
	// sources has a digest of each instrumentation, or kind of log event, that recorded it. None records a thing twice.
	sources []uint32
	// onlyInLogs is set until a span shows it. identified is set on a log event that has facts.Identified.
	onlyInLogs, identified bool
}

// Base returns the origin itself.
func (o *Origin) Base() *Origin { return o }

func compareOrigins(a, b *Origin) int {
	if a.Time != b.Time {
		return cmp.Compare(a.Time, b.Time)
	}
	return cmp.Or(bytes.Compare(a.Key[:], b.Key[:]), cmp.Compare(a.ID, b.ID))
}

// lastTime caps all times, so that adding a window to one cannot overflow.
const lastTime = math.MaxInt64 - 2*answerWindow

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

func (o *Origin) sharesSource(other *Origin) bool {
	return slices.ContainsFunc(o.sources, func(source uint32) bool { return slices.Contains(other.sources, source) })
}

func (o *Origin) sharesConversation(other *Origin) bool {
	return o.conversation != 0 && o.conversation == other.conversation
}

func (o *Origin) sharesTrace(other *Origin) bool {
	return !o.TraceID.IsEmpty() && o.TraceID == other.TraceID
}

// areSpansOfOneTrace reports whether the model has compared the two already, and with more knowledge.
func (o *Origin) areSpansOfOneTrace(other *Origin) bool {
	return o.Key == other.Key && !o.onlyInLogs && !other.onlyInLogs
}

// gap returns the time between the two, which is 0 if they overlap.
func (o *Origin) gap(other *Origin) pcommon.Timestamp {
	start := max(o.Time, other.Time)
	return start - min(start, o.end, other.end)
}

func (o *Origin) overlaps(other *Origin) bool { return o.gap(other) <= clockNoise }

func (o *Origin) distance(other *Origin) pcommon.Timestamp {
	return max(o.end, other.end) - min(o.end, other.end)
}

// isResendOf reports whether one log event was stored both before and after its id came to depend on the event alone.
func (o *Origin) isResendOf(other *Origin) bool {
	return o.onlyInLogs && other.onlyInLogs && o.identified != other.identified && o.end == other.end &&
		o.Service == other.Service && o.TraceID == other.TraceID && o.conversation == other.conversation && slices.Equal(o.sources, other.sources)
}

// absorb takes in another sighting of the same thing. It prefers a span's group, since log events inherit no dimensions.
func (o *Origin) absorb(other *Origin) {
	first, second := *o, *other
	if first.onlyInLogs && (!second.onlyInLogs || first.TraceID.IsEmpty() && !second.TraceID.IsEmpty()) {
		first, second = second, first
	}
	*o = first
	o.Group = first.over(second.Group)
	o.Time, o.end = min(first.Time, second.Time), max(first.end, second.end)
	o.tenant = cmp.Or(first.tenant, second.tenant)
	o.conversation = cmp.Or(first.conversation, second.conversation)
	o.Doubts |= second.Doubts
	for _, source := range second.sources {
		if !slices.Contains(o.sources, source) {
			o.sources = append(slices.Clip(o.sources), source)
		}
	}
}

func (g Group) over(other Group) Group {
	return Group{
		Service:    cmp.Or(g.Service, other.Service),
		Agent:      cmp.Or(g.Agent, other.Agent),
		Provider:   cmp.Or(g.Provider, other.Provider),
		Model:      cmp.Or(g.Model, other.Model),
		Dimensions: g.Dimensions.Over(other.Dimensions),
	}
}

// differ reports whether both are known, and are not the same.
func differ[T comparable](a, b T) bool {
	var unknown T
	return a != unknown && b != unknown && a != b
}
