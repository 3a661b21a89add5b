package reduce

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// Trace is one tenant's trace, rebuilt from all its records.
type Trace struct {
	*model.Trace
	// Options are the settings that its spans were judged with.
	Options model.Options

	tenant  record.Tenant
	records []*record.Record
	spans   []facts.Span
	// sources has, for each of spans, the record that gives its service and the dimensions that no span states.
	sources []*record.Record
	// places has the positions in spans of those with each id.
	places map[pcommon.SpanID][]int
	events []event
	// unrebuilt has the call records of spans whose facts are in no record.
	unrebuilt []*record.Record
	damaged   []*record.Record
	// inherited and conversations are by position in Nodes. inherited is nil if no span states any dimension.
	inherited     [][]facts.Attribute
	conversations []uint32
	// last is what Origin worked out last, which is nearly always what it needs next.
	last struct {
		fallback, dimensions record.Dimensions
		inherited            []facts.Attribute
	}
}

// event is one event of an emitter's logs.
type event struct {
	facts.Span
	record.Record
}

// maxReusedSpans keeps one large trace from slowing down all that follow.
const maxReusedSpans = 256

func (t *Trace) read(tenant record.Tenant, records []*record.Record) {
	spans, sources, conversations := t.spans[:0], t.sources[:0], t.conversations[:0]
	if cap(spans) > maxReusedSpans {
		spans, sources, conversations = nil, nil, nil
	}
	*t = Trace{tenant: tenant, records: records, spans: spans, sources: sources, conversations: conversations}
	t.Options.Tolerance = model.DefaultTolerance
	t.readFacts()
	withFacts := len(t.spans)
	for _, r := range records {
		switch {
		case r.IsLogEvent():
			t.readEvent(r)
		case r.Event == record.DimensionsEvent:
			t.readDimensions(r)
		}
	}
	for _, r := range records {
		if r.Event == record.UsageEvent || r.Event == record.CallEvent {
			t.readSummary(r, withFacts)
		}
	}
	t.shareDimensions()
}

func (t *Trace) readFacts() {
	for _, r := range t.records {
		if r.Event != record.FactsEvent {
			continue
		}
		before := len(t.spans)
		decoded, err := facts.Decode(t.spans, r.Facts)
		if err != nil {
			t.damaged = append(t.damaged, r)
			continue
		}
		t.spans = decoded
		if r.Options != nil {
			t.Options = *r.Options
			// What a repair added was never emitted.
			kept := slices.DeleteFunc(t.spans[before:], func(s facts.Span) bool { return s.Is(facts.Synthetic) })
			t.spans = t.spans[:before+len(kept)]
		} else if strings.Contains(r.Attributes, "tolerance") {
			t.Options.Tolerance = time.Duration(r.Attribute(attr.FactsTolerance).Int())
		}
		for i := before; i < len(t.spans); i++ {
			t.admit(i, r)
		}
	}
	t.spans, t.sources = joinContinued(t.spans, t.sources)
}

func (t *Trace) admit(i int, source *record.Record) {
	s := &t.spans[i]
	if source.Options != nil {
		*s = s.AsEmitted()
	}
	s.Service = source.Service
	// The ledger has no digest of a span's content, and of two spans with one id, only other counts would matter.
	s.Content = cmp.Or(s.Content, uint32(s.Usage[usage.Input]<<12^s.Usage[usage.Output])<<1|1)
	t.sources = append(t.sources, source)
}

// joinContinued gives spans the requests and answers that their first entry had no room for.
func joinContinued(spans []facts.Span, sources []*record.Record) ([]facts.Span, []*record.Record) {
	isContinued := func(s facts.Span) bool { return s.Is(facts.Continues) }
	if !slices.ContainsFunc(spans, isContinued) {
		return spans, sources
	}
	rest, kept := map[pcommon.SpanID][]facts.Span{}, 0
	for i, s := range spans {
		if isContinued(s) {
			rest[s.ID] = append(rest[s.ID], s)
			continue
		}
		spans[kept], sources[kept] = s, sources[i]
		kept++
	}
	for i := range spans[:kept] {
		s, part := &spans[i], uint32(0)
		for _, more := range slices.SortedStableFunc(slices.Values(rest[s.ID]), func(a, b facts.Span) int { return cmp.Compare(a.Part, b.Part) }) {
			if more.Part > part && !differ(more.Start, s.Start) {
				s.Requests = append(s.Requests, more.Requests...)
				s.Answers = append(s.Answers, more.Answers...)
				part = more.Part
			}
		}
	}
	return spans[:kept], sources[:kept]
}

// FileSpans returns the facts of the spans that trace files have, with what a processor wrote on them.
func FileSpans(records []*record.Record) (spans []facts.Span) {
	for _, r := range records {
		if r.Options == nil {
			continue
		}
		first := len(spans)
		spans, _ = facts.Decode(spans, r.Facts) // The bytes never left memory.
		for i := first; i < len(spans); i++ {
			spans[i].Service = r.Service
		}
	}
	return spans
}

// find returns the positions of the span with the id, and of its copies, that is nearest to the time.
func (t *Trace) find(id pcommon.SpanID, at pcommon.Timestamp) []int {
	if t.places == nil {
		t.places = make(map[pcommon.SpanID][]int, len(t.spans))
		for i := range t.spans {
			t.places[t.spans[i].ID] = append(t.places[t.spans[i].ID], i)
		}
	}
	all := t.places[id]
	if len(all) < 2 {
		return all
	}
	distance := func(i int) pcommon.Timestamp {
		end := max(t.spans[i].Start, t.spans[i].End)
		return max(end, at) - min(end, at)
	}
	nearest := &t.spans[slices.MinFunc(all, func(a, b int) int { return cmp.Compare(distance(a), distance(b)) })]
	return slices.DeleteFunc(slices.Clone(all), func(i int) bool {
		start := t.spans[i].Start
		return max(start, nearest.Start)-min(start, nearest.Start) > pcommon.Timestamp(time.Millisecond)
	})
}

func (t *Trace) add(span facts.Span, source *record.Record) {
	t.spans = append(t.spans, span)
	t.admit(len(t.spans)-1, source)
	t.places[span.ID] = append(t.places[span.ID], len(t.spans)-1)
}

// readEvent keeps an event once, whichever sources and dimensions it came with.
func (t *Trace) readEvent(r *record.Record) {
	if last := len(t.events) - 1; last >= 0 && t.events[last].Record.ID == r.ID && t.events[last].Record.Service == r.Service {
		known := &t.events[last]
		dimensions := known.Dimensions.Over(r.Dimensions)
		// A later release may have read more of it.
		if read, err := facts.Decode(nil, r.Facts); err == nil && len(r.Facts) > len(known.Facts) {
			*known = event{read[0], *r}
		}
		known.Dimensions = dimensions
		return
	}
	read, err := facts.Decode(nil, r.Facts)
	if err != nil || len(read) == 0 {
		t.damaged = append(t.damaged, r)
		return
	}
	t.events = append(t.events, event{read[0], *r})
	if len(read[0].Requests) == 0 {
		return
	}
	for _, i := range t.find(r.SpanID, r.Time) {
		if s := &t.spans[i]; len(s.Requests) == 0 && s.Role == facts.Model {
			s.Requests, s.Traits = read[0].Requests, s.Traits|facts.AsksForTools
		}
	}
}

func (t *Trace) addEvents(seen *Seen) {
	for i := range t.events {
		switch e := &t.events[i]; {
		case e.Role == facts.Tool:
			seen.Sightings = append(seen.Sightings, t.callOfEvent(e))
		case e.Role == facts.Model && (e.HasUsage() || e.BadCount != ""):
			seen.Sightings = append(seen.Sightings, t.requestOfEvent(e))
		}
	}
}

// Spans returns the facts that the trace was built from, with any copies.
func (t *Trace) Spans() []facts.Span { return t.spans }
