package judge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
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
