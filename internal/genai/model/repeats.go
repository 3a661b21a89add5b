package model

import (
	"cmp"
	"slices"
	"sort"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// mergeRepeats joins the executions that record one run of a tool without being nested:
// those of two instrumentations, and those that a durable workflow replays. They are in order of start.
func (t *Trace) mergeRepeats(executions []*Execution) []*Execution {
	if slices.ContainsFunc(executions, func(e *Execution) bool { return e.Head().Scope != executions[0].Head().Scope }) {
		for i, e := range executions {
			for later := executions[i+1 : min(len(executions), i+1+maxCandidates)]; !e.merged; {
				other := t.closestRepeat(e, later)
				if other == nil {
					break
				}
				e.absorb(other)
			}
		}
	}
	t.mergeReplays(executions)
	executions = slices.DeleteFunc(executions, func(e *Execution) bool { return e.merged })
	slices.SortFunc(executions, compareExecutions)
	return executions
}

// closestRepeat returns another instrumentation's record of the execution, or nil.
func (t *Trace) closestRepeat(e *Execution, later []*Execution) (best *Execution) {
	head := e.Head()
	fitness := func(a, b *Execution) int {
		return cmp.Or(
			firstIf(e.id() != "" && a.id() == e.id(), e.id() != "" && b.id() == e.id()),
			firstIf(e.arguments != 0 && a.arguments == e.arguments, e.arguments != 0 && b.arguments == e.arguments),
			firstIf(a.last.Failed == e.last.Failed, b.last.Failed == e.last.Failed),
			cmp.Compare(distance(&head.Shape, &a.Head().Shape), distance(&head.Shape, &b.Head().Shape)),
		)
	}
	for _, other := range later {
		if other.Head().Start > head.End {
			break
		}
		same := e.id() != "" && e.id() == other.id() || SameTool(e.name, other.name) && !idsDiffer(e.id(), other.id())
		if same && !other.merged && len(other.Runs) == 1 && len(e.Runs) == 1 && t.coincide(&head.Shape, &other.Head().Shape) &&
			!head.contains(other.Head()) && !e.sharesScope(other) && (best == nil || fitness(other, best) < 0) {
			best = other
		}
	}
	return best
}

// coincide reports whether two spans overlap, and one lies within the other but for clock noise.
func (t *Trace) coincide(a, b *facts.Shape) bool {
	within := func(inner, outer *facts.Shape) bool {
		return !t.After(outer.Start, inner.Start) && !t.After(inner.End, outer.End)
	}
	overlap := max(a.Start, b.Start) < min(a.End, b.End) || a.Start == b.Start || a.End == b.End
	return overlap && (within(a, b) || within(b, a))
}

func distance(a, b *facts.Shape) uint64 {
	return uint64(max(a.Start, b.Start) - min(a.Start, b.Start) + max(a.End, b.End) - min(a.End, b.End))
}

func (e *Execution) sharesScope(other *Execution) bool {
	spans := e.Runs[0].Spans
	return slices.ContainsFunc(spans[:min(len(spans), maxCandidates)], func(n *Node) bool { return n.Scope == other.Head().Scope })
}

// absorb takes in another record of the same run. The one with an id gives the head.
func (e *Execution) absorb(other *Execution) {
	into, from := e.Runs[0], other.Runs[0]
	if e.ID == "" && other.ID != "" {
		into, from = from, into
	}
	for _, n := range from.Spans {
		into.add(n)
	}
	into.denied = into.denied || from.denied
	into.outcome = cmp.Or(into.outcome, from.outcome)
	e.Runs[0], e.last, other.merged = into, into, true
	e.ID, e.echoedID = cmp.Or(e.ID, other.ID), cmp.Or(e.echoedID, other.echoedID)
	e.name, e.arguments = cmp.Or(e.name, other.name), cmp.Or(e.arguments, other.arguments)
}

// mergeReplays joins each execution that follows a replayed model call to the one that followed the call itself.
func (t *Trace) mergeReplays(executions []*Execution) {
	var replays []*Node
	for _, m := range t.ModelCalls {
		for _, n := range m.Spans[1:] {
			if t.After(n.Start, m.End) && !n.Is(facts.Poll) {
				replays = append(replays, n)
			}
		}
	}
	if len(replays) == 0 {
		return
	}
	slices.SortFunc(replays, compareNodes)
	type identity struct {
		id, name  string
		arguments uint32
	}
	first := map[identity]*Execution{}
	for _, e := range executions {
		if e.merged || len(e.Runs) > 1 {
			continue
		}
		same := identity{e.id(), e.name, e.arguments}
		after := sort.Search(len(replays), func(i int) bool { return replays[i].Start > e.Head().Start })
		if earlier := first[same]; earlier != nil && after > 0 && !earlier.leavesOpen() && !e.leavesOpen() {
			replay, ran := replays[after-1], earlier.Head()
			if replay.ModelCall.Start <= ran.Start && ran.End <= replay.Start && replay.Loop.latestIsBefore(replay, e.Head()) {
				earlier.absorb(e)
				continue
			}
		}
		first[same] = e
	}
}

// latestIsBefore reports whether no model call of the loop began between the replay and the tool.
func (l *Loop) latestIsBefore(replay, tool *Node) bool {
	latest := l.latest(tool.Start)
	return latest == nil || latest.Start < replay.Start
}
