package model

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// ModelCall is one request to a model, and all the spans that record it.
type ModelCall struct { //nolint:revive // Call is a tool call.
	// Spans are in order of precedence: each count is billed by the first that records it.
	Spans      []*Node
	Start, End pcommon.Timestamp
	// Requests are the tool calls that the model asked for, in the order of its response.
	Requests []*ToolRequest
	// Unanswered is set if only a finish reason shows a request, and no tool span follows.
	Unanswered bool
	// UsageMissing is set if the call succeeded, or failed after its output had begun, and no span has any of its counts.
	UsageMissing bool
	ResponseID   string

	traits facts.Trait
	detail usage.Detail
	// counts has the input and output of the record that bills, as emitted. tokens has them with all that they leave out.
	counts, tokens [2]int64
	// biller and dissenter are two of its spans whose counts differ in a way that no convention explains.
	biller, dissenter *Node
	// next is the first model call of the same loop after this one ended.
	next *ModelCall
	// followedByTool is set if a tool of its loop started after it, and before the next model call.
	followedByTool bool
	// merged is set once the call has become part of another.
	merged bool
}

// ToolRequest is a model call's request for a tool call.
type ToolRequest struct {
	facts.ToolRequest
	By *ModelCall
	// Span is the model span that lists the request, and Ordinal its place in the list.
	Span    *Node
	Ordinal int

	call *Call
	// answer is the last word on the request from outside any tool span, and decision the last by an approver or a policy.
	answer, decision facts.Answer
	failed           bool
}

// Loop returns the loop of the span that bills.
func (m *ModelCall) Loop() *Loop { return m.Spans[0].Loop }

// Disagreement returns the span that bills, and one that has other counts. Both are nil if the spans agree.
func (m *ModelCall) Disagreement() (biller, other *Node) { return m.biller, m.dissenter }

// IsConfirmed reports whether another span, which raises no doubt, records the same request.
func (n *Node) IsConfirmed() bool {
	return n.ModelCall != nil && slices.ContainsFunc(n.ModelCall.Spans, func(other *Node) bool { return other.Doubt == 0 && other.Usage.Any() })
}

func (m *ModelCall) is(t facts.Trait) bool { return m.traits&t != 0 }

// Is reports whether any of the call's spans has any of the traits.
func (m *ModelCall) Is(t facts.Trait) bool { return m.is(t) }

// hidesRequests reports whether the model may have asked for tools that Requests lacks.
func (m *ModelCall) hidesRequests() bool {
	return m.is(facts.RequestsCut) || m.is(facts.AsksForTools) && len(m.Requests) == 0
}

func (m *ModelCall) add(n *Node) {
	if len(m.Spans) == 0 {
		m.Start = n.Start
	}
	m.Spans, n.ModelCall = append(m.Spans, n), m
	m.Start, m.End = min(m.Start, n.Start), max(m.End, n.End)
	m.traits |= n.Traits
	m.ResponseID = cmp.Or(m.ResponseID, n.ResponseID)
	for _, c := range usage.Totals {
		m.counts[c], m.tokens[c] = cmp.Or(m.counts[c], n.Usage[c]), cmp.Or(m.tokens[c], n.Tokens()[c])
	}
}

func (t *Trace) findModelCalls() {
	t.ModelCalls = t.mergeUnequal(t.mergeDuplicates(t.stackModelSpans()))
	for _, m := range t.ModelCalls {
		if !m.is(facts.Embedding) {
			m.Loop().modelCalls = append(m.Loop().modelCalls, m)
		}
	}
	for _, m := range t.ModelCalls {
		m.next = t.firstAfter(m)
		for _, n := range m.Spans {
			m.list(n, n.Requests)
		}
	}
	t.readSteps()
	for _, m := range t.ModelCalls {
		m.dropRepeatedRequests()
	}
}

// stackModelSpans joins each model span to the one beneath it.
func (t *Trace) stackModelSpans() []*ModelCall {
	var calls []*ModelCall
	var beneath map[*Node][]*ModelCall
	for _, n := range slices.Backward(t.Nodes) {
		if n.Role != facts.Model {
			continue
		}
		inner := t.mergeDuplicates(beneath[n])
		// Attempts that failed before the one that worked are not what the outer span reports.
		if worked := slices.DeleteFunc(slices.Clone(inner), failedForFree); len(worked) > 0 {
			inner = worked
		} else {
			inner = inner[max(0, len(inner)-1):]
		}
		switch {
		case len(inner) > 1:
			// It covers several requests, as a span around a whole tool loop does.
			n.Role = facts.Step
			inner = inner[:2]
		case len(inner) == 1 && !t.provedApart(n, inner[0]):
			inner[0].add(n)
		default:
			m := &ModelCall{}
			m.add(n)
			calls, inner = append(calls, m), []*ModelCall{m}
		}
		if outer := n.outer; outer != nil && outer.Role == facts.Model && outer.Is(facts.Embedding) == n.Is(facts.Embedding) {
			if beneath == nil {
				beneath = map[*Node][]*ModelCall{}
			}
			beneath[outer] = append(beneath[outer], inner...)
		}
	}
	return calls
}

func failedForFree(m *ModelCall) bool { return m.is(facts.Failed) && m.counts == [2]int64{} }

// provedApart reports whether a model call is beneath a model span only because a context leaked.
func (t *Trace) provedApart(outer *Node, inner *ModelCall) bool {
	differ := outer.Usage[usage.Output] != 0 && inner.counts[usage.Output] != 0 &&
		[2]int64{outer.Usage[usage.Input], outer.Usage[usage.Output]} != inner.counts
	return differ && (idsDiffer(outer.ResponseID, inner.ResponseID) || !outer.Unfinished() && t.After(inner.Start, outer.End))
}

func idsDiffer(a, b string) bool { return a != "" && b != "" && a != b }

func (t *Trace) firstAfter(m *ModelCall) *ModelCall {
	calls := m.Loop().modelCalls
	i := sort.Search(len(calls), func(i int) bool { return calls[i].Start > m.Start && !t.After(m.End, calls[i].Start) })
	if i == len(calls) {
		return nil
	}
	return calls[i]
}

// latest returns the loop's last model call that started by the time, or nil.
func (l *Loop) latest(at pcommon.Timestamp) *ModelCall {
	i := sort.Search(len(l.modelCalls), func(i int) bool { return l.modelCalls[i].Start > at })
	if i == 0 {
		return nil
	}
	return l.modelCalls[i-1]
}

// readSteps gives model calls what the spans around them say: their requests, a pause, or a parser.
func (t *Trace) readSteps() {
	for _, n := range t.Nodes {
		if n.Is(facts.Paused) || n.awaitsApproval() {
			loop := n.Loop
			if n.Role == facts.Agent {
				loop = n.innerLoop()
			}
			if m := loop.latest(n.End); m != nil {
				m.traits |= facts.Paused | n.Traits&facts.AsksForTools
			}
		}
		if n.Is(facts.ParsesOutput) {
			if m := n.Loop.latest(n.Start); m != nil {
				m.traits |= facts.ForcedTool
			}
		}
		if n.Span.Role == facts.Step && len(n.Requests) > 0 {
			if m := n.Loop.latest(n.End); m != nil && n.describes(m) {
				m.list(m.Spans[0], n.Requests)
			}
		}
	}
}

// describes reports whether the step is the parent or a sibling of a span of the model call.
func (n *Node) describes(m *ModelCall) bool {
	return slices.ContainsFunc(m.Spans, func(span *Node) bool { return span.Up == n || span.Up == n.Up })
}

func (m *ModelCall) list(span *Node, requests []facts.ToolRequest) {
	for i, request := range requests {
		m.Requests = append(m.Requests, &ToolRequest{ToolRequest: request, By: m, Span: span, Ordinal: i})
	}
}

// dropRepeatedRequests keeps one of each request that several spans list.
func (m *ModelCall) dropRepeatedRequests() {
	if len(m.Requests) < 2 {
		return
	}
	// A request is the nth with its name in its list. Lists can differ in all else.
	type place struct {
		name string
		nth  int
	}
	byPlace, byID := map[place]*ToolRequest{}, map[[2]string]*ToolRequest{}
	var seen map[string]int
	m.Requests = slices.DeleteFunc(m.Requests, func(r *ToolRequest) bool {
		if r.Ordinal == 0 {
			seen = map[string]int{}
		}
		seen[r.Name]++
		at := place{r.Name, seen[r.Name]}
		if same := byID[[2]string{r.ID, r.Name}]; same != nil && r.ID != "" && (r.Span != same.Span || r.Ordinal <= same.Ordinal) {
			return true
		}
		// Two spans of one response may each give a request an id of their own.
		if same := byPlace[at]; same != nil && (!idsDiffer(same.ID, r.ID) || r.Span != same.Span && r.Arguments == same.Arguments) {
			if same.ID == "" || strings.HasSuffix(same.ID, r.ID) && r.ID != "" {
				same.ID = r.ID
			}
			same.Values = cmp.Or(same.Values, r.Values)
			return true
		}
		byPlace[at], byID[[2]string{r.ID, r.Name}] = r, r
		return false
	})
	for i, r := range m.Requests {
		r.Ordinal = i
	}
}

// HoldsTools reports whether a tool ran beneath one of the call's spans.
func (m *ModelCall) HoldsTools() bool {
	for _, n := range m.Spans {
		for child := n.firstChild; child != nil; child = child.nextSibling {
			if child.Role == facts.Tool {
				return true
			}
		}
	}
	return false
}
