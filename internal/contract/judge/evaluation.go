package judge

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/repair"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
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

// weight is what a finding does to the verdict.
type weight uint8

const (
	weighsNothing weight = iota
	weighsWarned
	weighsRepaired
	weighsViolated
)

func weightOf(f *rules.Finding) weight {
	switch {
	case f.Rule.Level == rules.Error && f.Repaired:
		return weighsRepaired
	case f.Rule.Level == rules.Error:
		return weighsViolated
	case f.Rule.Harmless:
		return weighsNothing
	}
	return weighsWarned
}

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

// Options returns the settings that change how a trace is rebuilt.
func (p *Policy) Options() model.Options { return p.options }

// Check judges a whole trace from its facts, and repairs nothing.
func (p *Policy) Check(id pcommon.TraceID, spans []facts.Span) *Evaluation {
	return p.evaluate(new(model.Builder).Build(id, spans, 0, model.Completeness{}, p.options))
}

// Recorded is the evaluation of a trace whose findings a processor has written. It cannot be repaired.
func Recorded(t *model.Trace, findings []rules.Finding) *Evaluation {
	e := &Evaluation{Trace: t, Findings: findings}
	heaviest := weighsNothing
	for i := range findings {
		heaviest = max(heaviest, weightOf(&findings[i]))
	}
	if t.HasGenAI {
		e.Verdict = e.verdictOf(heaviest)
	}
	return e
}

func (p *Policy) evaluate(t *model.Trace) *Evaluation {
	e := &Evaluation{Trace: t, contract: p.contract, action: p.actionsIn(t)}
	if t.HasGenAI {
		e.Findings = slices.DeleteFunc(rules.Check(t, p.contract), func(f rules.Finding) bool { return e.action(f.Rule, f.Node) == Ignore })
		e.decide()
	}
	return e
}

// Repair makes, in the model, the repairs that the policy asks for.
func (e *Evaluation) Repair() {
	if !e.HasGenAI {
		return
	}
	// An added span needs its resource, and the history of a released span has none.
	var resources map[uint32]bool
	e.stale = repair.Apply(e.Trace, e.Findings, e.contract, func(rule *rules.Rule, n *model.Node) bool {
		if n.Released && resources == nil {
			resources = map[uint32]bool{}
			for _, other := range e.Nodes {
				resources[other.Resource] = resources[other.Resource] || !other.Released
			}
		}
		return e.action(rule, n) == Repair && (!n.Released || resources[n.Resource])
	})
	e.decide()
}

func (e *Evaluation) decide() {
	heaviest, isOfEarlierRun := e.compactedWeight(), e.earlierFindings()
	for i := range e.Findings {
		f := &e.Findings[i]
		if f.Repaired = f.Cured(e.Trace, e.contract); !isOfEarlierRun(f) {
			heaviest = max(heaviest, weightOf(f))
		}
	}
	e.Verdict = e.verdictOf(heaviest)
}

func (e *Evaluation) verdictOf(heaviest weight) Verdict {
	switch {
	case heaviest == weighsViolated:
		return Violated
	case heaviest == weighsRepaired:
		return Repaired
	case e.Incomplete != 0 || e.Partial || slices.ContainsFunc(e.Nodes, lacksAgent) || e.Compacted != nil && e.Compacted.LacksAgent:
		return Undecided
	case heaviest == weighsWarned:
		return Warned
	}
	return Clean
}

func lacksAgent(n *model.Node) bool { return n.IsGenAI() && n.LacksAgent() }

// earlierFindings returns a test for the findings of earlier runs, which have no say in the verdict of a later one.
func (e *Evaluation) earlierFindings() func(*rules.Finding) bool {
	reported := func(f rules.Finding) bool { return f.Node.Released && slices.Contains(f.Node.Reported, f.Rule.Name) }
	if !slices.ContainsFunc(e.Findings, reported) {
		return func(*rules.Finding) bool { return false }
	}
	runs, leaving := e.leavingRuns()
	return func(f *rules.Finding) bool {
		run := runs[f.Node.Position()]
		return len(leaving) > 0 && run != nil && !leaving[run] && reported(*f)
	}
}

// leavingRuns returns the run of each of Nodes, and the runs that have spans which leave now.
func (e *Evaluation) leavingRuns() (runs []*model.Node, leaving map[*model.Node]bool) {
	runs, leaving = e.Runs(), map[*model.Node]bool{}
	for i, n := range e.Nodes {
		if !n.Released && runs[i] != nil {
			leaving[runs[i]] = true
		}
	}
	return runs, leaving
}
