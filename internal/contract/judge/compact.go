package judge

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

const (
	// compactEvery is by how many spans a history's recent part grows between attempts to compact some.
	compactEvery = 64
	// maxRecentBytes bounds the recent part of a history with no GenAI span.
	maxRecentBytes = 4 << 10
)

// A weight is noted on the finding's run, and again as one that is in some run.
func (w weight) inRun() model.Note    { return model.Note(w) }
func (w weight) anywhere() model.Note { return model.Note(w + weighsViolated + 1) }

// compactedWeight returns the heaviest finding on compacted spans that has a say in the verdict.
func (e *Evaluation) compactedWeight() weight {
	if e.Compacted == nil {
		return weighsNothing
	}
	_, leaving := e.leavingRuns()
	for w := weighsViolated; w > weighsNothing; w-- {
		if e.Compacted.Has(w.inRun(), nil) || len(leaving) == 0 && e.Compacted.Has(w.anywhere(), nil) {
			return w
		}
		for run := range leaving {
			if e.Compacted.Has(w.inRun(), run) {
				return w
			}
		}
	}
	return weighsNothing
}

// shouldCompact reports whether the release should try to compact spans. Most traces leave once, and never need it.
func (t *Trace) shouldCompact() bool {
	before := &t.input.History
	if before.Parts == 0 || len(t.facts) < compactEvery {
		return false
	}
	return before.Parts == 1 || before.Blocks != nil && t.model.Compacted == nil || len(t.facts)/compactEvery > t.released/compactEvery
}

// compact moves the older of a history's recent spans into a block. The judge's open trace is then no longer valid.
func (j *Judge) compact(id pcommon.TraceID, h history.History) history.History {
	rebuilt := j.build(Input{ID: id, History: h}, h.Compacted).model
	if rebuilt == nil {
		return h
	}
	e, cut := j.policy.evaluate(rebuilt), rebuilt.NewCut()
	if e.pinUnwritten(cut); !cut.Find() {
		return h
	}
	runs, blamesAbsence := e.Runs(), false
	for i := range e.Findings {
		if f := &e.Findings[i]; cut.Compacts(f.Node) {
			cut.Note(weightOf(f).inRun(), runs[f.Node.Position()])
			cut.Note(weightOf(f).anywhere(), nil)
			blamesAbsence = blamesAbsence || f.Rule.Absence || f.Rule == rules.AgentUsageLow || f.Rule == rules.UsageUncertain
		}
	}
	h.Compacted = cut.Compact()
	h.Compacted.BlamesAbsence = h.Compacted.BlamesAbsence || blamesAbsence

	var older, recent []*facts.Span
	for n := range rebuilt.All {
		if cut.Compacts(n) {
			older = append(older, n.Span)
		} else {
			recent = append(recent, n.Span)
		}
	}
	h.Blocks, h.Facts = history.NewBlock(h.Blocks, j.encode(older)), j.encode(recent)
	return h
}

func (j *Judge) encode(spans []*facts.Span) []byte {
	for _, span := range spans {
		j.encoder.Add(span)
	}
	return j.encoder.Take()
}

// pinUnwritten keeps recent the spans about which a later release may have something to write, or to drop.
func (e *Evaluation) pinUnwritten(cut *model.Cut) {
	for i := range e.Findings {
		f := &e.Findings[i]
		action := e.action(f.Rule, f.Node)
		awaitsPlaceholder := action == Repair && f.Call != nil && f.Call.LacksSpan() && f.Call.Added == nil
		if awaitsPlaceholder || e.demandsDrop(*f) || !slices.Contains(f.Node.Reported, f.Rule.Name) {
			cut.Pin(f.Node)
		}
	}
	if i := slices.IndexFunc(e.Nodes, isDropped); i >= 0 {
		cut.Pin(e.Nodes[i])
	}
	written := e.writtenCalls()
	for _, c := range e.Calls {
		if last := e.lastWritten(c, written); last.by != nil && last.State == stateOf(c) {
			cut.Tie(c.Subject(), last.by)
		} else {
			cut.Pin(c.Subject())
		}
	}
}
