package judge

import (
	"maps"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// What has left is final, so a trace that left in parts is not what it would
// have been in one piece. A second pass with the same settings therefore judges
// the same parts again, in the same order. With other settings it judges the whole.

// maxRepeatedSpans bounds the work, since each part is judged beside all the spans before it.
// It allows 300 parts of 20 spans. Past it, the remaining parts are judged as one.
const maxRepeatedSpans = 1_000_000

// part is the spans that left a processor upstream together.
type part struct {
	spans []pack.Span
	facts []*facts.Span
}

// upstreamParts returns nil unless the spans are of several parts that left under our settings.
func (t *Trace) upstreamParts(spans []pack.Span) (parts []*part) {
	if t.model == nil {
		return nil
	}
	read := t.facts[t.released:]
	numberOf := func(span *facts.Span) uint32 {
		if span.Settings == t.judge.policy.digest {
			return span.Part
		}
		return 0
	}
	several := false
	for i := range read {
		several = several || numberOf(&read[i]) != numberOf(&read[0])
	}
	if !several {
		return nil
	}
	byNumber := map[uint32][]int{}
	for i := range read {
		byNumber[numberOf(&read[i])] = append(byNumber[numberOf(&read[i])], i)
	}
	judged, work := t.released, 0
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		if work < maxRepeatedSpans {
			parts = append(parts, &part{})
		}
		p := parts[len(parts)-1]
		for _, i := range byNumber[number] {
			p.spans, p.facts = append(p.spans, spans[i]), append(p.facts, &read[i])
		}
		judged += len(byNumber[number])
		work += judged
	}
	return parts
}

func (t *Trace) releaseAgain(parts []*part, mayDrop bool) Result {
	// Opening a part overwrites the facts of the others.
	inputs := make([]Input, len(parts))
	for i, p := range parts {
		inputs[i] = t.input
		inputs[i].Facts = facts.Append(nil, p.facts...)
		inputs[i].GenAI = slices.ContainsFunc(p.facts, func(span *facts.Span) bool { return span.Summary().GenAI })
	}
	result := Result{History: t.input.History}
	for i, in := range inputs {
		in.History = result.History
		next := t.judge.Open(in).release(parts[i].spans, mayDrop)
		result.add(&next)
	}
	if !t.input.History.GenAI {
		result.Late = 0 // They were late upstream, not here.
	}
	return result
}
