package check

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// tally adds up traces by name.
type tally map[string]*Group

// group returns the named group, having counted the trace, numbered from 1, in it.
func (t tally) group(name string, trace int) *Group {
	g := t[name]
	if g == nil {
		g = &Group{Name: name}
		t[name] = g
	}
	if g.lastTrace < trace {
		g.lastTrace, g.Traces = trace, g.Traces+1
	}
	return g
}

func (t tally) add(trace judged, number int, nameOf func(*facts.Span) string) {
	of := func(span *facts.Span) *Group {
		g := t.group(nameOf(span), number)
		if trace.isPriced && g.Costs == nil {
			g.Costs = &Costs{}
		}
		return g
	}
	for i := range trace.spans {
		span := &trace.spans[i]
		g := of(span)
		g.Spans++
		g.PlainInputTokens += span.Arrived.Usage[usage.Input]
		g.PlainOutputTokens += span.Arrived.Usage[usage.Output]
	}
	if !trace.HasGenAI {
		return
	}
	for _, i := range trace.Copies {
		of(&trace.spans[i]).Spans--
	}
	for _, n := range trace.Nodes {
		g := of(n.Span)
		g.InputTokens += n.Bill[usage.Input]
		g.OutputTokens += n.Bill[usage.Output]
		g.CacheReadTokens += n.Bill[usage.CacheRead]
		g.CacheWriteTokens += n.Bill[usage.CacheWrite]
		g.ReasoningTokens += n.Bill[usage.Reasoning]
	}
	for _, q := range trace.quotes {
		of(q.node.Span).addQuote(q)
	}
	for _, m := range trace.ModelCalls {
		if m.UsageMissing {
			of(m.Spans[0].Span).UsageMissing++
		}
	}
	for _, c := range trace.Calls {
		of(c.Subject().Span).Calls++
	}
	for _, f := range trace.Findings {
		if f.Rule == rules.UsageUncertain {
			of(f.Node.Span).UsageUncertain++
		} else if f.Rule == rules.UsageMissing && f.Node.ModelCall == nil {
			of(f.Node.Span).UsageMissing++
		}
		switch g := of(f.Node.Span); {
		case f.Repaired:
		case f.Rule.Level == rules.Error:
			g.Errors++
		default:
			g.Warnings++
		}
	}
}

// sorted puts the groups that spent most first.
func (t tally) sorted() []*Group {
	return slices.SortedFunc(maps.Values(t), func(a, b *Group) int {
		return cmp.Or(cmp.Compare(b.InputTokens+b.OutputTokens, a.InputTokens+a.OutputTokens), cmp.Compare(a.Name, b.Name), slices.Compare(a.Values, b.Values))
	})
}
