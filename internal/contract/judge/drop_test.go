package judge_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// addRun adds an agent, a model call and a tool, which outlives the agent if the run is bad.
func addRun(b *agenttest.Builder, parent ptrace.Span, start int, bad bool) agenttest.Spans {
	from, end := len(b.Spans), start+200
	if bad {
		end += 2000
	}
	agent := b.Add(parent, "agent", start, start+1000, agenttest.Agent("planner"))
	b.Add(agent, "chat", start+10, start+100, agenttest.Chat(100, 10, search))
	b.Add(agent, "tool", start+110, end, agenttest.Tool(search.Name, search.ID))
	return slices.Clone(b.Spans[from:])
}

func TestRunsThatShareATraceAreDecidedAlone(t *testing.T) {
	b := agenttest.NewBuilder(1)
	good, bad := addRun(b, agenttest.Root, 0, false), addRun(b, agenttest.Root, 5000, true)
	for name, parts := range map[string][]agenttest.Spans{"good first": {good, bad}, "bad first": {bad, good}, "together": {b.Spans}} {
		c := newReleaser(t, under(judge.Drop))
		var out agenttest.Spans
		for _, part := range parts {
			out = append(out, c.release(part, 0)...)
		}
		assert.Equal(t, good.IDs(), out.IDs(), name)
		if len(parts) > 1 {
			assert.Equal(t, "clean", out.Named("agent")[attr.Verdict], name)
		}
	}
}

func TestSpansAroundRunsGoOnlyWithAllOfThem(t *testing.T) {
	b := agenttest.NewBuilder(1)
	request := b.Add(agenttest.Root, "POST", 0, 9000, nil)
	bad := addRun(b, request, 0, true)
	assert.Empty(t, whole(t, under(judge.Drop), b.Spans))

	c := newReleaser(t, under(judge.Drop))
	assert.Empty(t, c.release(bad, 0))
	assert.Empty(t, c.release(b.Spans[:1], 0), "a late root follows its run")

	good := addRun(b, request, 5000, false)
	assert.Equal(t, append(good, b.Spans[0]).IDs(), whole(t, under(judge.Drop), b.Spans).IDs())
}

func TestNoRunIsDroppedByHalves(t *testing.T) {
	b := agenttest.NewBuilder(1)
	bad := addRun(b, agenttest.Root, 0, true)
	c := newReleaser(t, under(judge.Drop))
	assert.Len(t, c.release(bad[1:2], facts.ByMaxAge), 1)
	rest := c.release(agenttest.Spans{bad[0], bad[2]}, 0)
	assert.Len(t, rest, 2)
	assert.Equal(t, "violated", rest.Named("agent")[attr.Verdict])
	assert.Empty(t, c.release(addRun(b, agenttest.Root, 5000, true), 0), "a later run is whole")

	b = agenttest.NewBuilder(2)
	outer := ptrace.NewSpan()
	outer.SetSpanID(pcommon.SpanID{1})
	b.Add(outer, "chat", 0, 5, agenttest.Chat(1, 1))
	addRun(b, outer, 10, true)
	assert.Len(t, whole(t, under(judge.Drop), b.Spans), 4, "the agent may be part of a run that is still going")
}
