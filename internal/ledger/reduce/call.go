package reduce

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
)

// Call is one tool call, with its last outcome.
type Call struct {
	Origin
	CallID, Name, MCPServer string
	Outcome                 facts.Outcome
	Failed                  bool
	Attempts                int
	DecidedBy               facts.Decider
	Arguments               facts.Arguments
	// RanAfterDenial is set if it was denied, and then returned a result.
	RanAfterDenial bool
	// RequestedBy is the span that lists the request.
	RequestedBy pcommon.SpanID
	// AnswerTraceID is the trace that shows the outcome, if that is not the request's.
	AnswerTraceID pcommon.TraceID
	// Position orders the calls that have one time.
	Position int
	// OnlyDoubt marks an entry that is no call, and only carries a doubt.
	OnlyDoubt bool

	values facts.Values
	// requested is set if its own trace asked for it, open while its spans or its outcome may yet come,
	// and paused if it is known to await approval.
	requested, open, paused bool
	// returned is set if it gave a result that reads as no refusal.
	returned bool
	// resumed marks a span before any model call of its trace. resultIDs are those of the results that follow it.
	resumed   bool
	resultIDs []string
	// isResult marks an entry that only says what a later model call was told of a call, and isDecision one that says what was decided.
	isResult, isDecision bool
	// ignored marks a call that is listed only if it was denied or ran: one to ignore_tools, or one that no agent was there to run.
	ignored bool
	// judgedID is the last id that isRandom was asked about, since that is slow.
	judgedID  string
	wasRandom bool
	into      *Call
}

// spanSources stands for all spans. The model has joined those of one trace, whatever their instrumentation.
var spanSources = []uint32{0}

func (t *Trace) callOfEvent(e *event) *Call {
	c := &Call{
		Origin: t.eventOrigin(e), CallID: e.CallID, Name: e.Name, MCPServer: e.MCPServer, DecidedBy: e.DecidedBy,
		Outcome: cmp.Or(e.Outcome, facts.Executed), values: e.Values, open: e.Outcome == facts.Unresolved, isDecision: e.Is(facts.Decision),
	}
	if c.Outcome == facts.Executed {
		c.Attempts, c.Failed = 1, e.Is(facts.Failed)
	}
	return c
}

func (t *Trace) addCalls(seen *Seen) {
	results := t.results()
	var calls []*Call
	for i, c := range slices.Concat(t.Calls, t.Ignored) {
		call := t.call(c)
		call.ignored = i >= len(t.Calls)
		if c.ID == "" && c.Request == nil {
			for _, result := range results[:min(len(results), maxResults)] {
				call.resultIDs = append(call.resultIDs, result.CallID)
			}
		}
		calls = append(calls, call)
	}
	for i, call := range slices.Concat(calls, t.unrebuiltCalls(), results, t.unlisted()) {
		call.Position = i
		seen.Sightings = append(seen.Sightings, call)
	}
}

const maxResults = 32

func (t *Trace) call(c *model.Call) *Call {
	subject := c.Subject()
	call := &Call{
		Origin: t.Origin(subject), CallID: c.ID, Name: c.Name, MCPServer: c.MCPServer,
		Outcome: c.Outcome, Failed: c.Failed, Attempts: len(c.Attempts),
		DecidedBy: c.DecidedBy, Arguments: c.Arguments, RanAfterDenial: c.RanAfterDenial,
		values: c.Values(), returned: c.Returned,
		open:   c.LacksSpan() || c.Outcome == facts.Unresolved,
		paused: c.Paused || len(c.Executions) > 0 && c.Outcome == facts.Unresolved,
	}
	call.sources = spanSources
	call.Doubts = doubt.OutcomeUncertain.If(c.Uncertain || isToldOfOddly(c) || c.EndsUnheard()) | doubt.JoinUncertain.If(subject.Ambiguous) | doubt.Sampled.If(subject.Sampling != 0)
	asker := subject.Follows()
	if r := c.Request; r != nil {
		asker, call.RequestedBy = r.By, r.Span.ID
		call.ID = idOf(t.Origin(r.Span).ID+int64(r.Ordinal), "call")
		call.setTimes(asker.Start, max(asker.End, c.End))
		call.requested = !asker.Spans[0].Is(facts.Replay)
	} else {
		call.ID = idOf(call.ID, "call")
		call.setTimes(call.Time, c.End)
		call.resumed = len(t.ModelCalls) == 0 || t.ModelCalls[0].Start >= call.Time
		// With content capture off, only the finish reason shows that the trace asked for it.
		call.requested = asker != nil && asker.Is(facts.AsksForTools) && !asker.Is(facts.Replay)
	}
	if asker != nil {
		who := asker.Biller().Attribution()
		call.Provider, call.Model = who.Provider, who.Model
	}
	return call
}

// isToldOfOddly reports whether a tool's span shows no result, and the next model call is given one that reads like a refusal or an error.
func isToldOfOddly(c *model.Call) bool {
	if next := c.Reader(); next != nil && c.IsSilent() {
		for _, n := range next.Spans {
			if slices.ContainsFunc(n.Results, func(r facts.Result) bool { return r.ID == c.ID && r.Outcome != facts.Executed }) {
				return true
			}
		}
	}
	return false
}

// results returns what the trace's spans were told, or saw decided, of calls that may have begun in another.
func (t *Trace) results() (results []*Call) {
	var seen map[string]bool
	add := func(n *model.Node, answer facts.Answer) *Call {
		if seen == nil {
			seen = map[string]bool{"": true}
			for _, c := range t.Calls {
				seen[c.ID] = seen[c.ID] || c.Request != nil && !c.LacksSpan()
			}
		}
		result := &Call{Origin: t.Origin(n), CallID: answer.ID, Outcome: answer.Outcome, DecidedBy: answer.DecidedBy, isResult: true}
		result.ID, result.sources = idOf(result.ID, "result "+answer.ID), spanSources
		if answer.IsDecision {
			result.Name, result.isDecision = answer.Name, true
		}
		result.setTimes(cmp.Or(n.End, n.Start), 0) // By then, any span of the call has begun.
		if !seen[answer.ID] || answer.IsDecision && answer.ID == "" && len(t.Calls) == 0 {
			seen[answer.ID], results = true, append(results, result)
		}
		return result
	}
	for _, n := range t.Nodes {
		for _, answer := range n.Answers {
			if answer.Outcome == facts.Rejected || answer.Outcome == facts.Cancelled {
				add(n, answer)
			}
		}
	}
	for _, m := range t.ModelCalls {
		// A gateway that saw only part of the loop may have read the results of more model calls.
		if !m.MayShowUnlistedCalls() {
			continue
		}
		for _, n := range m.Spans {
			for _, result := range n.Results {
				// A resumed agent may well be given the result of a call that an earlier trace lists.
				if !m.Opens() || !m.Loop().IsAgentic() {
					add(n, facts.Answer{ID: result.ID, Outcome: result.Outcome}).Doubts = doubt.CallsUnread
				} else {
					add(n, facts.Answer{ID: result.ID, Outcome: result.Outcome})
				}
			}
		}
	}
	return results
}

// unlisted returns a doubt for each sign of a call that the trace does not list.
func (t *Trace) unlisted() (doubts []*Call) {
	add := func(n *model.Node) *Call {
		c := &Call{Origin: t.Origin(n), OnlyDoubt: true}
		c.ID, c.Doubts, c.sources = idOf(c.ID, "unlisted"), doubt.CallsUnread, spanSources
		doubts = append(doubts, c)
		return c
	}
	for _, m := range t.ModelCalls {
		if until, unlisted := m.AsksForUnlistedCalls(); unlisted {
			// A log event of the trace or the conversation may list the call, and so may another trace that has its id.
			for _, id := range unlistedIDs(m) {
				c := add(m.Spans[0])
				c.ID, c.CallID, c.open = idOf(c.ID, id), id, true
				c.setTimes(m.Start, until)
			}
		}
	}
	for _, n := range t.Unread {
		if t.HasGenAI && (!n.Is(facts.LooksLikeModel) || n.Is(facts.AsksForTools|facts.FaintlyModel) && len(t.Calls) == 0) {
			add(n)
		}
	}
	return doubts
}

// unlistedIDs has one empty id if the requests have none.
func unlistedIDs(m *model.ModelCall) (ids []string) {
	for _, r := range m.Requests {
		if !r.Optional && !r.Ignored && !slices.Contains(ids, r.ID) && len(ids) < maxResults {
			ids = append(ids, r.ID)
		}
	}
	if len(ids) == 0 {
		return []string{""}
	}
	return ids
}

// mayGoOn reports whether another trace or log event, at any distance, may say more of the call.
func (c *Call) mayGoOn() bool {
	return c.open || !c.requested || c.Outcome == facts.Rejected || c.Failed && c.conversation != 0
}

// AppendKeys appends the keys of the call.
func (c *Call) AppendKeys(keys []Key) []Key {
	if c.OnlyDoubt && !c.open {
		return keys
	}
	if c.onlyInLogs {
		keys = append(keys, c.resendKey())
	}
	if c.conversation != 0 {
		keys = append(keys, c.nearKey(byToolName, uint64(c.conversation)))
	}
	if !c.TraceID.IsEmpty() {
		key := c.nearKey(byTrace, 1, string(c.Key[:]))
		if key.Reach = Local; c.OnlyDoubt || c.isResult {
			key.Side = 2
		}
		keys = append(keys, key)
	}
	if c.CallID != "" {
		key := c.nearKey(byCallID, 0, c.CallID)
		if c.isResult || c.OnlyDoubt {
			key.Side = 2
		}
		keys = append(keys, key)
	}
	if !c.mayGoOn() || c.OnlyDoubt {
		return keys
	}
	keys = c.appendFarKeys(keys, c.CallID)
	for _, id := range c.resultIDs {
		keys = c.appendFarKeys(keys, id)
	}
	if c.paused || c.resumed {
		keys = c.appendToolKeys(keys)
	}
	return keys
}

// appendToolKeys finds the other half of a pause where one half has no id.
func (c *Call) appendToolKeys(keys []Key) []Key {
	first := len(keys)
	if c.conversation != 0 {
		keys = append(keys, farKey(byToolName, MaxCrowd, true, uint64(c.conversation)))
	}
	keys = append(keys, farKey(byToolName, MaxCrowd, false, 0, c.Service, model.BareToolName(c.Name)))
	for i := first; i < len(keys) && (c.CallID != "" || !c.paused && len(c.resultIDs) > 0); i++ {
		keys[i].Side = 1
	}
	return keys
}

func (c *Call) appendFarKeys(keys []Key, id string) []Key {
	switch {
	case id == "":
		return keys
	case c.isRandom(id):
		return append(keys, farKey(byCallID, MaxCrowd, true, 0, id))
	case c.conversation != 0:
		keys = append(keys, farKey(byCallID, MaxCrowd, true, uint64(c.conversation), id))
	}
	// A call that no one waits for, and that answers none, would only crowd the key.
	if c.open || c.isResult || c.isDecision || !c.requested && (c.resumed || !c.onlyInLogs) || c.Outcome == facts.Rejected {
		keys = append(keys, farKey(byCallID, MaxCrowd, false, 0, id, c.Service))
	}
	if !c.TraceID.IsEmpty() {
		keys = append(keys, farKey(byCallID, MaxCrowd, true, 1, id, string(c.Key[:])))
	}
	return keys
}

func (c *Call) mayJoin(sighting Sighting, by evidence) bool {
	other, isCall := sighting.(*Call)
	switch {
	// A sub-agent may have a conversation of its own on its spans, and its parent's in its logs.
	case !isCall || differ(c.conversation, other.conversation) && (!c.sharesTrace(&other.Origin) || by != byCallID) || c.gap(&other.Origin) > answerWindow:
		return false
	case by == byResend:
		return c.isResendOf(&other.Origin) && c.CallID == other.CallID && c.Outcome == other.Outcome && c.Failed == other.Failed
	case (c.OnlyDoubt || other.OnlyDoubt) && by == byCallID:
		return c.OnlyDoubt != other.OnlyDoubt && c.CallID == other.CallID && (c.isRandom(c.CallID) || isPossible(c, other))
	case c.OnlyDoubt || other.OnlyDoubt:
		return c.OnlyDoubt != other.OnlyDoubt && c.overlaps(&other.Origin) && (c.onlyInLogs || other.onlyInLogs || c.isDecision || other.isDecision)
	case c.isResult && other.isResult:
		return false
	case by == byCallID:
		return c.hasID(other.CallID) || other.hasID(c.CallID)
	}
	return (c.CallID == "" || other.CallID == "") && sameTool(c, other)
}

func (c *Call) hasID(id string) bool {
	return id != "" && (c.CallID == id || slices.Contains(c.resultIDs, id))
}

func sameTool(a, b *Call) bool {
	return a.Name == "" || b.Name == "" || model.SameTool(a.Name, b.Name)
}

func (c *Call) root() *Call {
	for c.into != nil {
		c = c.into
	}
	return c
}

func (c *Call) isRandom(id string) bool {
	if id != c.judgedID {
		c.judgedID, c.wasRandom = id, isRandom(id, "")
	}
	return c.wasRandom
}
