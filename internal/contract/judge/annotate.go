package judge

import (
	"fmt"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// idle is the reason for which a span left without its agent, in a trace that was not cut short.
const idle = "idle"

func (w *writer) annotateRelease(n *model.Node, attributes pcommon.Map, this release) {
	if this.late && n.Index >= 0 && (n.Is(facts.Late) || !n.Is(facts.Synthetic)) {
		attributes.PutBool(attr.Late, true)
		w.result.Late++
	}
	number := this.number
	if n.Settings == this.settings {
		number = max(number, n.Part)
	}
	if number > 1 {
		attributes.PutInt(attr.Part, int64(number))
		attributes.PutStr(attr.Settings, fmt.Sprintf("%08x", this.settings))
	}
}

func (w *writer) annotateVerdict() {
	// covered is set on a node with the verdict on it or above it.
	covered := make([]bool, len(w.Nodes))
	marked := false
	for i, n := range w.Nodes {
		above := n.Up != nil && covered[n.Up.Position()]
		covered[i] = above || !n.Released && n.ShowsGenAI()
		if covered[i] && !above {
			w.span(n).Attributes().PutStr(attr.Verdict, string(w.Verdict))
			marked = true
		}
	}
	for n := range w.leaving {
		attributes := w.span(n).Attributes()
		if w.Verdict == Violated || !marked && n.IsGenAI() {
			attributes.PutStr(attr.Verdict, string(w.Verdict))
		}
		switch {
		case w.Incomplete != 0 && (n.IsGenAI() || n == w.host):
			w.annotateIncomplete(attributes)
		case n.IsGenAI() && n.LacksAgent():
			attributes.PutStr(attr.Incomplete, idle)
		}
	}
}

func (w *writer) annotateIncomplete(attributes pcommon.Map) {
	attributes.PutStr(attr.Incomplete, w.Incomplete.String())
	if w.HistoryLost {
		attributes.PutStr(attr.History, attr.HistoryLost)
	} else if !w.Partial {
		attributes.PutStr(attr.History, attr.HistoryWhole)
	}
}

func (w *writer) annotateUsage() {
	for _, n := range w.Nodes {
		if n.Released {
			continue
		}
		attributes := w.span(n).Attributes()
		if n.Role == facts.Agent {
			attributes.PutInt(attr.TotalInput, n.Subtree[usage.Input]+n.Bill[usage.Input])
			attributes.PutInt(attr.TotalOutput, n.Subtree[usage.Output]+n.Bill[usage.Output])
		}
		switch m := n.ModelCall; {
		case n.Bill.Any() || m != nil && n.Detail != "" && n == m.Biller():
			if holder := w.Holder(n); holder != nil && !holder.Released {
				attributes = w.span(holder).Attributes()
			}
			for c, count := range n.Bill {
				if count > 0 || usage.Unit(c) <= usage.Output {
					attributes.PutInt(attr.Billable[c], count)
				}
			}
			if m == nil || !slices.ContainsFunc(m.Spans, isReleased) {
				attr.PutDetail(attributes, w.Used(n).Detail)
			}
		case m != nil && m.UsageMissing && n == m.Spans[0] && !slices.ContainsFunc(m.Spans, isReleased):
			attributes.PutBool(attr.UsageMissing, true)
		default:
			continue
		}
		attribution := n.Attribution()
		putKnown(attributes, attr.UsageProvider, attribution.Provider)
		putKnown(attributes, attr.UsageModel, attribution.Model)
		putKnown(attributes, attr.UsageAgent, attribution.Agent)
		putKnown(attributes, attr.UsageResponseID, attribution.ResponseID)
	}
}

func isReleased(n *model.Node) bool { return n.Released }

func (w *writer) annotateFindings() {
	if len(w.Findings) == 0 {
		return
	}
	names := map[*model.Node][]string{}
	for i := range w.Findings {
		f := &w.Findings[i]
		carrier := f.Node
		if carrier.Released {
			if slices.Contains(carrier.Reported, f.Rule.Name) {
				continue
			}
			carrier = w.host
		}
		attributes := w.addEvent(carrier, attr.FindingEvent)
		attributes.EnsureCapacity(7)
		attributes.PutStr(attr.FindingRule, f.Rule.Name)
		attributes.PutStr(attr.FindingLevel, string(f.Rule.Level))
		attributes.PutStr(attr.FindingMessage, f.Message())
		attributes.PutBool(attr.FindingRepaired, f.Repaired)
		attributes.PutStr(attr.FindingExpected, f.Expected)
		attributes.PutStr(attr.FindingObserved, f.Observed)
		if carrier != f.Node {
			attributes.PutStr(attr.FindingSpanID, f.Node.ID.String())
		} else {
			names[carrier] = append(names[carrier], f.Rule.Name)
		}
		w.result.Findings = append(w.result.Findings, f.Rule)
	}
	for _, f := range w.Findings {
		if !slices.Contains(f.Node.Reported, f.Rule.Name) {
			f.Node.Reported = append(f.Node.Reported, f.Rule.Name)
		}
	}
	for n, list := range names {
		slices.Sort(list)
		values := w.span(n).Attributes().PutEmptySlice(attr.Findings)
		for _, name := range slices.Compact(list) {
			values.AppendEmpty().SetStr(name)
		}
	}
}

// addEvent adds an event at the span's end, and returns its attributes.
func (w *writer) addEvent(n *model.Node, name string) pcommon.Map {
	events := w.span(n).Events()
	if events.Len() == 0 || !isOurEvent(events.At(events.Len()-1)) {
		w.withEvents = append(w.withEvents, n)
	}
	event := events.AppendEmpty()
	event.SetName(name)
	event.SetTimestamp(max(n.Now.Start, n.Now.End))
	return event.Attributes()
}
