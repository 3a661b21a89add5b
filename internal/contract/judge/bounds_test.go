package judge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

func TestWhatIsAddedToOneSpanIsBounded(t *testing.T) {
	requests := make([]agenttest.Request, 3000)
	details := agenttest.Usage(100, 10)
	for i := range requests {
		requests[i] = agenttest.Request{Name: "search", ID: fmt.Sprint("c", i)}
		details[fmt.Sprint("gen_ai.usage.details.", i)] = 1
	}
	long := strings.Repeat("n", 1<<20)
	b := agenttest.NewBuilder(1)
	agent := b.Add(agenttest.Root, "agent", 0, 1000, agenttest.Agent(long).With(details))
	b.Add(agent, "chat", 10, 100, agenttest.Chat(100, 10, requests...))
	agenttest.Fail(b.Add(agent, "first", 110, 200, agenttest.Tool(long, long))).Status().SetMessage(long)
	agenttest.Fail(b.Add(agent, "second", 210, 300, agenttest.Tool(long, long))).Status().SetMessage(long)

	var sizer ptrace.ProtoMarshaler
	came := map[string]int{}
	for _, span := range b.Spans {
		came[span.Name()] = sizer.SpanSize(span.Span)
	}
	for _, action := range []judge.Action{judge.Annotate, judge.Repair} {
		out := whole(t, under(action), b.Spans)
		for _, span := range out {
			require.Less(t, sizer.SpanSize(span.Span)-came[span.Name()], 72<<10, action)
		}
		assert.Len(t, out.Calls(), len(requests)+1)
		assert.Equal(t, agenttest.Tokens{Input: 100, Output: 10}, out.Bill())
		assert.Positive(t, out.Named("chat")[attr.OverflowEvents])
		assert.Contains(t, out.Named("chat")[attr.UsageAgent], "more bytes")
		assert.Equal(t, out.Canonical(), whole(t, under(action), out).Canonical())
		assert.Equal(t, out.Bill() == out.PlainSum(), action == judge.Repair)
	}
}

func TestJudgeKeepsNothingOfALargeTrace(t *testing.T) {
	assert.Less(t, agenttest.Retained(func() *judge.Judge {
		r, b := newReleaser(t, under(judge.Annotate)), agenttest.NewBuilder(1)
		for i := range 20_000 {
			b.Add(agenttest.Root, "chat", i, i+1, agenttest.Chat(1, 1))
		}
		r.release(b.Spans, 0)
		return r.judge
	}), 1<<20)
}

func TestSecondPassOverVeryManyPartsIsBounded(t *testing.T) {
	r, b := newReleaser(t, under(judge.Annotate)), agenttest.NewBuilder(1)
	b.Add(agenttest.Root, "chat", 0, 1, agenttest.Chat(1, 1))
	r.release(b.Spans, facts.ByMaxAge)
	b.Add(agenttest.Root, "chat", 200, 201, agenttest.Chat(1, 1))
	first := r.release(b.Spans[1:], facts.ByMaxAge)[0]
	const parts = 3000
	for i := range parts {
		span := b.Add(agenttest.Root, "chat", 300*i+300, 300*i+400, nil)
		first.Attributes().CopyTo(span.Attributes())
		span.Attributes().PutInt(attr.Part, int64(i+1))
	}
	again := newReleaser(t, under(judge.Annotate))
	assert.Equal(t, agenttest.Tokens{Input: parts, Output: parts}, again.release(b.Spans[2:], 0).Bill())
	assert.InDelta(t, 1400, again.history.Parts, 100)
}
