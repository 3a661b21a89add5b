package facts

import (
	"encoding/binary"
	"errors"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// ErrDamaged means that bytes are not what Append wrote.
var ErrDamaged = errors.New("damaged span facts")

// Append adds the encoding of spans to dst. Encodings may be concatenated.
// docs/storage-format.md describes the layout.
func Append(dst []byte, spans ...*Span) []byte {
	c := coder{buf: binary.AppendUvarint(dst, uint64(len(spans)))}
	previous := &Span{}
	for _, span := range spans {
		c.span(span, previous)
		previous = span
	}
	return c.buf
}

// Decode adds the spans encoded in src to dst.
func Decode(dst []Span, src []byte) ([]Span, error) {
	c := coder{buf: src, reading: true}
	for len(c.buf) > 0 {
		var count int
		c.length(&count)
		c.ids, c.texts = recent[pcommon.SpanID]{}, recent[string]{}
		previous := &Span{}
		for ; count > 0 && !c.damaged; count-- {
			dst = append(dst, Span{})
			c.span(&dst[len(dst)-1], previous)
			previous = &dst[len(dst)-1]
		}
	}
	if c.damaged {
		return nil, ErrDamaged
	}
	return dst, nil
}

// The optional groups of fields. An absent group is zero, except as noted.
const (
	hasParent = 1 << iota // absent: the previous span's
	hasOrigin             // absent: the previous span's
	hasCall
	hasUsage
	hasModel // absent: the previous span's
	hasRequests
	hasCallRecords
	hasRepairs // absent: Arrived is Shape
	hasLabels
	hasRarities
)

func groupsOf(s, previous *Span) (groups uint32) {
	for bit, present := range [...]bool{
		s.Parent != previous.Parent,
		s.Scope != previous.Scope || s.Resource != previous.Resource,
		s.Name != "" || s.CallID != "" || s.EchoedID != "" || s.Arguments != 0 || s.Outcome != 0,
		s.Usage.Any() || s.Billed.Any() || s.ResponseID != "",
		s.Provider != previous.Provider || s.Model != previous.Model,
		len(s.Requests) > 0,
		len(s.CallRecords) > 0 || len(s.Links) > 0 || s.Reported != 0,
		s.Arrived != s.Shape,
		s.Label != "" || s.Service != "" || s.Group != "",
		s.Incomplete != 0 || s.Override != 0 || s.BadOutcome != "" || s.BadCount != "" || len(s.Answers) > 0,
	} {
		if present {
			groups |= 1 << bit
		}
	}
	return groups
}

func (c *coder) span(s, previous *Span) {
	var groups uint32
	if c.reading {
		s.Parent, s.Scope, s.Resource = previous.Parent, previous.Scope, previous.Resource
		s.Provider, s.Model = previous.Provider, previous.Model
	} else {
		groups = groupsOf(s, previous)
	}
	number(c, &groups)
	c.newID(&s.ID)
	c.time(&s.Start, previous.Start)
	c.time(&s.End, s.Start)
	number(c, &s.Role)
	number(c, &s.Traits)
	c.digest(&s.Title)
	if groups&hasParent != 0 {
		c.id(&s.Parent)
	}
	if groups&hasOrigin != 0 {
		c.digest(&s.Scope)
		c.digest(&s.Resource)
	}
	if groups&hasCall != 0 {
		c.text(&s.Name, &s.CallID, &s.EchoedID)
		number(c, &s.Arguments)
		number(c, &s.Outcome)
	}
	if groups&hasUsage != 0 {
		c.usage(&s.Usage)
		c.usage(&s.Billed)
		c.text(&s.ResponseID)
	}
	if groups&hasModel != 0 {
		c.text(&s.Provider, &s.Model)
	}
	if groups&hasRequests != 0 {
		for i := range list(c, &s.Requests) {
			r := &s.Requests[i]
			c.text(&r.ID, &r.Name)
			c.digest(&r.Arguments)
			c.flag(&r.Optional)
		}
	}
	if groups&hasCallRecords != 0 {
		number(c, &s.Reported)
		for i := range list(c, &s.CallRecords) {
			c.id(&s.CallRecords[i].Call)
			number(c, &s.CallRecords[i].State)
		}
		for i := range list(c, &s.Links) {
			c.id(&s.Links[i].To)
			number(c, &s.Links[i].Kind)
		}
	}
	if groups&hasRepairs != 0 {
		c.id(&s.Arrived.Parent)
		c.time(&s.Arrived.Start, s.Start)
		c.time(&s.Arrived.End, s.End)
		c.text(&s.Arrived.CallID)
		c.usage(&s.Arrived.Usage)
	} else if c.reading {
		s.Arrived = s.Shape
	}
	if groups&hasLabels != 0 {
		c.text(&s.Label, &s.Service, &s.Group)
	}
	if groups&hasRarities != 0 {
		number(c, &s.Incomplete)
		number(c, &s.Override)
		c.text(&s.BadOutcome, &s.BadCount)
		for i := range list(c, &s.Answers) {
			c.text(&s.Answers[i].ID, &s.Answers[i].Name)
			number(c, &s.Answers[i].Outcome)
			c.flag(&s.Answers[i].InInput)
		}
	}
}
