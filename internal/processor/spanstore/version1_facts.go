package spanstore

import (
	"encoding/binary"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// In version 1, a mask says which of these groups of fields a span has.
const (
	hasParent = 1 << iota // Absent: the previous span's.
	hasOrigin             // Absent: the previous span's.
	hasCall
	hasUsage
	hasModel // Absent: the previous span's.
	hasRequests
	hasReports
	hasRepairs // Absent: Arrived is Shape.
	hasLabels
	hasRarities
)

// rulesV1 are the rules in the order of the bits that stood for them.
var rulesV1 = [...]string{
	"outlives_agent", "span_unfinished", "parent_missing", "call_without_span", "call_unresolved", "call_id_missing",
	"call_id_reused", "call_unanchored", "outcome_invalid", "usage_on_tool", "usage_duplicated", "usage_excludes_cache",
	"usage_missing", "usage_invalid", "agent_usage_low", "agent_usage_high",
}

type factsReaderV1 struct {
	readerV1
	overrides []uint32
	ids       ringV1[pcommon.SpanID]
	texts     ringV1[string]
}

// ringV1 has the last values that were written in full. One that came again was written as its place here, from 1.
type ringV1[T any] struct {
	values [32]T
	next   int
}

func (r *ringV1[T]) add(value T) T {
	r.values[r.next], r.next = value, (r.next+1)%len(r.values)
	return value
}

func (r *ringV1[T]) read(from *readerV1, inFull func() T) (value T) {
	switch place := from.number(); {
	case place == 0:
		return r.add(inFull())
	case place <= uint64(len(r.values)):
		return r.values[place-1]
	}
	from.fail()
	return value
}

func (r *factsReaderV1) rawID() (id pcommon.SpanID) {
	copy(id[:], r.take(len(id)))
	return id
}

func (r *factsReaderV1) id() pcommon.SpanID { return r.ids.read(&r.readerV1, r.rawID) }

func (r *factsReaderV1) text() string {
	return r.texts.read(&r.readerV1, func() string { return string(r.bytes()) })
}

func (r *factsReaderV1) digest() uint32 {
	var raw [4]byte
	copy(raw[:], r.take(len(raw)))
	return binary.LittleEndian.Uint32(raw[:])
}

func (r *factsReaderV1) time(base pcommon.Timestamp) pcommon.Timestamp {
	return base + pcommon.Timestamp(protowire.DecodeZigZag(r.number()))
}

func (r *factsReaderV1) usage() (tokens usage.Tokens) {
	for c := usage.Input; c <= usage.Reasoning; c++ {
		tokens[c] = int64(r.number())
	}
	return tokens
}

func (r *factsReaderV1) all(yield func(*facts.Span) bool) {
	for len(r.rest) > 0 {
		r.ids, r.texts = ringV1[pcommon.SpanID]{}, ringV1[string]{}
		span := &facts.Span{}
		for range r.count() {
			if span = r.span(span); r.err != nil || !yield(span) {
				return
			}
		}
	}
}

func (r *factsReaderV1) span(previous *facts.Span) *facts.Span {
	s := &facts.Span{Scope: previous.Scope, Resource: previous.Resource, Provider: previous.Provider, Model: previous.Model}
	groups := r.number()
	s.ID, s.Parent, s.Start = r.ids.add(r.rawID()), previous.Parent, r.time(previous.Start)
	s.End, s.Role, s.Traits = r.time(s.Start), facts.Role(r.number()), facts.Trait(r.number())
	r.digest() // Of the span's name. Content stays unknown.
	if groups&hasParent != 0 {
		s.Parent = r.id()
	}
	if groups&hasOrigin != 0 {
		s.Scope, s.Resource = r.digest(), r.digest()
	}
	if groups&hasCall != 0 {
		s.Name, s.CallID, s.EchoedID, s.Arguments, s.Outcome = r.text(), r.text(), r.text(), uint32(r.number()), facts.Outcome(r.number())
	}
	if groups&hasUsage != 0 {
		s.Usage, s.Billed, s.ResponseID = r.usage(), r.usage(), r.text()
	}
	if groups&hasModel != 0 {
		s.Provider, s.Model = r.text(), r.text()
	}
	if groups&hasRequests != 0 {
		for range r.count() {
			s.Requests = append(s.Requests, facts.ToolRequest{ID: r.text(), Name: r.text(), Arguments: r.digest(), Optional: r.number() != 0})
		}
	}
	if groups&hasReports != 0 {
		r.reports(s)
	}
	if s.Arrived = s.Shape; groups&hasRepairs != 0 {
		s.Arrived = facts.Shape{Parent: r.id(), Start: r.time(s.Start), End: r.time(s.End), CallID: r.text(), Usage: r.usage()}
	}
	if groups&hasLabels != 0 {
		s.Label, s.Service, _ = r.text(), r.text(), r.text()
	}
	if groups&hasRarities != 0 {
		r.rarities(s)
	}
	return s
}

func (r *factsReaderV1) reports(s *facts.Span) {
	reported := r.number()
	for bit, rule := range rulesV1 {
		if reported&(1<<bit) != 0 {
			s.Reported = append(s.Reported, rule)
		}
	}
	for range r.count() {
		s.CallRecords = append(s.CallRecords, facts.CallRecord{Call: r.id(), State: uint32(r.number())})
	}
	for range r.count() {
		s.Links = append(s.Links, facts.Link{To: r.id(), Kind: facts.LinkKind(r.number())})
	}
}

func (r *factsReaderV1) rarities(s *facts.Span) {
	s.Incomplete = facts.Incomplete(r.number())
	if position := r.number(); position > 0 && position <= uint64(len(r.overrides)) {
		s.Override = r.overrides[position-1]
	}
	s.BadOutcome, s.BadCount = r.text(), r.text()
	for range r.count() {
		s.Answers = append(s.Answers, facts.Answer{ID: r.text(), Name: r.text(), Outcome: facts.Outcome(r.number()), InInput: r.number() != 0})
	}
}
