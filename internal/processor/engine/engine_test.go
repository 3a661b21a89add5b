package engine_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/engine"
)

func TestWindow(t *testing.T) {
	whole := healthy(1, agenttest.Epoch)
	for name, test := range map[string]struct {
		spans      agenttest.Spans
		wait       time.Duration
		reason     string
		incomplete int
	}{
		"complete":      {whole, 10 * time.Second, "complete", 0},
		"root awaited":  {whole[:3], 2 * time.Minute, "idle", 3},
		"call awaited":  {agenttest.Spans{whole[0], whole[3]}, 2 * time.Minute, "idle", 0},
		"no GenAI span": {nonGenAI(1), 10 * time.Second, "non_genai", 0},
	} {
		bubble(t, name, func(t *testing.T) {
			r := start(t)
			r.send(test.spans)
			assert.Empty(t, r.after(test.wait-engine.Tick))
			assert.Equal(t, len(test.spans), r.metric("spans_held"))
			assert.Zero(t, r.metric("spans_undelivered"))
			out := r.after(2 * engine.Tick)
			assert.Len(t, out, len(test.spans))
			assert.Len(t, out.With(attr.Incomplete), test.incomplete)
			assert.Equal(t, 1, r.metric("traces_released", test.reason))
			r.assertBalanced()
		})
	}
}

func TestAwaitedSpanRestoresTheGracePeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, spans := start(t), healthy(1, agenttest.Epoch)
		r.send(slices.Delete(slices.Clone(spans), 1, 2))
		assert.Empty(t, r.after(time.Minute))
		r.send(spans[1:2])
		assert.Equal(t, "clean", r.after(11 * time.Second).Named("agent")[attr.Verdict])
	})
}

func TestMaxAgeCutsABusyTraceShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, b := start(t), agenttest.NewBuilder(1)
		agent := b.Add(agenttest.Root, "agent", 0, 1e6, agenttest.Agent("planner").With(agenttest.Usage(16*5, 16)))
		for minute := range 16 {
			b.Add(agent, "chat", minute*60_000, minute*60_000+500, agenttest.Chat(5, 1))
			r.send(b.Spans[minute+1:])
			r.after(59 * time.Second)
		}
		assert.Equal(t, "max_age", r.spans().Named("chat")[attr.Incomplete])
		r.send(b.Spans[:1])
		out := r.after(time.Minute)
		assert.Equal(t, agenttest.Tokens{Input: 80, Output: 16}, out.Bill())
		assert.Empty(t, out.With(attr.Findings))
	})
}

func TestLateSpansAndCopies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, spans := start(t), healthy(1, agenttest.Epoch)
		r.send(spans[:2])
		r.after(3 * time.Minute)
		r.send(spans[1:])
		out := r.after(11 * time.Second)
		assert.Len(t, out, 4)
		assert.Len(t, out.With(attr.Late), 2)
		assert.Equal(t, healthyBill, out.Bill())
		assert.Equal(t, 1, r.metric("spans_removed", "duplicate"))
		assert.Equal(t, 2, r.metric("spans_late"))

		r.after(time.Hour)
		assert.Zero(t, r.metric("buffer_bytes"), "the trace is forgotten after late_span_ttl")
		r.assertBalanced()
	})
}

func TestDroppedTokensAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, spans := start(t, func(c *Config) { c.Action = judge.Drop }), healthy(1, agenttest.Epoch)
		spans[1].SetEndTimestamp(spans[3].EndTimestamp() + 1e9)
		r.send(spans)
		assert.Empty(t, r.after(time.Minute))
		assert.Equal(t, 4, r.metric("spans_removed", "dropped"))
		assert.Equal(t, 300, r.metric("tokens_dropped", "input"))
		assert.Equal(t, 1, r.metric("findings", "outlives_agent"))
		assert.Equal(t, 1, r.metric("traces_released", "violated"))
	})
}

func TestNonGenAIWaitOfZero(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, func(c *Config) { c.Window.NonGenAIWait = 0 })
		r.send(nonGenAI(1))
		assert.Equal(t, nonGenAI(1).Canonical(), r.spans().Canonical())

		mixed := slices.Concat(nonGenAI(2), healthy(3, agenttest.Epoch))
		r.failWith(errUnavailable)
		require.ErrorIs(t, r.offer("", mixed), errUnavailable)
		assert.Zero(t, r.metric("spans_held"), "none of a refused request is kept")
		r.failWith(consumererror.NewPermanent(errUnavailable))
		r.send(nonGenAI(4))
		assert.Equal(t, 2, r.metric("spans_removed", "refused"))

		r.failWith(nil)
		r.send(mixed)
		assert.Len(t, r.spans(), 4)
		assert.Equal(t, healthyBill, r.after(time.Minute).Bill())
		r.assertBalanced()
	})
}

func TestAnyBatchingGivesTheSameSpans(t *testing.T) {
	var spans agenttest.Spans
	for n := range uint64(60) {
		spans = append(spans, agenttest.Generate(n, agenttest.Options{Faults: true, Echoes: true}).Spans...)
		spans = append(spans, nonGenAI(1000+n)...)
	}
	var first []string
	for _, size := range []int{len(spans), 1, 37} {
		bubble(t, strconv.Itoa(size), func(t *testing.T) {
			r := start(t, repairing, withBuffer(8))
			var senders sync.WaitGroup
			for request := range slices.Chunk(spans.Shuffled(rand.New(rand.NewPCG(1, uint64(size)))), size) {
				senders.Go(func() { assert.NoError(t, r.offer("", request)) })
			}
			senders.Wait()
			if out := r.after(3 * time.Minute).Canonical(); first == nil {
				first = out
			} else {
				assert.Equal(t, first, out)
			}
			r.assertBalanced()
		})
	}
}

func TestSpansThatComeWhileTheirTraceIsJudged(t *testing.T) {
	r := start(t, func(c *Config) {
		c.Window.GracePeriod, c.Window.NonGenAIWait, c.MaxBufferMiB = 0, time.Millisecond, 64
	})
	var want agenttest.Tokens
	var senders sync.WaitGroup
	total := 0
	for n := range uint64(200) {
		run := agenttest.Generate(n, agenttest.Options{Echoes: true})
		want.Add(run.Tokens)
		total += len(run.Spans)
		senders.Go(func() {
			for request := range slices.Chunk(run.Spans.Shuffled(rand.New(rand.NewPCG(n, 3))), 1) {
				engine.Wake(r.p)
				assert.NoError(t, r.offer("", request))
			}
		})
	}
	senders.Wait()
	r.stop()
	assert.Len(t, r.spans(), total)
	assert.Equal(t, want, r.spans().Bill())
}

func TestBatchesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		for n := range uint64(100) {
			r.send(heavy(n, 8<<10).Spans)
		}
		r.after(time.Minute)
		assert.Less(t, len(r.batches), 10, "traces that are due together leave together")
		for _, batch := range r.batches {
			assert.LessOrEqual(t, (&ptrace.ProtoMarshaler{}).TracesSize(batch), pack.MaxBatchBytes)
		}
		assert.Zero(t, r.metric("spans_held"))
	})
}

func TestRestartWithoutStorage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		before, spans := start(t, repairing), healthy(1, time.Now())
		before.send(spans[:1])
		before.after(time.Second)
		before.stop()
		assert.Equal(t, "shutdown", before.spans().Named("ask")[attr.Incomplete])
		require.ErrorIs(t, before.offer("", spans), engine.ErrStopped)

		after := start(t, repairing)
		after.send(spans[1:])
		out := slices.Concat(before.spans(), after.after(3*time.Minute))
		assert.Equal(t, "restart", out.Named("agent")[attr.Incomplete])
		assert.Equal(t, healthyBill, out.Bill())
		assert.Empty(t, out.With(attr.Findings))
	})
}

func TestTenantsShareNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, byTenant, func(c *Config) { c.MetadataCardinalityLimit = 2 })
		r.answerWith(func(ctx context.Context, _ ptrace.Traces) error {
			assert.Empty(t, client.FromContext(ctx).Metadata.Get("authorization"))
			return nil
		})
		spans := healthy(1, agenttest.Epoch)
		require.NoError(t, r.offer("a", spans))
		require.NoError(t, r.offer("b", spans))
		require.ErrorIs(t, r.offer("c", spans), engine.ErrTooManyTenants)
		r.after(time.Minute)
		require.NoError(t, r.offer("c", spans))
		r.after(time.Minute)
		for _, tenant := range []string{"a", "b", "c"} {
			assert.Equal(t, healthyBill, r.spansOf(tenant).Bill(), tenant)
		}
	})
}

func TestSpansWithoutATraceIDAreNeverDroppedAndHaveNoHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, spans := start(t, func(c *Config) { c.Action = judge.Drop }), healthy(1, agenttest.Epoch)
		spans[1].SetEndTimestamp(0)
		for _, span := range spans {
			span.SetTraceID(pcommon.TraceID{})
		}
		r.send(spans)
		assert.Len(t, r.after(3*time.Minute), 4)
		assert.Zero(t, r.metric("buffer_bytes"))
	})
}

func TestFaultInTheJudgeLosesNoSpan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, spans := newRig(t), healthy(1, agenttest.Epoch)
		engine.BreakJudge(r.p)
		require.NoError(t, r.p.Start(t.Context(), nil))
		r.send(spans)
		assert.Equal(t, spans.Canonical(), r.after(time.Minute).Canonical())
		assert.Equal(t, 2, r.logs.FilterLevelExact(zap.ErrorLevel).Len())
		r.assertBalanced()
	})
}

func TestRunThatPassesMaxAgeBillsItsAgentAndIsJudged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, b := start(t), agenttest.NewBuilder(1)
		agent := b.Add(agenttest.Root, "agent", 0, 1e6, agenttest.Agent("planner").With(agenttest.Usage(312, 24)))
		for minute := range 17 {
			b.Add(agent, "tool", minute*60_000, minute*60_000+500, agenttest.Tool("search", strconv.Itoa(minute)))
			r.send(b.Spans[minute+1:])
			r.after(59 * time.Second)
		}
		r.send(b.Spans[:1])
		out := r.after(time.Minute)
		assert.Equal(t, agenttest.Tokens{Input: 312, Output: 24}, out.Bill())
		assert.Subset(t, out.Named("agent"), agenttest.Attributes{attr.Incomplete: "max_age", attr.History: "whole", attr.Part: int64(2)})
	})
}

func TestStartThatIsNoDateIsNoRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		for n, began := range []pcommon.Timestamp{0, pcommon.Timestamp(time.Now().UnixMicro())} {
			spans := healthy(uint64(n), time.Now())
			spans[0].SetStartTimestamp(began)
			r.send(spans)
		}
		assert.Len(t, r.after(time.Minute), 8)
		assert.Empty(t, r.spans().With(attr.Incomplete))
	})
}

func TestMarksOfAnUntrustedSenderAreRemoved(t *testing.T) {
	for _, wait := range []time.Duration{0, time.Second} {
		bubble(t, wait.String(), func(t *testing.T) {
			r := start(t, func(c *Config) { c.TrustUpstream, c.Window.NonGenAIWait = false, wait })
			spans := slices.Concat(healthy(1, agenttest.Epoch), nonGenAI(2))
			spans[0].Attributes().PutBool(attr.Synthetic, true)
			spans[2].Attributes().PutInt(attr.Original+"gen_ai.usage.input_tokens", 1)
			spans[4].Attributes().PutInt(attr.BillableInput, 999)
			spans[5].Events().AppendEmpty().SetName(attr.CallEvent)
			r.send(spans)
			out := r.after(time.Minute)
			assert.Equal(t, healthyBill, out.Bill())
			assert.Subset(t, out.Canonical(), nonGenAI(2).Canonical())
			assert.Equal(t, 4, r.metric("spans_untrusted"))
		})
	}
}

func TestWaitThatMaxAgeEndsIsWarnedOf(t *testing.T) {
	assert.Zero(t, start(t).logs.Len())
	r := start(t, func(c *Config) { c.Window.MaxAge = c.Window.IdleTimeout })
	assert.Equal(t, 1, r.logs.FilterLevelExact(zap.WarnLevel).FilterMessageSnippet("window::idle_timeout").Len())
}
