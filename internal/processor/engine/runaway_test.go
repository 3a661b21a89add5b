package engine_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

// stackedTurn adds a turn of 110 tokens and two calls, whose model call two instrumentations record.
func stackedTurn(b *agenttest.Builder) agenttest.Spans {
	if len(b.Spans) == 0 {
		b.Add(agenttest.Root, "agent", 0, 1e6, agenttest.Agent("planner"))
	}
	agent, from := b.Spans[0].Span, len(b.Spans)
	at, request := 1000*from, agenttest.Request{Name: "search", ID: fmt.Sprint("call_", from)}
	outer := b.Add(agent, "chat", at, at+500, agenttest.Chat(100, 10, request).With(agenttest.Attributes{"gen_ai.agent.name": "planner"}))
	b.Add(outer, "chat", at, at+500, agenttest.Chat(100, 10).With(agenttest.Attributes{"gen_ai.agent.name": "planner"}))
	b.Add(agent, "tool", at+600, at+700, agenttest.Tool(request.Name, request.ID))
	return b.Spans[from:]
}

func TestHeldTokensMaxCountsEachTokenOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, loop := start(t), agenttest.NewBuilder(1)
		assert.Zero(t, r.metric("held_tokens_max"))
		r.send(healthy(2, agenttest.Epoch))
		for turns := 1; turns <= 5; turns++ {
			turn := stackedTurn(loop)
			r.send(turn)
			r.send(turn)
			assert.Equal(t, max(330, 110*turns), r.metric("held_tokens_max"))
		}
		r.after(time.Minute)
		assert.Equal(t, 550, r.metric("held_tokens_max"))
		r.after(2 * time.Minute)
		assert.Zero(t, r.metric("held_tokens_max"))
	})
}

func TestRunawayIsLoggedOnce(t *testing.T) {
	for name, c := range map[string]struct{ tokens, calls, atTurn int64 }{
		"tokens": {tokens: 550, atTurn: 6}, "calls": {calls: 7, atTurn: 4}, "off": {},
	} {
		bubble(t, name, func(t *testing.T) {
			r, loop := start(t, func(config *Config) { config.WarnAbove.Tokens, config.WarnAbove.Calls = c.tokens, c.calls }), agenttest.NewBuilder(1)
			for range 20 {
				r.send(stackedTurn(loop))
				r.after(40 * time.Second)
			}
			logged := r.logs.FilterMessageSnippet("warn_above").All()
			if c.atTurn == 0 {
				assert.Empty(t, logged)
				return
			}
			require.Len(t, logged, 1)
			assert.Equal(t, map[string]any{
				"trace_id": loop.ID.String(), "service": "support-bot", "agent": "planner", "tokens": 110 * c.atTurn, "calls": 2 * c.atTurn,
			}, logged[0].ContextMap())
		})
	}
}
