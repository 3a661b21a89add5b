package reduce

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// readDimensions gives a span the dimensions that it states. If no record has its facts, it may still be an ancestor.
func (t *Trace) readDimensions(r *record.Record) {
	read, err := facts.Decode(nil, r.Facts)
	if err != nil || len(read) == 0 {
		t.damaged = append(t.damaged, r)
		return
	}
	span, found := read[0], false
	span.Inherited = r.Dimensions.Pairs()
	for _, i := range t.find(span.ID, r.Time) {
		// A repair may have moved either time.
		if s := &t.spans[i]; s.Start <= r.Time+clockNoise && span.Start <= max(s.Start, s.End)+clockNoise {
			s.Inherited, found = append(s.Inherited, span.Inherited...), true
		}
	}
	if !found {
		t.add(span, r)
	}
}

// shareDimensions gives each copy of a span the dimensions that any of them came with.
func (t *Trace) shareDimensions() {
	if !slices.ContainsFunc(t.sources, func(r *record.Record) bool { return r != t.sources[0] }) {
		return
	}
	for i := range t.spans {
		s := &t.spans[i]
		copies := t.find(s.ID, max(s.Start, s.End))
		if len(copies) < 2 || copies[0] != i || s.ID.IsEmpty() {
			continue
		}
		shared, stated := *t.sources[i], s.Inherited
		for _, other := range copies[1:] {
			if t.sources[other].Service == shared.Service {
				shared.Dimensions = shared.Dimensions.Over(t.sources[other].Dimensions)
				stated = append(slices.Clip(stated), t.spans[other].Inherited...)
			}
		}
		stated = record.DimensionsOf(stated).Pairs()
		for _, other := range copies {
			if t.sources[other].Service == shared.Service {
				t.sources[other], t.spans[other].Inherited = &shared, stated
			}
		}
	}
}

// inherit passes dimensions and conversations down the whole tree, which no one gateway may have seen.
func (t *Trace) inherit() {
	var only uint32
	several, states := false, false
	for _, n := range t.Nodes {
		conversation := n.Conversation
		if conversation == 0 && n.Up != nil {
			conversation = t.conversations[n.Up.Position()]
		}
		t.conversations = append(t.conversations, conversation)
		several = several || differ(only, conversation)
		only = cmp.Or(only, conversation)
		states = states || len(n.Inherited) > 0
	}
	for i := range t.conversations {
		if !several {
			t.conversations[i] = only
		}
	}
	if states {
		t.inheritFromAfar()
		t.inherited = t.Inherited()
	}
}

// inheritFromAfar lets spans whose parent is in no record take the dimensions of the one root that was running at their time.
func (t *Trace) inheritFromAfar() {
	var roots []*model.Node
	for _, n := range t.Nodes {
		if n.Up == nil && !n.IsGenAI() && len(n.Inherited) > 0 {
			roots = append(roots, n)
		}
	}
	for _, n := range t.Nodes {
		if n.Up != nil || n.Parent.IsEmpty() || len(roots) > maxRoots {
			continue
		}
		around := slices.DeleteFunc(slices.Clone(roots), func(root *model.Node) bool {
			return root == n || root.Start > n.Start || root.End < n.Start
		})
		if len(around) == 1 {
			n.Inherited = record.DimensionsOf(slices.Concat(n.Inherited, around[0].Inherited)).Pairs()
		}
	}
}

const maxRoots = 64

func (t *Trace) recordOrigin(r *record.Record) Origin {
	o := Origin{Key: r.Key(), TraceID: r.TraceID, SpanID: r.SpanID, Time: min(r.Time, lastTime), tenant: t.tenant}
	o.Service, o.Dimensions, o.end = r.Service, r.Dimensions, o.Time
	o.ID = idOf(idOf(0, string(o.Key[:])), string(t.tenant))
	return o
}

// Origin says whose the work of one of Nodes is.
func (t *Trace) Origin(n *model.Node) Origin {
	o, who := t.recordOrigin(t.sources[n.Index]), n.Attribution()
	o.SpanID, o.conversation = n.ID, t.conversations[n.Position()]
	o.Agent, o.Provider, o.Model = who.Agent, who.Provider, who.Model
	o.setTimes(n.Start, n.End)
	o.ID = idOf(o.ID+int64(n.Start), string(n.ID[:]))
	if t.inherited != nil {
		o.Dimensions = t.dimensions(t.inherited[n.Position()], o.Dimensions)
	}
	return o
}

func (t *Trace) dimensions(inherited []facts.Attribute, fallback record.Dimensions) record.Dimensions {
	if last := &t.last; last.fallback != fallback || !slices.Equal(last.inherited, inherited) {
		// What the tenant's own metadata says stands over what its spans claim.
		pairs := fallback.Pairs()
		vouched := slices.DeleteFunc(slices.Clone(pairs), func(pair facts.Attribute) bool { return !t.tenant.Vouches(pair.Key, pair.Value) })
		last.fallback, last.inherited = fallback, inherited
		last.dimensions = record.DimensionsOf(slices.Concat(vouched, inherited, pairs))
	}
	return t.last.dimensions
}

// eventOrigin gives an event the dimensions of the span that it names, where that states any.
func (t *Trace) eventOrigin(e *event) Origin {
	o := t.recordOrigin(&e.Record)
	o.ID = idOf(o.ID, e.Record.ID)
	o.conversation, o.sources = e.Conversation, []uint32{e.Scope}
	o.onlyInLogs, o.identified = true, e.Is(facts.Identified)
	o.setTimes(e.Start, e.End)
	if n := t.named(e); n != nil && t.inherited != nil {
		o.Dimensions = t.dimensions(t.inherited[n.Position()], o.Dimensions)
	}
	return o
}

// named returns the span that was active when the event was logged, or nil.
func (t *Trace) named(e *event) *model.Node {
	if n := t.FindAt(e.SpanID, e.End); n != nil && n.Loop != nil {
		return n
	}
	return nil
}

// OriginOf is Origin for a span of any reading of the trace. One that a repair added goes with its parent.
func (t *Trace) OriginOf(s *facts.Span) Origin {
	for _, id := range [...]pcommon.SpanID{s.ID, s.Parent} {
		if n := t.FindAt(id, s.Start); n != nil && n.Loop != nil {
			return t.Origin(n)
		}
	}
	o := t.recordOrigin(t.records[0])
	o.Service, o.Dimensions = s.Service, record.DimensionsOf(slices.Clone(s.Inherited)).Over(o.Dimensions)
	o.setTimes(s.Start, s.End)
	return o
}
