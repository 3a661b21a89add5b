package engine_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/engine"
)

func TestOverloadReleasesEarlyAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, withBuffer(1))
		var want agenttest.Tokens
		var rest []agenttest.Spans
		total := 0
		for n := range uint64(400) {
			run := heavy(n, 8<<10)
			want.Add(run.Tokens)
			total, rest = total+len(run.Spans), append(rest, run.Spans[len(run.Spans)-1:])
			r.send(run.Spans[:len(run.Spans)-1])
			assert.LessOrEqual(t, r.metric("buffer_bytes"), 1<<20)
		}
		for _, spans := range rest {
			r.send(spans)
		}
		out := r.after(3 * time.Minute)
		assert.Len(t, out, total)
		assert.Equal(t, want, out.Bill())
		assert.Empty(t, out.With(attr.Findings))
		assert.Positive(t, r.metric("traces_released", "memory"))
		r.assertBalanced()
	})
}

func TestRunawayTracePushesNoOtherOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, small := start(t, withBuffer(1)), healthy(1, agenttest.Epoch)
		r.send(small[:2])
		b, rng := agenttest.NewBuilder(2), rand.New(rand.NewPCG(1, 1))
		agent := b.Add(agenttest.Root, "runaway", 0, 1e6, agenttest.Agent("runaway"))
		for i := range 1000 {
			b.Add(agent, "chat", 300*i, 300*i+100, agenttest.Chat(1, 1).With(agenttest.Attributes{"gen_ai.input.messages": noise(rng, 4<<10)}))
			r.send(b.Spans[i+1:])
		}
		r.send(small[2:])
		out := r.after(3 * time.Minute)
		assert.Equal(t, "clean", out.Named("agent")[attr.Verdict])
		assert.Equal(t, agenttest.Tokens{Input: 1300, Output: 1030}, out.Bill())
	})
}

// The test plays a slow worker, who keeps a trace while its next spans fill the buffer.
func TestCheckedOutRunawayPushesNoOtherOut(t *testing.T) {
	for name, release := range map[string]bool{"released": true, "put back": false} {
		bubble(t, name, func(t *testing.T) {
			r, small := newRig(t, withBuffer(4)), healthy(1, agenttest.Epoch)
			runaway, rng := agenttest.NewBuilder(2), rand.New(rand.NewPCG(1, 1))
			grow := func() {
				calls := len(runaway.Spans)
				runaway.Add(agenttest.Root, "chat", 300*calls, 300*calls+100, agenttest.Chat(1, 1).With(agenttest.Attributes{"gen_ai.input.messages": noise(rng, 16<<10)}))
				r.send(runaway.Spans[calls:])
			}
			grow()
			giveBack := engine.CheckOut(t, r.p)

			r.send(small[:2])
			for r.metric("buffer_bytes") < 4<<20*2/3 {
				grow()
			}
			giveBack(release)
			r.send(small[2:])
			require.NoError(t, r.p.Start(t.Context(), nil))

			out := r.after(3 * time.Minute)
			assert.Len(t, out, len(small)+len(runaway.Spans))
			assert.Equal(t, "clean", out.Named("agent")[attr.Verdict])
			assert.Zero(t, engine.Leaving(r.p))
		})
	}
}

func TestBlockedTenantsAreRefusedAndOthersAreNot(t *testing.T) {
	for name, hangs := range map[string]bool{"failing": false, "hanging": true} {
		bubble(t, name, func(t *testing.T) {
			r, outage := start(t, withBuffer(4), byTenant), make(chan struct{})
			r.answerWith(func(ctx context.Context, _ ptrace.Traces) error {
				if tenantOf(ctx) == "flowing" {
					return nil
				}
				if hangs {
					<-outage
				}
				return errUnavailable
			})
			accepted := 0
			for n := range uint64(600) {
				spans := heavy(n, 4<<10).Spans
				if err := r.offer(fmt.Sprint("blocked", n%3), spans); err == nil {
					accepted += len(spans)
				} else {
					require.ErrorIs(t, err, engine.ErrBufferFull)
					require.False(t, consumererror.IsPermanent(err))
				}
				if r.after(time.Second); n%10 == 0 {
					require.NoError(t, r.offer("flowing", healthy(n, agenttest.Epoch)))
				}
			}
			r.after(time.Minute)
			assert.Positive(t, r.metric("spans_refused", "buffer_full"))
			assert.Len(t, r.spansOf("flowing"), 60*4)
			assert.Empty(t, r.spansOf("flowing").With(attr.Incomplete))

			r.failWith(nil)
			close(outage)
			assert.Len(t, r.after(3*time.Minute), accepted+60*4)
			r.assertBalanced()
		})
	}
}

func TestHangingBackendRefusesRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, withBuffer(1))
		r.answerWith(hang)
		var err error
		for n := uint64(0); err == nil && n < 1000; n++ {
			err = r.offer("", heavy(n, 8<<10).Spans)
		}
		require.ErrorIs(t, err, engine.ErrBufferFull)
		assert.LessOrEqual(t, r.metric("buffer_bytes"), 1<<20)
	})
}

func TestRequestLargerThanTheBudgetGoesThrough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, run := start(t, withBuffer(1)), heavy(1, 2<<20)
		r.send(nonGenAI(2))
		r.send(run.Spans)
		assert.Equal(t, run.Tokens, r.after(time.Second).Bill())
	})
}

func TestOldestHistoriesShrinkToTheirIDs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, first := start(t, withBuffer(1)), healthy(0, agenttest.Epoch)
		r.send(first[:3])
		r.after(3 * time.Minute)
		for n := range uint64(1500) {
			if r.send(healthy(n+1, agenttest.Epoch)); n%50 == 0 {
				r.after(11 * time.Second)
			}
		}
		r.send(first[3:])
		out := r.after(time.Minute)
		assert.Len(t, out.With(attr.Late), 1)
		assert.Equal(t, "memory", out.With(attr.Late).Named("agent")[attr.Incomplete])
		assert.Equal(t, agenttest.Tokens{Input: 1501 * 300, Output: 1501 * 30}, out.Bill())
	})
}

func TestBudgetFollowsRealHeap(t *testing.T) {
	recording, err := agenttest.Read("../../../testdata/corpus/vercel-ai-genai/subagent.json")
	require.NoError(t, err)
	require.Len(t, recording, 12)
	for name, quiet := range map[string]time.Duration{"uncompressed": 0, "packed": time.Minute} {
		bubble(t, name, func(t *testing.T) {
			const traces = 1500
			r := start(t, repairing, func(c *Config) { c.Window.GracePeriod = 90 * time.Second })
			r.failWith(consumererror.NewPermanent(errUnavailable))
			idle := agenttest.LiveHeap()
			for n := range uint64(traces) {
				for _, span := range recording {
					span.SetTraceID(agenttest.NewBuilder(n).ID)
				}
				r.send(recording[:6])
				r.send(recording[6:])
			}
			r.after(quiet)
			waiting := agenttest.LiveHeap() - idle
			assert.InEpsilon(t, waiting, r.metric("buffer_bytes"), 0.2)

			r.after(3 * time.Minute)
			counted := r.metric("buffer_bytes")
			r.stop()
			history := agenttest.LiveHeap() - idle
			assert.InEpsilon(t, history, counted, 0.2)
			assert.Less(t, history/traces, 1000)
			t.Logf("a trace of 12 spans takes %d bytes while it waits, and %d as history", waiting/traces, history/traces)
		})
	}
}
