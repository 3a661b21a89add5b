package judge_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// releaser releases the parts of one trace, and keeps their history as the processor does.
type releaser struct {
	judge   *judge.Judge
	history history.History
	last    judge.Result
}

func newReleaser(t testing.TB, settings judge.Settings) *releaser {
	policy, err := judge.Compile(settings)
	require.NoError(t, err)
	return &releaser{judge: judge.New(policy)}
}

func (c *releaser) release(spans agenttest.Spans, cut facts.Incomplete) agenttest.Spans {
	if len(spans) == 0 {
		return nil
	}
	c.last = c.judgeAll(spans.Clone(), cut)
	c.history = c.last.History
	return c.last.Spans
}

// judgeAll changes the spans, and not the history.
func (c *releaser) judgeAll(spans agenttest.Spans, cut facts.Incomplete) judge.Result {
	read, summary := c.judge.ReadAll(spans)
	in := judge.Input{ID: spans[0].TraceID(), Facts: read, GenAI: summary.GenAI, History: c.history, Early: cut}
	if cut == facts.ByRestart {
		in.Early, in.Divided = 0, cut
	}
	return c.judge.Open(in).Release(spans, true)
}

func whole(t testing.TB, settings judge.Settings, spans agenttest.Spans) agenttest.Spans {
	return newReleaser(t, settings).release(spans, 0)
}

func under(action judge.Action) judge.Settings {
	settings := judge.DefaultSettings()
	settings.Action = action
	return settings
}

// contracts returns every combination of the four contract settings.
func contracts(action judge.Action) (all []judge.Settings) {
	for bits := range 16 {
		settings := under(action)
		settings.Contract = rules.Contract{
			Closure:     []rules.Closure{rules.Optimistic, rules.Containment}[bits&1],
			ToolAnchor:  []rules.ToolAnchor{rules.Executor, rules.Definition}[bits>>1&1],
			ToolRetries: []rules.ToolRetries{rules.LogicalCall, rules.UniqueIDs}[bits>>2&1],
			UsageRollup: []rules.UsageRollup{rules.Move, rules.Reconcile}[bits>>3],
		}
		all = append(all, settings)
	}
	return all
}
