package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// Run is a chain of nested tool spans that record the same thing, as a
// framework, an MCP client and an MCP server do.
type Run struct {
	// Spans go from the outermost in.
	Spans  []*Node
	Failed bool

	// wraps is set on a logical call, which has several runs beneath it.
	wraps, paused, declared bool
	outcome                 facts.Outcome
	// denied is set if a decision on or beneath its spans was a denial.
	denied bool
	// tripped is set if a guardrail beneath the tool was triggered.
	tripped   bool
	decidedBy facts.Decider
}

// Head returns the outermost span.
func (r *Run) Head() *Node { return r.Spans[0] }

func (r *Run) add(n *Node) {
	r.Spans = append(r.Spans, n)
	r.Failed = r.Failed || n.Is(facts.Failed)
	r.paused = r.paused || n.Is(facts.Paused)
	r.decidedBy = cmp.Or(r.decidedBy, n.DecidedBy)
	r.denied = r.denied || slices.ContainsFunc(n.Answers, func(a facts.Answer) bool {
		return a.IsDecision && a.Outcome == facts.Rejected && !idsDiffer(a.ID, n.CallID)
	})
	if !r.declared && n.Outcome != 0 {
		r.outcome, r.declared = n.Outcome, n.Is(facts.OutcomeDeclared)
	}
}

// isAttempt reports whether the tool was tried.
func (r *Run) isAttempt() bool {
	switch {
	case r.wraps || r.paused || r.outcome == facts.Rejected:
		return false
	case r.outcome == facts.Expired || r.outcome == facts.Unresolved || r.outcome == facts.Unknown:
		return len(r.Spans) > 1
	}
	return true
}

// Execution is a topmost tool span with the runs nested in it. It is what takes a request.
type Execution struct {
	// Runs has the head's run first.
	Runs []*Run
	// ID is the call id that any of the spans has.
	ID string

	name, echoedID string
	arguments      uint32
	// last is the innermost run that started last.
	last *Run
	// merged is set once the execution has become part of another.
	merged bool
}

// Head returns the outermost span.
func (e *Execution) Head() *Node { return e.Runs[0].Head() }

// Spans yields every span, the head first.
func (e *Execution) Spans(yield func(*Node) bool) {
	for _, run := range e.Runs {
		for _, n := range run.Spans {
			if !yield(n) {
				return
			}
		}
	}
}

func (e *Execution) id() string { return cmp.Or(e.ID, e.echoedID) }

// leavesOpen reports whether a further span for the same call is to be expected.
func (e *Execution) leavesOpen() bool {
	return e.last.Failed || e.last.paused || e.Runs[0].Failed || e.last.outcome == facts.Rejected && e.id() != ""
}

// findExecutions returns the trace's executions in order of start.
func (t *Trace) findExecutions() []*Execution {
	type nesting struct {
		execution *Execution
		run       *Run
		// id and name are inherited from the spans above.
		id, name string
		nested   bool
		children int
	}
	count := 0
	for _, n := range t.Nodes {
		if n.Role == facts.Tool {
			count++
		}
	}
	if count == 0 {
		return nil
	}
	tools, nestings := make(map[*Node]*nesting, count), make([]nesting, count)
	for _, n := range t.Nodes {
		if n.Role != facts.Tool {
			continue
		}
		self := &nestings[len(tools)]
		self.id, self.name = cmp.Or(n.CallID, n.EchoedID), n.Name
		if outer := tools[n.outer]; outer != nil && !idsDiffer(outer.id, self.id) &&
			(SameTool(outer.name, self.name) || self.id != "" && self.id == outer.id) {
			self.nested, self.id, self.name = true, cmp.Or(outer.id, self.id), cmp.Or(outer.name, self.name)
			outer.children++
		}
		tools[n] = self
	}

	executions := make([]*Execution, 0, count)
	for _, n := range t.Nodes {
		if n.Role != facts.Tool {
			// A prompt for permission, beneath the tool, can hold the answer.
			if (n.Outcome != 0 || n.DecidedBy != 0 || n.Is(facts.OddResult)) && tools[n.outer] != nil {
				tools[n.outer].run.notePrompt(n)
			}
			continue
		}
		self, outer := tools[n], tools[n.outer]
		if self.nested {
			self.execution, self.run = outer.execution, outer.run
		} else {
			self.execution = &Execution{}
			executions = append(executions, self.execution)
		}
		e := self.execution
		if !self.nested || outer.children > 1 {
			self.run = &Run{}
			e.Runs = append(e.Runs, self.run)
		}
		self.run.add(n)
		self.run.wraps = self.children > 1
		if self.children == 0 && (e.last == nil || e.last.Head().Start <= self.run.Head().Start) {
			e.last = self.run
		}
		e.ID, e.echoedID = cmp.Or(e.ID, n.CallID), cmp.Or(e.echoedID, n.EchoedID)
		e.name, e.arguments = cmp.Or(e.name, n.Name), cmp.Or(e.arguments, n.Arguments)
	}
	slices.SortFunc(executions, compareExecutions)
	return t.mergeRepeats(executions)
}

func compareExecutions(a, b *Execution) int { return compareNodes(a.Head(), b.Head()) }

// SameTool reports whether two names are one tool's. A client may put its server's name in front.
func SameTool(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	prefix, isSuffix := strings.CutSuffix(a, b)
	if b == "" || !isSuffix {
		return false
	}
	return prefix == "" || strings.HasSuffix(prefix, "__") || strings.ContainsAny(prefix[len(prefix)-1:], "./:")
}

// BareToolName returns a tool's name without any that a client has put in front.
func BareToolName(name string) string {
	name = name[strings.LastIndexAny(name, "./:")+1:]
	if at := strings.LastIndex(name, "__"); at >= 0 {
		return name[at+2:]
	}
	return name
}
