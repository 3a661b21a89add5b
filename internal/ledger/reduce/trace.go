package reduce

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// trace is one tenant's trace, rebuilt from all its records.
type trace struct {
	*model.Trace
	spans []facts.Span
	// sources has, for each of spans, the record that gives its dimensions.
	sources []*record.Record
	byID    map[pcommon.SpanID]int
	// bareCalls has the call records of spans whose facts are in no record.
	bareCalls []*record.Record
	// inherited and conversations are by position in Nodes. inherited is nil if no span has any.
	inherited     [][]facts.Attribute
	conversations []uint32
	// found is reused for each request.
	found Request
	// agreed is what origin last found to need no change.
	agreed struct {
		dimensions string
		inherited  []facts.Attribute
	}
}

// maxReusedSpans keeps one large trace from slowing down all that follow.
const maxReusedSpans = 256

func (t *trace) read(records []*record.Record) (err error) {
	if clear(t.byID); t.byID == nil || len(t.spans) > maxReusedSpans {
		*t = trace{byID: map[pcommon.SpanID]int{}}
	}
	t.spans, t.sources, t.bareCalls = t.spans[:0], t.sources[:0], nil
	var continued []facts.Span
	for _, row := range records {
		if row.Event != record.FactsEvent {
			continue
		}
		before := len(t.spans)
		if t.spans, err = decode(t.spans, row); err != nil {
			return err
		}
		added := slices.DeleteFunc(t.spans[before:], func(s facts.Span) bool {
			if s.Is(facts.Continues) {
				continued = append(continued, s)
			}
			return s.Is(facts.Continues)
		})
		t.spans = t.spans[:before+len(added)]
		for i := before; i < len(t.spans); i++ {
			t.admit(i, row)
		}
	}
	t.complete(continued)
	withFacts := len(t.spans)
	for _, row := range records {
		switch i, known := t.byID[row.SpanID]; {
		case row.Event == record.FactsEvent:
		case row.Event != record.UsageEvent && row.Event != record.CallEvent:
			if events, _ := decode(nil, row); known && len(t.spans[i].Requests) == 0 && t.spans[i].Role == facts.Model {
				t.spans[i].Requests, t.spans[i].Traits = events[0].Requests, t.spans[i].Traits|facts.AsksForTools
			}
		case known && i < withFacts:
			t.sources[i] = row
		case withFacts > 0 && field(row, attr.Synthetic).Bool():
		case row.Event == record.CallEvent:
			t.bareCalls = append(t.bareCalls, row)
		default:
			t.spans = append(t.spans, bareUsage(row, len(t.spans)))
			t.admit(len(t.spans)-1, row)
		}
	}
	return nil
}

func (t *trace) admit(i int, source *record.Record) {
	s := &t.spans[i]
	// The ledger has no digest of a span's content, and of two spans with one id, only other counts would matter.
	s.Content = cmp.Or(s.Content, uint32(s.Usage[usage.Input]<<12^s.Usage[usage.Output])<<1|1)
	if _, known := t.byID[s.ID]; !known {
		t.byID[s.ID] = i
	}
	t.sources = append(t.sources, source)
}

// complete gives spans the requests and answers that their first entry had no room for.
func (t *trace) complete(continued []facts.Span) {
	slices.SortFunc(continued, func(a, b facts.Span) int {
		return cmp.Or(slices.Compare(a.ID[:], b.ID[:]), cmp.Compare(a.Part, b.Part))
	})
	for _, more := range slices.CompactFunc(continued, func(a, b facts.Span) bool { return a.ID == b.ID && a.Part == b.Part }) {
		if i, known := t.byID[more.ID]; known {
			s := &t.spans[i]
			s.Requests, s.Answers = append(s.Requests, more.Requests...), append(s.Answers, more.Answers...)
		}
	}
}

// inherit passes attributes and conversations down the whole tree, which no one gateway may have seen.
func (t *trace) inherit() {
	t.inherited, t.conversations, t.agreed.inherited = nil, t.conversations[:0], nil
	var only uint32
	several, inherits := false, false
	for _, n := range t.Nodes {
		conversation := n.Conversation
		if conversation == 0 && n.Up != nil {
			conversation = t.conversations[n.Up.Position()]
		}
		t.conversations = append(t.conversations, conversation)
		only, several, inherits = cmp.Or(only, conversation), several || differ(only, conversation), inherits || len(n.Inherited) > 0
	}
	for i := range t.conversations {
		if !several {
			t.conversations[i] = only
		}
	}
	if inherits {
		t.inherited = t.Inherited()
	}
}

// origin says whose a span's work is.
func (t *trace) origin(n *model.Node) Origin {
	o := originOf(t.sources[n.Index])
	o.conversation, o.Agent = t.conversations[n.Position()], n.Attribution().Agent
	if o.setTimes(n.Start, n.End); t.inherited == nil {
		return o
	}
	inherited := t.inherited[n.Position()]
	if o.Dimensions == t.agreed.dimensions && slices.Equal(inherited, t.agreed.inherited) {
		return o
	}
	var pairs map[string]string
	for _, a := range inherited {
		// Nearly always, the record has the value already. What client metadata says stands.
		if path := gjson.Escape(a.Key); gjson.Get(o.Dimensions, path).Str != a.Value && !gjson.Get(o.Tenant, path).Exists() {
			if pairs == nil {
				pairs = record.Pairs(o.Dimensions)
			}
			pairs[a.Key] = a.Value
		}
	}
	if pairs != nil {
		o.Dimensions = record.Object(pairs)
	} else {
		t.agreed.dimensions, t.agreed.inherited = o.Dimensions, inherited
	}
	return o
}
