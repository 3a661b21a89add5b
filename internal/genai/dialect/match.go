package dialect

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// nameInfo is what an attribute's name says.
type nameInfo struct {
	rows   rowSet
	hints  hint
	hash   uint64
	unit   usage.Unit
	isUnit bool
}

// scopeInfo is what a scope's name says.
type scopeInfo struct {
	rows   rowSet
	digest uint32
}

func (s *span) describeName(name string) nameInfo {
	if info, known := s.names.get(name); known {
		return info
	}
	info := nameInfo{rows: s.table.byAttribute[name], hints: hintsOf(name), hash: xxhash.Sum64String(name)}
	info.unit, info.isUnit = unitOfAttribute(name)
	if info.hints&(inputCount|outputCount) == 0 {
		info.hints &^= unknownCount
	}
	if info.rows != (rowSet{}) {
		info.hints &^= unknownCount | billable
	}
	return s.names.keep(name, info)
}

func (s *span) describeScope(name string) scopeInfo {
	info, known := s.scopes.get(name)
	if known {
		return info
	}
	info.digest = facts.Digest(name)
	for _, r := range s.table.rows {
		if r.scope != nil && r.scope.MatchString(name) {
			info.rows.add(r.index)
		}
	}
	return s.scopes.keep(name, info)
}

// describeSpanName keeps nothing, since many spans' names are unique.
func (s *span) describeSpanName(name string) (rows rowSet) {
	for _, r := range s.table.bySpanName {
		if matches(r.Match.SpanName, name) {
			rows.add(r.index)
		}
	}
	return rows
}

// isPlain reports whether no name on a span has to do with GenAI. That holds for most other traffic, which then needs no index.
func (s *span) isPlain(source ptrace.Span, scope pcommon.InstrumentationScope) bool {
	for name := range source.Attributes().All() {
		if info := s.describeName(name); info.rows != (rowSet{}) || info.hints&^(infrastructure|firstOutput|finishReason) != 0 {
			return false
		}
	}
	return source.Events().Len() == 0 && s.describeScope(scope.Name()).rows == rowSet{} &&
		s.describeSpanName(source.Name()) == rowSet{} && !namesATool(source.Name()) && !namesAModelCall(source.Name())
}

// load indexes a span, and finds its dialects.
func (s *span) load(source ptrace.Span, scope pcommon.InstrumentationScope) {
	s.reset()
	s.source, s.scope, s.hints, s.hasOriginals = source, scope, 0, false
	var candidates rowSet
	for name, value := range source.Attributes().All() {
		info := s.describeName(name)
		candidates.addAll(info.rows)
		s.hints |= info.hints
		s.add(entry{name: name, value: value, hints: info.hints, hash: info.hash, unit: info.unit, isUnit: info.isUnit})
	}
	if s.hints&ours != 0 {
		for name, value := range source.Attributes().All() {
			if own, isOriginal := strings.CutPrefix(name, attr.Original); isOriginal {
				info := s.describeName(own)
				candidates.addAll(info.rows)
				s.hints |= info.hints & billable
				s.add(entry{name: own, value: value, original: true, hints: info.hints & billable, unit: info.unit, isUnit: info.isUnit})
				s.hasOriginals = true
			}
		}
	}
	known := s.describeScope(scope.Name())
	known.rows.addAll(s.describeSpanName(source.Name()))
	s.scopeDigest = known.digest
	s.match(known.rows, candidates)
	if scope.Name() == "" {
		s.scopeDigest = s.standInForScope()
	}
}

// standInForScope tells one instrumentation's spans from another's where an export has
// dropped the scope. It goes by the prefixes of the attributes' names, and by the dialects.
func (s *span) standInForScope() (set uint32) {
	for i := range s.entries {
		e := &s.entries[i]
		// What a repair added has an empty original, so the span does not have it.
		if prefix, _, dotted := strings.Cut(e.name, "."); dotted && e.hints&ours == 0 && !slices.Contains(otherNamespaces, prefix) && s.has(e.name) {
			set |= 1 << (facts.Digest(prefix) % 32)
		}
	}
	for _, r := range s.rows {
		set += facts.Digest(r.Name)
	}
	return set
}

// match lists the rows that are certain and the candidates whose markers hold. Of a user's rows, only the first counts.
func (s *span) match(certain, candidates rowSet) {
	s.rows, s.custom, s.marked = s.rows[:0], nil, false
	for word := range certain {
		for rest := certain[word] | candidates[word]; rest != 0 && s.custom == nil; rest &= rest - 1 {
			bit := bits.TrailingZeros64(rest)
			r := s.table.rows[64*word+bit]
			if certain[word]&(1<<bit) == 0 && !s.holds(r.markers) {
				continue
			}
			if len(s.rows) == 0 && r.index != 0 {
				s.rows = append(s.rows, s.table.rows[0])
			}
			s.marked = s.marked || !r.onlyHabits
			if s.rows = append(s.rows, r); r.index >= s.table.custom {
				s.custom = r
			}
		}
	}
}
