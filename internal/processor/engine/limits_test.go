package engine_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/engine"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/storetest"
)

// prompted is a whole run of one model call.
func prompted(number uint64, prompt string, requests ...agenttest.Request) agenttest.Spans {
	b := agenttest.NewBuilder(number)
	b.Add(b.Add(agenttest.Root, "agent", 0, 10, agenttest.Agent("a")), "chat", 1, 5, agenttest.Chat(1, 1, requests...).With(agenttest.Attributes{"prompt": prompt}))
	return b.Spans
}

func repetitive(size int) string { return strings.Repeat("a", size) }

func TestSpansDueSoonAreCompressedBeforeAnyIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, withBuffer(4))
		for n := range uint64(200) {
			r.send(prompted(n, repetitive(64<<10)))
		}
		assert.Empty(t, r.after(time.Minute).With(attr.Incomplete))
	})
}

func TestWithRoomOnlyIdleTracesAreCompressed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, withBuffer(4))
		for n := range uint64(20) {
			r.send(prompted(n, repetitive(64<<10), search))
		}
		require.Empty(t, r.after(40*time.Second), "each waits for its tool's span")
		assert.Greater(t, r.metric("buffer_bytes"), 20*64<<10)
		require.Empty(t, r.after(10*time.Second))
		assert.Less(t, r.metric("buffer_bytes"), 1<<19)
	})
}

func TestOnlyAsMuchIsCompressedAsMemoryIsShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, withBuffer(4))
		for n := range uint64(100) {
			r.send(prompted(n, repetitive(64<<10))[1:])
		}
		assert.InDelta(t, 2<<20-50<<10, r.metric("buffer_bytes"), 50<<10)
	})
}

func TestOutputThatWaitsIsCompressed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, withBuffer(16))
		r.answerWith(hang)
		for n := range uint64(60) {
			r.send(prompted(n, repetitive(128<<10)))
			r.after(time.Second)
		}
		r.after(time.Minute)
		assert.Less(t, r.metric("buffer_bytes"), 5<<20)
	})
}

func TestRequestOfAStalledTenantIsRefusedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, n := start(t, withBuffer(1)), uint64(0)
		r.answerWith(hang)
		for r.offer("", heavy(n, 8<<10).Spans) == nil {
			n++
		}
		r.after(time.Minute)
		began := time.Now()
		require.ErrorIs(t, r.offer("", heavy(n, 64<<10).Spans), engine.ErrBufferFull)
		assert.Zero(t, time.Since(began))
	})
}

func TestNothingLeavesEarlyWhileWorkersAreBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, rng := newRig(t, withBuffer(1)), rand.New(rand.NewPCG(1, 1))
		r.send(healthy(0, agenttest.Epoch))
		time.Sleep(time.Minute)
		for n := uint64(1); r.offer("", prompted(n, noise(rng, 8<<10))) == nil; {
			n++
		}
		assert.Zero(t, engine.Leaving(r.p))
		require.NoError(t, r.p.Start(t.Context(), nil))
	})
}

func TestRoundsAreBounded(t *testing.T) {
	for name, test := range map[string]struct {
		buffer, prompt int
		quiet          time.Duration
		most           []int
	}{
		"by their size":                  {buffer: 512, prompt: 512 << 10, most: []int{5, 5}},
		"by what unpacking takes":        {buffer: 512, prompt: 512 << 10, quiet: time.Minute, most: []int{2, 2}},
		"by the memory that judging has": {buffer: 2, prompt: 100 << 10, most: []int{5, 0}},
	} {
		bubble(t, name, func(t *testing.T) {
			r := newRig(t, withBuffer(test.buffer), func(c *Config) { c.Window.GracePeriod = 90 * time.Second })
			for n := range uint64(40) {
				r.send(prompted(n, repetitive(test.prompt)))
			}
			r.after(test.quiet)
			r.send(nonGenAI(99)) // Each request looks for traces to compress.
			taken := 0
			for _, most := range test.most {
				round := engine.TakeRound(r.p)
				assert.LessOrEqual(t, round, most)
				taken += round
			}
			assert.Positive(t, taken)
		})
	}
}

func TestOneTracesHistoryIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, b := start(t, withBuffer(4)), agenttest.NewBuilder(1)
		agent := b.Add(agenttest.Root, "agent", 0, 1e7, agenttest.Agent("a"))
		for i := range 5000 {
			if b.Add(agent, "chat", 300*i, 300*i+100, agenttest.Chat(1, 1)); i%250 == 249 {
				r.send(b.Spans[i-249 : i+1])
				r.after(3 * time.Minute)
			}
		}
		assert.Less(t, r.metric("buffer_bytes"), engine.MaxTraceHistory(r.p))
	})
}

func TestOtherTrafficCannotCrowdOutHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, withBuffer(1))
		for n := range uint64(2000) {
			if r.send(nonGenAI(n)); n%100 == 0 {
				r.after(time.Minute)
			}
		}
		r.after(time.Minute)
		assert.LessOrEqual(t, r.metric("buffer_bytes"), 1<<20/16)
	})
}

func TestReleaseThatWaitsForDeliveryKeepsNoHistory(t *testing.T) {
	assert.Zero(t, engine.KeptForDelivery(startOn(t, storetest.NewDisk()).p))
}
