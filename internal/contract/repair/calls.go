package repair

import (
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

// firstID is the id for a call's first span.
func (m *repairer) firstID(c *model.Call) string {
	if m.contract.ToolRetries == rules.UniqueIDs {
		return c.UniqueID(0)
	}
	return c.ID
}

func (m *repairer) bindID(f *rules.Finding) {
	if f.Cured(m.Trace, m.contract) {
		return
	}
	for _, n := range f.Call.Heads() {
		if !n.Released {
			n.Now.CallID = m.firstID(f.Call)
		}
	}
}

func (m *repairer) addPlaceholder(f *rules.Finding) {
	c := f.Call
	if c == nil || c.Added != nil {
		return
	}
	requester := c.Request.Span
	end := max(requester.Start, requester.End)
	placeholder := &facts.Span{ID: m.PlaceholderID(c.Request), Role: facts.Tool, Name: c.Name}
	placeholder.Shape = facts.Shape{Parent: requester.ID, Start: end, End: end, CallID: m.firstID(c)}
	// Beside the model call is where an executor would have put it, if that is still inside the agent.
	if up := requester.Up; m.contract.ToolAnchor == rules.Executor && up != nil && !m.After(end, up.End) {
		placeholder.Parent = up.ID
	}
	c.Added = m.Add(placeholder, requester)
	c.Added.Call = c
}

func (m *repairer) separateAttempts(f *rules.Finding) {
	switch {
	case f.Cured(m.Trace, m.contract):
	case m.contract.ToolRetries == rules.UniqueIDs:
		numberAttempts(f.Call)
	default:
		m.wrapAttempts(f.Call)
	}
}

func numberAttempts(c *model.Call) {
	for n := range c.Spans {
		if n.Now.CallID == c.ID && !n.Released {
			n.Now.CallID = c.UniqueID(0)
		}
	}
	for i := 1; i < len(c.Attempts); i++ {
		attempt := c.Attempts[i]
		for _, n := range attempt.Spans {
			if !n.Released && c.ID != "" && (n == attempt.Head() || n.Now.CallID != "") {
				n.Now.CallID = c.UniqueID(i)
			}
		}
		link(attempt.Head(), c.Attempts[i-1].Head(), facts.ToPreviousAttempt)
	}
}

func (m *repairer) wrapAttempts(c *model.Call) {
	if c.Added == nil {
		if slices.ContainsFunc(c.Heads(), isReleased) {
			return
		}
		first := c.Executions[0].Head()
		logical := &facts.Span{ID: m.LogicalID(c), Role: facts.Tool, Name: c.Name}
		logical.Shape = facts.Shape{Parent: first.Now.Parent, Start: first.Now.Start, End: first.Now.Start, CallID: c.ID}
		c.Added = m.Add(logical, first)
		c.Added.Call = c
	}
	for n := range c.Spans {
		if n.Released {
			continue
		}
		if n.Now.CallID = ""; n == n.Execution.Head() {
			n.Now.Parent = c.Added.ID
		}
	}
}

func isReleased(n *model.Node) bool { return n.Released }

// fit makes a call's added span cover its attempts, and give its outcome.
func fit(c *model.Call) {
	added := c.Added
	added.Outcome = c.Outcome
	added.Traits &^= facts.Failed
	added.Mark(facts.Failed, c.Failed)
	for _, e := range c.Executions {
		if head := e.Head(); head.Now.Parent == added.ID {
			added.Now.Start, added.Now.End = min(added.Now.Start, head.Now.Start), max(added.Now.End, head.Now.End)
		}
	}
}

func (m *repairer) anchor(f *rules.Finding) {
	c := f.Call
	requester := c.Request.Span
	for i, n := range c.Heads() {
		parent := m.Find(n.Now.Parent)
		if n.Released || rules.LeftItsAgent(c, n.LinksTo) || parent != nil && parent.ModelCall == c.Request.By {
			continue
		}
		n.Now.Parent = requester.ID
		// A later attempt did not begin when the call was defined.
		if i == 0 && !requester.Unfinished() {
			n.Now.Start = min(n.Now.Start, requester.End)
		}
	}
}

// linkRequests links each call's span to the model call that requested it.
func (m *repairer) linkRequests() {
	for _, c := range m.Calls {
		if c.Request != nil && m.wanted(rules.CallUnanchored, c.Subject()) {
			for _, n := range c.Heads() {
				link(n, c.Request.Span, facts.ToRequest)
			}
		}
	}
}
