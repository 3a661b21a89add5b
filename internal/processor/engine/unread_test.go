package engine_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
)

func unknownModelCall(number uint64, scope string) agenttest.Spans {
	b := agenttest.NewBuilder(number)
	b.Add(agenttest.Root, "ask", 0, 10, agenttest.Attributes{"acme.input_tokens": 100, "acme.output_tokens": 7, "acme.prompt": "secret"})
	td := b.Spans.Traces()
	td.ResourceSpans().At(0).ScopeSpans().At(0).Scope().SetName(scope)
	return agenttest.SpansOf(td)
}

func TestUnreadSpansAreWarnedAndToldOf(t *testing.T) {
	for _, wait := range []time.Duration{0, time.Minute} {
		bubble(t, fmt.Sprint("non_genai_wait ", wait), func(t *testing.T) {
			r := start(t, repairing, func(c *Config) { c.Window.NonGenAIWait = wait })
			sent := append(unknownModelCall(1, "acme"), unknownModelCall(2, "acme")...)
			r.send(sent)
			r.send(nonGenAI(3))
			left := r.after(5 * time.Minute).With(attr.Verdict)
			require.Len(t, left, len(sent))
			assert.Subset(t, left.Named("ask"), agenttest.Attributes{attr.Verdict: "warned", "acme.input_tokens": int64(100)})
			assert.Zero(t, left.Bill(), "nothing is guessed")
			assert.Equal(t, 2, r.metric("spans_unread"))
			logged := r.logs.FilterField(zap.String("scope", "acme")).All()
			require.Len(t, logged, 1)
			assert.Contains(t, fmt.Sprint(logged[0].ContextMap()), "acme.input_tokens")
			assert.NotContains(t, fmt.Sprint(logged[0].ContextMap()), "secret")
		})
	}
}

func TestOnlySoManyUnreadScopesAreLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		for n := range uint64(1100) {
			r.send(unknownModelCall(n, fmt.Sprint("scope", n)))
		}
		r.after(5 * time.Minute)
		assert.Equal(t, 1100, r.metric("spans_unread"))
		assert.Equal(t, 1000, r.logs.FilterFieldKey("scope").Len())
	})
}
