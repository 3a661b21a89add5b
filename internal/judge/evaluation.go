package judge

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/repair"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/rules"
)

// Verdict sums up a trace. It is empty for a trace with no GenAI span.
type Verdict string

// The verdicts, in order of precedence.
const (
	Violated  Verdict = "violated"
	Repaired  Verdict = "repaired"
	Undecided Verdict = "undecided"
	Warned    Verdict = "warned"
	Clean     Verdict = "clean"
)

// Evaluation is a trace and what is wrong with it.
type Evaluation struct {
	*model.Trace
	// Findings leaves out those whose action is ignore.
	Findings []rules.Finding
	Verdict  Verdict

	contract rules.Contract
	action   func(*rules.Rule, *model.Node) Action
	// stale has the added spans that real ones have made wrong.
	stale []*model.Node
}

// Check judges a whole trace from its facts, and repairs nothing.
func (p *Policy) Check(id pcommon.TraceID, spans []facts.Span) *Evaluation {
	return p.rule(new(model.Builder).Build(id, spans, 0, 0, p.options))
}

func (p *Policy) rule(t *model.Trace) *Evaluation {
	r := &Evaluation{Trace: t, contract: p.contract, action: p.actionsIn(t)}
	if t.HasGenAI {
		r.Findings = slices.DeleteFunc(rules.Check(t, p.contract), func(f rules.Finding) bool { return r.action(f.Rule, f.Node) == Ignore })
		r.decide()
	}
	return r
}

// Repair makes, in the model, the repairs that the policy asks for.
func (r *Evaluation) Repair() {
	if !r.HasGenAI {
		return
	}
	// An added span needs its resource, and the memory of a released span has none.
	var resources map[uint32]bool
	r.stale = repair.Apply(r.Trace, r.Findings, r.contract, func(rule *rules.Rule, n *model.Node) bool {
		if n.Released && resources == nil {
			resources = map[uint32]bool{}
			for _, other := range r.Nodes {
				resources[other.Resource] = resources[other.Resource] || !other.Released
			}
		}
		return r.action(rule, n) == Repair && (!n.Released || resources[n.Resource])
	})
	r.decide()
}

func (r *Evaluation) decide() {
	var remains, repaired bool
	for i := range r.Findings {
		f := &r.Findings[i]
		if f.Repaired = f.Cured(r.Trace, r.contract); f.Rule.Level == rules.Error {
			remains, repaired = remains || !f.Repaired, repaired || f.Repaired
		}
	}
	switch {
	case remains:
		r.Verdict = Violated
	case repaired:
		r.Verdict = Repaired
	case r.Incomplete != 0 || slices.ContainsFunc(r.Nodes, lacksAgent):
		r.Verdict = Undecided
	case len(r.Findings) > 0:
		r.Verdict = Warned
	default:
		r.Verdict = Clean
	}
}

func lacksAgent(n *model.Node) bool { return n.IsGenAI() && n.LacksAgent() }

// drops reports whether a finding whose action is drop remains on a whole trace that has its agent.
func (r *Evaluation) drops() bool {
	if !slices.ContainsFunc(r.Findings, func(f rules.Finding) bool { return !f.Repaired && r.action(f.Rule, f.Node) == Drop }) {
		return false
	}
	hasAgent := slices.ContainsFunc(r.Nodes, func(n *model.Node) bool { return n.Role == facts.Agent })
	return r.Incomplete == 0 && (hasAgent || !slices.ContainsFunc(r.Nodes, lacksAgent))
}
