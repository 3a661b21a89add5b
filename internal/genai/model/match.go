package model

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// evidence is what an execution and a request must have in common to match.
type evidence uint8

const (
	byID evidence = 1 << iota
	byName
	byArguments
)

// pass is one round of matching. An execution takes a request of the latest
// model call that fits and started before it.
type pass struct {
	evidence evidence
	// anywhere lets the two be in different loops, as when a context was lost or a run resumed.
	anywhere bool
}

// passes go from the strongest evidence to the weakest, so that a guess never takes what proof could.
var passes = [...]pass{
	{evidence: byID | byName},
	{evidence: byID | byName, anywhere: true},
	{evidence: byID},
	{evidence: byName | byArguments},
	{evidence: byName},
	{evidence: byID, anywhere: true},
	{evidence: byName | byArguments, anywhere: true},
	{evidence: byName, anywhere: true},
	{},
}

type matchKey struct {
	loop      *Loop
	id, name  string
	arguments uint32
}

// key reports false if the evidence that the pass needs is not visible.
func (p pass) key(loop *Loop, id, name string, arguments uint32) (key matchKey, visible bool) {
	if !p.anywhere {
		key.loop = loop
	}
	if p.evidence&byID != 0 {
		key.id = id
	}
	if p.evidence&byName != 0 {
		key.name = name
	}
	if p.evidence&byArguments != 0 {
		key.arguments = arguments
	}
	return key, (p.evidence&byID == 0 || id != "") && (p.evidence&byName == 0 || name != "") &&
		(p.evidence&byArguments == 0 || arguments != 0)
}

// candidates are the requests so far that share a key.
type candidates struct {
	// all is in order of request. open is a stack with the latest model call's first request on top.
	all, open []*ToolRequest
}

// matchRequests gives executions their requests, and returns those that got none.
func (t *Trace) matchRequests(executions []*Execution) []*Execution {
	if !slices.ContainsFunc(t.ModelCalls, func(m *ModelCall) bool { return len(m.Requests) > 0 }) {
		return executions
	}
	for _, p := range passes {
		if len(executions) == 0 {
			break
		}
		byKey := make(map[matchKey]*candidates, len(executions))
		pending := t.ModelCalls
		executions = slices.DeleteFunc(executions, func(e *Execution) bool {
			head := e.Head()
			key, visible := p.key(head.Loop, e.id(), e.name, e.arguments)
			if !visible {
				return false
			}
			for ; len(pending) > 0 && pending[0].precedes(head); pending = pending[1:] {
				p.offer(pending[0], byKey)
			}
			return byKey[key] != nil && t.take(e, p, byKey[key])
		})
	}
	return executions
}

// precedes allows for clocks that tick in whole milliseconds.
func (m *ModelCall) precedes(tool *Node) bool {
	return m.Start < tool.Start || m.Start == tool.Start && (m.End <= tool.Start || m.Spans[0].contains(tool))
}

func (p pass) offer(m *ModelCall, byKey map[matchKey]*candidates) {
	for _, r := range slices.Backward(m.Requests) {
		key, visible := p.key(m.Loop(), r.ID, r.Name, r.Arguments)
		if !visible {
			continue
		}
		c := byKey[key]
		if c == nil {
			c = &candidates{}
			byKey[key] = c
		}
		c.all, c.open = append(c.all, r), append(c.open, r)
	}
}

// take gives the execution one of the requests if any fits: first an open one
// of the latest model call, then one of its that is retried, then an older open one.
func (t *Trace) take(e *Execution, p pass, c *candidates) bool {
	for len(c.open) > 0 && c.open[len(c.open)-1].call != nil {
		c.open = c.open[:len(c.open)-1]
	}
	all, stack := c.all[max(0, len(c.all)-maxCandidates):], c.open[max(0, len(c.open)-maxCandidates):]
	if !p.anywhere {
		all, stack = inOwnBranch(e.Head(), all, stack)
	}
	latest := all[len(all)-1].By
	var open *ToolRequest
	for _, r := range slices.Backward(stack) {
		if r.call == nil && p.fits(e, r) {
			open = r
			break
		}
	}
	taken := open
	if open == nil || open.By != latest {
		for _, r := range slices.Backward(all) {
			if r.By == latest && r.call != nil && p.fits(e, r) && t.retries(e, p, r.call) {
				taken = r
				break
			}
		}
	}
	if taken == nil {
		return false
	}
	if taken.call == nil {
		taken.call = &Call{Request: taken}
	}
	alone := len(all) == 1 || all[len(all)-2].By != latest
	taken.call.certain = taken.call.certain || p.evidence&byID != 0 || p.evidence != 0 && alone && taken.By == latest
	taken.call.join(e)
	return true
}

// inOwnBranch keeps the requests that are nearest to the tool in the tree.
// Branches of a graph can run side by side in one loop, each with its own turns.
func inOwnBranch(tool *Node, all, open []*ToolRequest) (nearAll, nearOpen []*ToolRequest) {
	branch := tool.Up
	for range maxCandidates {
		if branch == nil || branch.contains(all[len(all)-1].Span) {
			break
		}
		elsewhere := func(r *ToolRequest) bool { return !branch.contains(r.Span) || tool.contains(r.Span) }
		if slices.ContainsFunc(all, func(r *ToolRequest) bool { return !elsewhere(r) }) {
			return slices.DeleteFunc(slices.Clone(all), elsewhere), slices.DeleteFunc(slices.Clone(open), elsewhere)
		}
		branch = branch.Up
	}
	return all, open
}

// fits rules out the pairs that the pass's key lets through.
func (p pass) fits(e *Execution, r *ToolRequest) bool {
	head := e.Head()
	if head.contains(r.Span) {
		return false
	}
	// The tool may be answering a later model call, whose requests are not visible.
	latest := head.Loop.latest(head.Start)
	if latest != nil && latest != r.By && latest.Start > r.By.Start && latest.precedes(head) && latest.hidesRequests() && r.call != nil {
		return false
	}
	// A span's id can be invented. That explains a difference only right after the request.
	if idsDiffer(e.id(), r.ID) && (p.anywhere || latest != r.By || r.By.is(facts.RequestsCut)) {
		return false
	}
	if p.evidence == 0 {
		return latest == r.By && (e.name == "" || head.Is(facts.Handoff) ||
			e.arguments != 0 && e.arguments == r.Arguments || alikeNames(e.name, r.Name))
	}
	return true
}

// retries reports whether the execution is a further attempt at a call that already has a span.
func (t *Trace) retries(e *Execution, p pass, call *Call) bool {
	if p.evidence&byID != 0 && !p.anywhere {
		return true
	}
	if p.evidence&byID == 0 && (e.id() != "" || p.anywhere || call.Request.By.is(facts.RequestsCut)) {
		return false
	}
	return t.follows(e, call.latest) || t.follows(call.latest, e)
}

// follows reports whether an execution began after another had failed or paused.
func (t *Trace) follows(later, earlier *Execution) bool {
	return earlier.leavesOpen() && earlier.Head().Start <= later.Head().Start && !t.After(earlier.Head().End, later.Head().Start)
}

// alikeNames reports whether a span's name is a spelling of the requested one.
func alikeNames(a, b string) bool {
	letters := func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}
	a, b = strings.Map(letters, a), strings.Map(letters, b)
	return a != "" && b != "" && (strings.HasSuffix(a, b) || strings.HasSuffix(b, a) || a == b+"tool")
}

// groupUnrequested makes calls of the executions that took no request.
// A repeat of id and name is a retry only if the earlier span failed.
func (t *Trace) groupUnrequested(executions []*Execution) (calls []*Call) {
	if len(executions) == 0 {
		return nil
	}
	type identity struct {
		loop *Loop
		// asked tells apart the turns of a model that uses one id for every call.
		asked    *ModelCall
		id, name string
	}
	asked := t.likelyRequesters(executions)
	latest := map[identity]*Call{}
	// A paused call resumes in a later run, so only its id and name are the same.
	paused := map[identity]*Call{}
	for i, e := range executions {
		same := identity{e.Head().Loop, asked[i], e.id(), e.name}
		anywhere := identity{id: same.id, name: same.name}
		call := cmp.Or(paused[anywhere], latest[same])
		if call == nil || same.id == "" || !call.latest.leavesOpen() {
			call = &Call{}
			calls = append(calls, call)
		}
		call.join(e)
		if latest[same], paused[anywhere] = call, nil; e.last.paused {
			paused[anywhere] = call
		}
	}
	return calls
}

// likelyRequesters returns, for each execution, the model call above it or else
// the last of its loop that stopped for tools. It is a guess, and is never reported.
func (t *Trace) likelyRequesters(executions []*Execution) []*ModelCall {
	requesters := make([]*ModelCall, len(executions))
	lastAsked := map[*Loop]*ModelCall{}
	pending := t.ModelCalls
	for i, e := range executions {
		head := e.Head()
		for ; len(pending) > 0 && pending[0].precedes(head); pending = pending[1:] {
			if pending[0].is(facts.AsksForTools) {
				lastAsked[pending[0].Loop()] = pending[0]
			}
		}
		if requesters[i] = lastAsked[head.Loop]; head.outer != nil && head.outer.ModelCall != nil {
			requesters[i] = head.outer.ModelCall
		}
	}
	return requesters
}
