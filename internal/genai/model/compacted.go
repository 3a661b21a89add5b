package model

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Compacted stands in for the older spans of a long history, so that late spans need not be judged beside them all.
// It lists each way in which other spans could bear on those, or those on others. Where one
// applies, the whole history is read. So it changes what judging costs, and never the result.
type Compacted struct {
	// end is when the last of the spans ended.
	end  pcommon.Timestamp
	keys keySet
	// historyLost is what held when the spans were compacted. unbalanced is set if one billed in another's place.
	historyLost, unbalanced bool
	awaits                  bool
	// hasFaintSigns is set if a span is unread that would not be beside a model call.
	hasFaintSigns bool
	// LacksAgent is set if a GenAI span does.
	LacksAgent bool
	// BlamesAbsence is set if the spans would be judged otherwise in a trace that is Partial.
	BlamesAbsence bool
}

type keyKind uint8

const (
	// isSpan is the id of a compacted span, and isWanted one that they or their ancestors refer to.
	isSpan keyKind = iota
	isWanted
	isResponse
	isCallID
	// isBilled is the counts of a model call, and mayRepeat those of one that may only repeat another.
	isBilled
	mayRepeat
	// provesHabit and assumesHabit are said of the habit of a model call.
	provesHabit
	assumesHabit
	// isOpenTool names a tool whose request a later span could still take.
	isOpenTool
	// isSpanless is the id or the tool of a request with no span.
	isSpanless
	// These three are said of a loop, by its owner.
	hasModelCalls
	isAgentic
	asksInVain
	// isAnswered, plus an outcome, is the id of a request with that answer.
	isAnswered
	// isNoted, plus a Note, is said of a run.
	isNoted = isAnswered + keyKind(facts.Unknown) + 1
)

// Note is something that the caller has found in the compacted spans of a run.
type Note uint8

// Has reports whether the note was made on the run, which may be nil.
func (s *Compacted) Has(note Note, run *Node) bool { return s.keys.has(noteKey(note, run)) }

func noteKey(note Note, run *Node) key { return idKey(isNoted+keyKind(note), idOf(run)) }

func idOf(n *Node) (id pcommon.SpanID) {
	if n != nil {
		id = n.ID
	}
	return id
}

// Bytes returns the memory that it takes.
func (s *Compacted) Bytes() int { return 256 + s.keys.bytes() }

// Note notes something of a run, which may be nil.
func (c *Cut) Note(note Note, run *Node) { c.keys = append(c.keys, noteKey(note, run)) }

// Compact returns what stands in for the spans that the cut compacts, and for those that were compacted before.
func (c *Cut) Compact() *Compacted {
	s := &Compacted{historyLost: c.HistoryLost}
	if c.Compacted != nil {
		*s = *c.Compacted
	}
	for n := range c.All {
		c.noteSpan(s, n)
	}
	for _, m := range c.ModelCalls {
		if c.Compacts(m.Spans[0]) {
			c.noteModelCall(m)
			s.awaits = s.awaits || m.Unanswered
		}
	}
	for _, call := range c.Calls {
		if c.Compacts(call.Subject()) {
			c.noteCall(call)
			s.awaits, s.BlamesAbsence = s.awaits || call.LacksSpan(), s.BlamesAbsence || call.LacksSpan()
		}
	}
	s.hasFaintSigns = s.hasFaintSigns || slices.ContainsFunc(c.Unread, (*Node).isFaint)
	s.keys = s.keys.with(c.keys)
	return s
}

func (c *Cut) noteText(kind keyKind, texts ...string) {
	for _, text := range texts {
		if text != "" {
			c.keys = append(c.keys, textKey(kind, text))
		}
	}
}

func (c *Cut) noteLoop(kind keyKind, loop *Loop) {
	if loop.Owner == nil || !c.Compacts(loop.Owner) {
		c.keys = append(c.keys, idKey(kind, idOf(loop.Owner)))
	}
}

func (c *Cut) noteSpan(s *Compacted, n *Node) {
	inTree := n.Loop != nil
	if inTree && c.extents[n.order].from < c.at && (n.Up == nil || !c.Compacts(n.Up)) {
		c.keys = append(c.keys, idKey(isWanted, n.Parent))
	}
	if !c.Compacts(n) {
		return
	}
	c.keys = append(c.keys, idKey(isSpan, n.ID))
	if _, unbalanced := c.excess[n]; unbalanced {
		s.unbalanced = true
	}
	if !inTree {
		return
	}
	s.end = max(s.end, n.Start, n.End)
	s.awaits = s.awaits || n.Orphan || n.isOpen()
	s.LacksAgent = s.LacksAgent || n.IsGenAI() && n.LacksAgent()
	if n.Role == facts.Tool || n.Role == facts.Step {
		c.noteLoop(isAgentic, n.Loop)
	}
	for _, link := range n.Links {
		if link.Kind == facts.Emitted {
			c.keys = append(c.keys, idKey(isWanted, link.To))
		}
	}
}

func (c *Cut) noteModelCall(m *ModelCall) {
	c.noteLoop(hasModelCalls, m.Loop())
	c.keys = append(c.keys, countsKey(isBilled, m))
	if m.MayRepeat() {
		c.keys = append(c.keys, countsKey(mayRepeat, m))
	}
	for _, total := range usage.Totals {
		if h, proved, assumed := habitOf(m.Spans[0], total); proved {
			c.keys = append(c.keys, habitKey(provesHabit, h))
		} else if assumed {
			c.keys = append(c.keys, habitKey(assumesHabit, h))
		}
	}
	if m.asksInVain() {
		c.noteLoop(asksInVain, m.Loop())
	}
	for _, n := range m.Spans {
		c.noteText(isResponse, n.ResponseID)
	}
	for _, r := range m.Requests {
		c.noteText(isCallID, r.ID)
		c.noteText(isAnswered+keyKind(r.answer.Outcome), r.ID)
		if r.call == nil || len(r.call.Executions) == 0 {
			c.noteText(isOpenTool, r.Name)
			c.noteText(isSpanless, r.ID, r.Name)
		} else if r.call.latest.leavesOpen() || !r.call.Executions[0].provesToAnswer(r) {
			c.noteText(isOpenTool, r.Name)
		}
	}
}

func (c *Cut) noteCall(call *Call) {
	for _, e := range call.Executions {
		if id := e.id(); call.Request == nil || id != call.Request.ID {
			c.noteText(isCallID, id)
		}
	}
}

// asksInVain reports whether the model call asks for tools in a loop from which, so far, no call is expected.
func (m *ModelCall) asksInVain() bool {
	return !m.Loop().agentic && (len(m.Requests) > 0 || m.is(facts.AsksForTools))
}

// NeedsCompacted reports whether the trace might be judged otherwise if it had its compacted spans.
func (t *Trace) NeedsCompacted() bool {
	s := t.Compacted
	if t.HistoryLost != s.historyLost || t.Partial && !t.HistoryLost && s.BlamesAbsence || t.netted && s.unbalanced {
		return true
	}
	if s.hasFaintSigns || slices.ContainsFunc(t.Unread, (*Node).isFaint) {
		return true
	}
	for n := range t.All {
		if !n.Released && (n.Unfinished() || !t.After(n.Start, s.end) || s.keys.has(idKey(isSpan, n.ID)) || s.keys.has(idKey(isWanted, n.ID))) {
			return true
		}
	}
	return slices.ContainsFunc(t.Nodes, s.touchesSpan) || slices.ContainsFunc(t.ModelCalls, s.touchesModelCall) || slices.ContainsFunc(t.Calls, s.touchesCall)
}

func (s *Compacted) hasText(kind keyKind, text string) bool {
	return text != "" && s.keys.has(textKey(kind, text))
}

func (s *Compacted) hasLoop(kind keyKind, loop *Loop) bool {
	return s.keys.has(idKey(kind, idOf(loop.Owner)))
}

func (s *Compacted) touchesSpan(n *Node) bool {
	if n.reachesFar() || n.Up == nil && !n.Parent.IsEmpty() && s.keys.has(idKey(isSpan, n.Parent)) {
		return true
	}
	for _, link := range n.Links {
		if link.Kind == facts.Emitted && n.Role == facts.Tool && s.keys.has(idKey(isSpan, link.To)) {
			return true
		}
	}
	for _, a := range n.Answers {
		if a.IsDecision && (a.ID == "" || s.hasText(isCallID, a.ID)) || s.hasText(isCallID, a.ID) && !s.hasText(isAnswered+keyKind(a.Outcome), a.ID) {
			return true
		}
		// Each prompt repeats the answers of all earlier turns.
		if s.hasText(isSpanless, cmp.Or(a.ID, a.Name)) && !s.hasText(isAnswered+keyKind(a.Outcome), a.ID) {
			return true
		}
	}
	if n.Released {
		return false
	}
	if (n.Role == facts.Tool || n.Role == facts.Step) && s.hasLoop(asksInVain, n.Loop) {
		return true
	}
	if calls := n.Loop.modelCalls; n.Role == facts.Model || n.looksBack() {
		return s.hasLoop(hasModelCalls, n.Loop) && (len(calls) == 0 || calls[0].Start >= n.Start)
	}
	return false
}

func (s *Compacted) touchesModelCall(m *ModelCall) bool {
	if s.keys.has(countsKey(mayRepeat, m)) || m.MayRepeat() && s.keys.has(countsKey(isBilled, m)) {
		return true
	}
	for _, total := range usage.Totals {
		h, proved, assumed := habitOf(m.Spans[0], total)
		if proved && s.keys.has(habitKey(assumesHabit, h)) || assumed && s.keys.has(habitKey(provesHabit, h)) {
			return true
		}
	}
	return s.hasText(isResponse, m.ResponseID) || m.asksInVain() && s.hasLoop(isAgentic, m.Loop())
}

func (s *Compacted) touchesCall(c *Call) bool {
	return s.hasText(isCallID, c.ID) || slices.ContainsFunc(c.Executions, func(e *Execution) bool {
		return e.id() != c.ID && s.hasText(isCallID, e.id()) || !e.plainlyAnswers(c.Request) && s.hasText(isOpenTool, e.name)
	})
}

// plainlyAnswers reports whether no older request could fit the execution better.
func (e *Execution) plainlyAnswers(r *ToolRequest) bool {
	if r == nil || e.name != r.Name || e.Head().Loop != r.By.Loop() {
		return false
	}
	return e.id() != "" && e.id() == r.ID || e.id() == "" && (e.arguments == 0 || e.arguments == r.Arguments)
}

// provesToAnswer reports whether no later execution could fit the request better.
func (e *Execution) provesToAnswer(r *ToolRequest) bool {
	return e.plainlyAnswers(r) && (e.id() != "" || e.arguments != 0)
}

// looksBack reports whether the span's reading depends on the model call before it in its loop.
func (n *Node) looksBack() bool {
	return n.Role == facts.Tool || n.Role == facts.Agent && n.Agent != nil || n.Is(facts.Paused|facts.ParsesOutput) ||
		n.Span.Role == facts.Step && len(n.Requests) > 0
}

// reachesFar reports whether the span's reading depends on spans at any distance, with no id to find them by.
func (n *Node) reachesFar() bool {
	return n.Is(facts.Replay|facts.RunningTotal|facts.MayAwaitApproval) || n.Span.Role == facts.UsageOnly && n.Model == "" ||
		slices.ContainsFunc(n.Answers, func(a facts.Answer) bool { return a.OutputTool })
}
