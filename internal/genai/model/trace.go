// Package model rebuilds what happened in a trace from the facts of its spans:
// the tree, the model calls, each tool call's lifecycle, and who bills what.
//
// It works on the trace as it was emitted. Every walk is iterative and
// survives cycles, and no result depends on the order of the input.
package model

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// DefaultTolerance is the default of end_time_tolerance.
const DefaultTolerance = 100 * time.Millisecond

// Options are the settings that change how a trace is read.
type Options struct {
	// Tolerance is the clock noise between spans.
	Tolerance time.Duration
	// NeedsNoSpan reports whether a model span's calls to the named tool never get a span. It may be nil.
	NeedsNoSpan func(requester *Node, tool string) bool
}

// Node is one span in its place in the trace.
type Node struct {
	*facts.Span
	// Role is never Chain or UsageOnly: the tree has resolved those.
	Role facts.Role
	// Index is the span's position in the input, or -1 if this pass adds it.
	Index int
	// Released is set on a span that has left, and so cannot change.
	Released bool

	// Now is the span as it will leave, and NewLinks the links that it gains. Repairs set them.
	Now      facts.Shape
	NewLinks []facts.Link

	// Up is the parent as emitted, and Agent the nearest agent above.
	Up, Agent *Node
	// Depth counts ancestors, and AgentDepth those that are agents.
	Depth, AgentDepth int
	// Orphan is set if a local ancestor never came.
	Orphan bool
	// Ambiguous is set if another span with its id ran at the same time, and may or may not be the same one.
	Ambiguous bool
	// Loop is the conversation that the span takes part in.
	Loop *Loop

	ModelCall *ModelCall
	// Call is the call that a tool span belongs to, or that an added span stands for.
	Call      *Call
	Execution *Execution

	// From is the span that a span added in this pass derives from.
	From *Node
	// Winner is the span that stands for one which is superseded.
	Winner *Node
	// BillsFor is set on a late span that bills what a released one failed to.
	BillsFor *Node

	// Bill is what the span bills, and Subtree what the spans beneath it bill.
	Bill, Subtree usage.Tokens
	// Rollup is set on a span that is no model call or tool, yet has usage.
	Rollup *Rollup

	// The node and its descendants are Trace.Nodes[order : last+1].
	order, last             int
	firstChild, nextSibling *Node
	// outer is the nearest agent, model call or tool above.
	outer *Node
	inner *Loop
}

// IsGenAI reports whether the span has any part in GenAI work.
func (n *Node) IsGenAI() bool { return n.Role != facts.Other }

// IsOperation reports whether the span is an agent, a model call or a tool.
func (n *Node) IsOperation() bool {
	return n.Role == facts.Agent || n.Role == facts.Model || n.Role == facts.Tool
}

// LacksAgent reports whether the span has no agent because an ancestor never came.
func (n *Node) LacksAgent() bool {
	return n.Orphan && n.Agent == nil && n.Role != facts.Agent && (n.Loop.Owner == nil || n.Loop.Owner.Role != facts.Agent)
}

// AccountsForUsage reports whether the span has counts, or is a sign of why some are missing.
func (n *Node) AccountsForUsage() bool {
	return n.HasUsage() || n.BadCount != "" || n.IsOperation() && n.LacksAgent() || n.ModelCall != nil && n.ModelCall.UsageMissing
}

// LinksTo reports whether the span, as it will leave, links to the other.
func (n *Node) LinksTo(other *Node) bool {
	to := func(link facts.Link) bool { return link.To == other.ID }
	return slices.ContainsFunc(n.Links, to) || slices.ContainsFunc(n.NewLinks, to)
}

// Moved reports whether a repair moved the span out of its agent.
func (n *Node) Moved() bool {
	toAgent := func(link facts.Link) bool { return link.Kind == facts.ToAgent }
	return slices.ContainsFunc(n.NewLinks, toAgent) || slices.ContainsFunc(n.Links, toAgent)
}

// EmittedLinkTo reports whether the span's own instrumentation linked it to the other.
func (n *Node) EmittedLinkTo(other *Node) bool {
	return slices.Contains(n.Links, facts.Link{To: other.ID, Kind: facts.Emitted})
}

// Attribution says who spent the tokens that a span bills, as far as is known.
type Attribution struct{ Provider, Model, Agent, ResponseID string }

// Attribution gathers what the span, and the others that record its request, say.
func (n *Node) Attribution() Attribution {
	n = cmp.Or(n.BillsFor, n)
	s := Attribution{Provider: n.Provider, Model: n.Model, ResponseID: n.ResponseID}
	if n.Role == facts.Agent || n.Role == facts.Model && n.Agent == nil {
		s.Agent = n.Name
	} else if n.Agent != nil {
		s.Agent = n.Agent.Name
	}
	if n.Is(facts.InheritsModel) && n.Agent != nil {
		s.Model = cmp.Or(s.Model, n.Agent.Model)
	}
	if m := n.ModelCall; m != nil {
		s.ResponseID = m.ResponseID
		for _, other := range m.Spans[:min(len(m.Spans), maxCandidates)] {
			s.Provider, s.Model = cmp.Or(s.Provider, other.Provider), cmp.Or(s.Model, other.Model)
		}
	}
	return s
}

// Position returns the node's index in Trace.Nodes.
func (n *Node) Position() int { return n.order }

func (n *Node) contains(other *Node) bool { return n.order <= other.order && other.order <= n.last }

// Opens reports whether the model call may be the first of its loop.
func (m *ModelCall) Opens() bool {
	calls := m.Loop().modelCalls
	return len(calls) > 0 && (calls[0] == m || m.Loop().Owner == nil)
}

// MayShowUnlistedCalls reports whether the tool results in the call's input may be all that shows their calls:
// it opens its loop, or the model call before it lists no request and no tool ran since.
func (m *ModelCall) MayShowUnlistedCalls() bool {
	if m.Opens() {
		return true
	}
	before := m.Loop().latest(m.Start - 1)
	return before != nil && len(before.Requests) == 0 && !before.followedByTool
}

// Loop is a series of model calls and the tools that they request.
type Loop struct {
	// Owner is an agent, a tool or a root. It is nil if it never came.
	Owner *Node
	// agentic is false for a single-shot client, from which no call is expected.
	agentic    bool
	modelCalls []*ModelCall
}

// Trace is a trace as it was emitted.
type Trace struct {
	ID pcommon.TraceID
	Completeness
	// Nodes has the real spans: parents before children, siblings by start.
	Nodes []*Node
	// Added has the spans that repairs added, in this pass or an earlier one.
	Added []*Node
	// Superseded has the spans that share their id with another, which is judged in their place. They bill nothing.
	Superseded []*Node
	// Copies has the input positions of redelivered spans, and of earlier snapshots of a span.
	Copies []int
	// Overflows counts the overflow spans of an earlier pass, which each pass makes anew.
	Overflows int
	// ModelCalls are in order of start, and Calls in order of request.
	ModelCalls []*ModelCall
	Calls      []*Call
	// Ignored has the calls to one of ignore_tools that have no span and were not rejected. They are not in Calls.
	Ignored []*Call
	// Unread has the spans that look like a model call or a tool which nothing else records.
	Unread []*Node
	// HasGenAI is false for a trace that is none of our business.
	HasGenAI bool

	options   Options
	tolerance pcommon.Timestamp
	byID      map[pcommon.SpanID]*Node
	// namesakes has, in order of start, the spans that share an id and are not copies of each other.
	namesakes             map[pcommon.SpanID][]*Node
	hasRoot, missesParent bool
	accounts              []account
	// excess has what released spans billed beyond their due, by class of token. netted is set if that does not add up to nothing.
	excess map[*Node]usage.Tokens
	netted bool
}

// Builder reads traces, and reuses their memory: each is valid until the next is built.
type Builder struct {
	nodes    []Node
	accounts []account
	byID     map[pcommon.SpanID]*Node
}

// maxReusedSpans keeps one large trace from slowing down, or weighing on, all that follow.
const maxReusedSpans = 256

// Build reads a trace. The first released spans have already left.
func (b *Builder) Build(id pcommon.TraceID, spans []facts.Span, released int, known Completeness, options Options) *Trace {
	if len(spans) > maxReusedSpans {
		b = new(Builder)
	}
	if clear(b.byID); b.byID == nil {
		b.byID = make(map[pcommon.SpanID]*Node, len(spans))
	}
	b.nodes, b.accounts = zeroed(b.nodes, len(spans)), zeroed(b.accounts, len(spans))

	t := &Trace{ID: id, Completeness: known, HasGenAI: known.Compacted != nil, options: options, tolerance: pcommon.Timestamp(options.Tolerance), byID: b.byID}
	t.growTree(t.admit(b.nodes, spans, released))
	t.resolveRoles()
	t.resolvePauses()
	t.findLoops()
	t.findModelCalls()
	t.findCalls()
	t.findUnread()
	t.accounts = b.accounts[:len(t.Nodes)]
	t.bill(t.accounts)
	return t
}

func zeroed[T any](items []T, n int) []T {
	clear(items)
	return slices.Grow(items[:0], n)[:n]
}

// Find returns the span with the id, or nil.
func (t *Trace) Find(id pcommon.SpanID) *Node { return t.byID[id] }

// All yields Nodes, Superseded and Added.
func (t *Trace) All(yield func(*Node) bool) {
	for _, list := range [...][]*Node{t.Nodes, t.Superseded, t.Added} {
		for _, n := range list {
			if !yield(n) {
				return
			}
		}
	}
}

// Runs returns, for each of Nodes, the top-level agent whose run it is part of, or nil.
func (t *Trace) Runs() []*Node {
	runs := make([]*Node, len(t.Nodes))
	for i, n := range t.Nodes {
		if n.Agent != nil {
			runs[i] = runs[n.Agent.order]
		} else if n.Role == facts.Agent {
			runs[i] = n
		}
	}
	// Under optimistic closure an agent's work sits beside it.
	for i, n := range t.Nodes {
		if n.Up != nil && runs[n.Up.order] != nil {
			runs[i] = runs[n.Up.order]
		} else if owner := n.Loop.Owner; runs[i] == nil && owner != nil {
			runs[i] = runs[owner.order]
		}
	}
	return runs
}

// Add puts a span that a repair made into the trace.
func (t *Trace) Add(span *facts.Span, from *Node) *Node {
	span.Traits |= facts.Synthetic
	span.Scope, span.Resource, span.Service = from.Scope, from.Resource, from.Service
	operation, subject := "execute_tool", span.Name
	if span.Role == facts.Model {
		operation, subject = "chat", span.Model
	}
	span.Label = strings.TrimSpace(operation + " " + subject)
	n := &Node{Span: span, Role: span.Role, Index: -1, Now: span.Shape, From: from}
	t.Added = append(t.Added, n)
	t.byID[span.ID] = n
	return n
}

// Remove takes added spans out of the trace.
func (t *Trace) Remove(added []*Node) {
	if len(added) == 0 {
		return
	}
	gone := make(map[*Node]bool, len(added))
	for _, n := range added {
		gone[n] = true
		delete(t.byID, n.ID)
	}
	t.Added = slices.DeleteFunc(t.Added, func(n *Node) bool { return gone[n] })
}

// After reports whether a is later than b by more than clock noise.
func (t *Trace) After(a, b pcommon.Timestamp) bool { return a > b && a-b > t.tolerance }

// Awaits reports whether a root, a parent, a requested call or the end of a span has yet to come.
func (t *Trace) Awaits() bool {
	return !t.hasRoot || t.missesParent || t.Compacted != nil && t.Compacted.awaits || slices.ContainsFunc(t.Nodes, (*Node).isOpen) ||
		slices.ContainsFunc(t.Calls, (*Call).LacksSpan) ||
		slices.ContainsFunc(t.ModelCalls, func(m *ModelCall) bool { return m.Unanswered })
}

func (n *Node) isOpen() bool { return n.End == 0 && n.IsGenAI() }

// maxCandidates bounds each search for a span's counterpart among its
// neighbours in time, which keeps the work linear in a trace of any width.
const maxCandidates = 64
