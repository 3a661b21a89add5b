package reduce

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
)

// callJoiner has calls, results and decisions in order of time, and what links them.
type callJoiner struct {
	all     []*Call
	links   []link[*Call]
	crowded map[int][]Key
	// neighbours has the calls that each is linked with, and farKeys the Far keys of the sightings that it is made of.
	neighbours map[*Call][]*Call
	farKeys    map[*Call][]heldKey
}

// heldKey is a key, and one of its holders.
type heldKey struct {
	*sharedKey
	holder keyed
}

func (j *callJoiner) join(known Crowds) []*Call {
	var shared []sharedKey
	shared, j.crowded = findSharedKeys(j.all, known)
	// A reused id has many holders, and few of them are answers. So those far apart are not paired, and each answer searches them.
	j.links = findLinks(j.all, shared, nearWindow)
	j.joinSources()
	j.findNeighbours(shared)
	for _, c := range j.all {
		switch {
		case c.into != nil || c.OnlyDoubt:
		case c.isResult:
			j.joinResult(c)
		case !c.requested:
			j.joinAnswer(c)
		}
	}
	j.doubtCrowded()
	j.explainUnlisted()
	calls := slices.DeleteFunc(j.all, func(c *Call) bool { return !c.isListed() })
	for _, c := range calls {
		c.finish()
	}
	slices.SortFunc(calls, CompareCalls)
	return calls
}

// CompareCalls orders calls by request.
func CompareCalls(a, b *Call) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), bytes.Compare(a.TraceID[:], b.TraceID[:]), cmp.Compare(a.Position, b.Position), cmp.Compare(a.ID, b.ID))
}

func (c *Call) isListed() bool {
	switch {
	case c.into != nil:
		return false
	case c.isResult:
		return c.isDecision && c.Name != "" || c.Doubts&doubt.CallsUnread != 0
	}
	return !c.ignored || c.Outcome == facts.Rejected || c.Attempts > 0
}

func (c *Call) finish() {
	if c.isResult && !c.isDecision {
		c.OnlyDoubt, c.Doubts = true, doubt.CallsUnread
	}
	if rest, named := strings.CutPrefix(c.Name, "mcp__"); named && strings.Contains(rest, "__") {
		c.MCPServer, c.Name, _ = strings.Cut(rest, "__")
	}
	if c.Outcome != facts.Executed {
		c.Arguments = 0
	}
}

// joinSources joins a log event with a span, or with another event, of the same call.
func (j *callJoiner) joinSources() {
	unlike := func(l link[*Call]) bool {
		return l.earlier.Failed != l.later.Failed || l.earlier.Outcome != l.later.Outcome
	}
	slices.SortFunc(j.links, func(a, b link[*Call]) int {
		return cmp.Or(
			compareFirst(a.by == byResend, b.by == byResend),
			compareFirst(a.by == byCallID, b.by == byCallID),
			cmp.Compare(a.earlier.gap(&a.later.Origin)/clockNoise, b.earlier.gap(&b.later.Origin)/clockNoise),
			// Parallel calls with no id end at about one time, but may differ in how.
			compareFirst(!unlike(a), !unlike(b)),
			cmp.Compare(a.earlier.distance(&a.later.Origin), b.earlier.distance(&b.later.Origin)),
			compareOrigins(&a.earlier.Origin, &b.earlier.Origin),
			compareOrigins(&a.later.Origin, &b.later.Origin),
		)
	})
	for _, l := range j.links {
		if a, b := l.earlier.root(), l.later.root(); a != b && (l.by == byResend || areOneCall(a, b)) {
			a.absorb(b)
		}
	}
}

func areOneCall(a, b *Call) bool {
	if a.isResult || b.isResult || a.OnlyDoubt || b.OnlyDoubt || a.sharesSource(&b.Origin) || differ(a.CallID, b.CallID) {
		return false
	}
	related := a.sharesConversation(&b.Origin) || a.sharesTrace(&b.Origin)
	if a.CallID == "" || b.CallID == "" {
		return related && sameTool(a, b) && a.overlaps(&b.Origin)
	}
	// A span and a log event may each have a name of their own for the tool, such as an older one.
	return (related || isRandom(a.CallID, a.Name)) && a.gap(&b.Origin) <= nearWindow && (sameTool(a, b) || a.overlaps(&b.Origin))
}

// certainty orders the outcomes that two sources give. A span may show a denial only as a failure.
var certainty = []facts.Outcome{facts.Unresolved, facts.Unknown, facts.Expired, facts.Executed, facts.Cancelled, facts.Rejected}

// absorb takes in another source's record of the same call.
func (c *Call) absorb(other *Call) {
	first, second := *c, *other
	if first.onlyInLogs && !second.onlyInLogs {
		first, second = second, first
	}
	origin := c.Origin
	origin.absorb(&other.Origin)
	*c = first
	c.Origin, other.into = origin, c
	if slices.Index(certainty, second.Outcome) > slices.Index(certainty, first.Outcome) {
		c.Outcome = second.Outcome
	}
	c.Failed, c.Attempts = first.Failed || second.Failed, max(first.Attempts, second.Attempts)
	c.returned = first.returned || second.returned
	c.CallID, c.Name = cmp.Or(first.CallID, second.CallID), cmp.Or(first.Name, second.Name)
	if first.MCPServer == "" && second.MCPServer != "" {
		c.MCPServer, c.Name = second.MCPServer, second.Name
	}
	c.DecidedBy, c.values = cmp.Or(first.DecidedBy, second.DecidedBy), cmp.Or(first.values, second.values)
	c.requested, c.open = first.requested || second.requested, first.open && second.open
	c.ignored, c.isDecision = first.ignored && second.ignored, first.isDecision && second.isDecision
	switch {
	case c.Outcome == facts.Rejected && c.returned:
		c.Outcome, c.RanAfterDenial = facts.Executed, true
	case c.Outcome == facts.Rejected:
		c.Failed, c.Attempts = false, 0
		c.Doubts &^= doubt.OutcomeUncertain
	case c.Failed:
		c.Doubts &^= doubt.OutcomeUncertain
	}
}

func (j *callJoiner) findNeighbours(shared []sharedKey) {
	j.neighbours, j.farKeys = map[*Call][]*Call{}, map[*Call][]heldKey{}
	for _, l := range j.links {
		if a, b := l.earlier.root(), l.later.root(); a != b {
			j.neighbours[a] = append(j.neighbours[a], b)
			j.neighbours[b] = append(j.neighbours[b], a)
		}
	}
	for i, key := range shared {
		if key.Reach != Far {
			continue
		}
		for _, holder := range key.holders {
			c := j.all[holder.position].root()
			j.farKeys[c] = append(j.farKeys[c], heldKey{&shared[i], holder})
		}
	}
}

// earlier returns the calls before this one that it is linked with and that fit, in order of time.
func (j *callJoiner) earlier(c *Call, fits func(*Call) bool) (found []*Call) {
	suits := func(other *Call) bool {
		return other != c && !other.isResult && !other.OnlyDoubt && other.Time <= c.Time && c.Time <= other.Time+answerWindow &&
			!differ(other.conversation, c.conversation) && fits(other) && sameTool(c, other)
	}
	for _, other := range j.neighbours[c] {
		if suits(other.root()) {
			found = append(found, other.root())
		}
	}
	for _, key := range j.farKeys[c] {
		own := j.all[key.holder.position]
		for _, holder := range key.holders {
			other := j.all[holder.position]
			if key.holder.canLink(holder) && suits(other.root()) && mayJoin(own, other, key.Key) {
				found = append(found, other.root())
			}
		}
	}
	slices.SortFunc(found, CompareCalls)
	return slices.Compact(found)
}

// isProved reports whether more than chance has given a later sighting the id of a call.
func isProved(call, later *Call, id string) bool {
	if call.sharesConversation(&later.Origin) || call.sharesTrace(&later.Origin) || isRandom(id, call.Name) {
		return true
	}
	waits := call.Outcome == facts.Unresolved
	return waits && call.Service == later.Service && !call.Dimensions.Differ(later.Dimensions) && (later.resumed || later.isResult || later.onlyInLogs)
}

// isPossible reports whether the two may be one call all the same.
func isPossible(call, later *Call) bool {
	return call.Service == later.Service && !call.Dimensions.Differ(later.Dimensions)
}

// joinAnswer joins a call that its own trace did not ask for with the one that awaits it.
func (j *callJoiner) joinAnswer(c *Call) {
	awaits := func(other *Call) bool {
		if other.sharesTrace(&c.Origin) && !c.onlyInLogs && !other.onlyInLogs || other.AnswerTraceID == c.TraceID && !c.TraceID.IsEmpty() {
			return false
		}
		retried := other.Failed && other.sharesConversation(&c.Origin) && !c.onlyInLogs
		overruled := other.Outcome == facts.Rejected && c.Outcome == facts.Executed && !c.onlyInLogs
		return other.open || retried || overruled
	}
	byID := j.earlier(c, func(other *Call) bool { return awaits(other) && c.hasID(other.CallID) })
	found := slices.DeleteFunc(slices.Clone(byID), func(other *Call) bool { return !isProved(other, c, other.CallID) })
	if len(found) == 0 && c.resumed {
		found = j.earlier(c, func(other *Call) bool {
			unnamed := c.CallID == "" && len(c.resultIDs) == 0 || other.CallID == ""
			return other.paused && other.open && awaits(other) && unnamed && (other.sharesConversation(&c.Origin) || isPossible(other, c))
		})
	}
	waiting := choose(c, found)
	if waiting == nil {
		for _, other := range byID {
			if isPossible(other, c) && (other.open || c.resumed) {
				other.Doubts |= doubt.JoinUncertain
				c.Doubts |= doubt.JoinUncertain
			}
		}
		return
	}
	waiting.ranAs(c)
	c.into = waiting
}

// choose takes the latest of the calls that an answer fits best, and doubts them all if several fit as well.
func choose(answer *Call, found []*Call) *Call {
	for _, better := range [...]func(*Call) bool{
		func(c *Call) bool { return c.open },
		func(c *Call) bool { return c.sharesTrace(&answer.Origin) },
		func(c *Call) bool { return c.sharesConversation(&answer.Origin) },
		func(c *Call) bool { return c.Service == answer.Service && c.Dimensions == answer.Dimensions },
		func(c *Call) bool { return facts.Compare(c.values, answer.values) == facts.Same },
	} {
		if slices.ContainsFunc(found, better) {
			found = slices.DeleteFunc(found, func(c *Call) bool { return !better(c) })
		}
	}
	if len(found) == 0 {
		return nil
	}
	for _, c := range found {
		c.Doubts |= doubt.JoinUncertain.If(len(found) > 1)
	}
	return found[len(found)-1]
}

// ranAs takes in the spans, or the log event, with which a call went on.
func (c *Call) ranAs(run *Call) {
	wasDenied := c.Outcome == facts.Rejected
	if wasDenied && !run.returned {
		// It may have run only to give the denial as its result.
		c.Doubts |= doubt.OutcomeUncertain.If(!run.Failed)
		c.noteAnswer(run)
		return
	}
	c.answer(run)
	c.CallID, c.MCPServer = cmp.Or(c.CallID, run.CallID), cmp.Or(c.MCPServer, run.MCPServer)
	c.Attempts, c.Failed, c.returned = c.Attempts+run.Attempts, run.Failed, run.returned
	c.RanAfterDenial = c.RanAfterDenial || run.RanAfterDenial || wasDenied
	c.Arguments = max(c.Arguments, facts.Compare(c.values, run.values))
	c.Doubts |= run.Doubts
}

func (c *Call) answer(from *Call) {
	c.Outcome, c.open = from.Outcome, from.Outcome == facts.Unresolved
	c.DecidedBy = cmp.Or(from.DecidedBy, c.DecidedBy)
	c.noteAnswer(from)
}

func (c *Call) noteAnswer(from *Call) {
	c.end = max(c.end, from.end)
	c.conversation = cmp.Or(c.conversation, from.conversation)
	if from.TraceID != c.TraceID {
		c.AnswerTraceID = from.TraceID
	}
}

// joinResult gives a waiting call the outcome that its result shows.
func (j *callJoiner) joinResult(result *Call) {
	hasID := func(c *Call) bool { return c.hasID(result.CallID) }
	ran := j.earlier(result, func(c *Call) bool {
		return hasID(c) && !c.open && (c.AnswerTraceID == result.TraceID || c.sharesTrace(&result.Origin))
	})
	if len(ran) > 0 {
		c := ran[len(ran)-1]
		// A tool that asks for approval itself runs again, only to return the denial.
		if c.paused && c.AnswerTraceID == result.TraceID && result.Outcome == facts.Rejected && result.Time <= c.end+resultWindow {
			c.Outcome, c.Failed, c.Attempts = facts.Rejected, false, 0
			c.Doubts &^= doubt.OutcomeUncertain
		}
		result.into = c
		return
	}
	c := choose(result, j.earlier(result, func(c *Call) bool {
		// A result in the trace that made the request was given before it, unless it follows the whole model call.
		answers := c.Outcome == facts.Unresolved || result.Outcome == facts.Rejected && !c.sharesTrace(&result.Origin)
		return hasID(c) && c.open && c.end < result.Time && answers && isProved(c, result, result.CallID)
	}))
	if c == nil {
		if listed := j.earlier(result, func(c *Call) bool { return hasID(c) && (isPossible(c, result) || isProved(c, result, result.CallID)) }); len(listed) > 0 {
			result.into = listed[0]
		}
		return
	}
	c.answer(result)
	result.into = c
	// Some frameworks carry out a denial by cancelling the call that waited for it.
	if c.paused && result.Outcome == facts.Cancelled {
		c.Outcome = facts.Rejected
	}
	// An application may word its denial as it likes, so a result with no span does not prove a run.
	c.Doubts |= doubt.OutcomeUncertain.If(c.Outcome == facts.Executed && !c.ignored)
}

// doubtCrowded marks the calls whose other half may be among too many to search.
func (j *callJoiner) doubtCrowded() {
	for i, keys := range j.crowded {
		c := j.all[i]
		// One with an id leaves the doubt to those that have none.
		if keys = slices.DeleteFunc(keys, func(key Key) bool { return key.Reach == Far && key.Side != 0 }); len(keys) == 0 {
			continue
		}
		awaits := (c.open || c.resumed) && (c.conversation == 0 || slices.ContainsFunc(keys, func(key Key) bool { return key.Proves }))
		mayHaveSpan := c.onlyInLogs && slices.ContainsFunc(keys, func(key Key) bool { return key.Reach == Near })
		if c.into == nil && (awaits || mayHaveSpan) {
			c.Doubts |= doubt.JoinUncertain
		}
	}
}

// explainUnlisted drops the doubt about a model call whose calls a log event or a decision lists.
func (j *callJoiner) explainUnlisted() {
	for _, l := range j.links {
		if l.earlier.OnlyDoubt {
			l.earlier.into = l.earlier
		} else if l.later.OnlyDoubt {
			l.later.into = l.later
		}
	}
}
