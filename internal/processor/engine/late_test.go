package engine_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/engine"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/storetest"
)

// longRun returns an agent with its total, then a model call and a tool for each turn.
func longRun(turns int) *agenttest.Builder {
	b := agenttest.NewBuilder(1)
	agent := b.Add(agenttest.Root, "agent", 0, 1e9, agenttest.Agent("coder").With(agenttest.Usage(100*int64(turns), 10*int64(turns))))
	for turn := range turns {
		request := agenttest.Request{Name: "search", ID: fmt.Sprint("call_", turn)}
		b.Add(agent, "chat", 1000*turn, 1000*turn+500, agenttest.Chat(100, 10, request))
		b.Add(agent, "tool", 1000*turn+500, 1000*turn+900, agenttest.Tool(request.Name, request.ID))
	}
	return b
}

// BenchmarkLateTurn measures a model call and a tool that come to a trace whose earlier spans have left, with storage.
func BenchmarkLateTurn(b *testing.B) {
	const turns = 128
	for _, remembered := range []int{200, 1000, 16_000} {
		b.Run(fmt.Sprint(remembered), func(b *testing.B) {
			spans := longRun(remembered/2 + turns).Spans[1:]
			var took time.Duration
			written := 0
			for b.Loop() {
				d := storetest.NewDisk()
				r := startOn(b, d, repairing)
				release := engine.Releaser(r.p)
				play := func(part agenttest.Spans) {
					r.send(part)
					release()
				}
				// The history comes in two parts, as the first late one reads it all.
				play(spans[:remembered-2])
				play(spans[remembered-2 : remembered])
				runtime.GC()
				began, before := time.Now(), d.Written
				for turn := range slices.Chunk(spans[remembered:], 2) {
					play(turn)
				}
				took += time.Since(began)
				r.stop()
				written += d.Written - before
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(took.Microseconds())/float64(b.N*turns), "µs/turn")
			b.ReportMetric(float64(written)/float64(b.N*turns), "stored-B/turn")
		})
	}
}

func TestLongHistoryIsStoredOnceAndOutlastsARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const early, late = 1000, 40
		d, b := storetest.NewDisk(), longRun(early+late)
		before := startOn(t, d)
		before.send(b.Spans[1 : 1+2*early])
		before.after(3 * time.Minute)
		for turn := early; turn < early+late; turn++ {
			written := d.Written
			before.send(b.Spans[1+2*turn:][:2])
			if before.after(3 * time.Minute); turn > early {
				assert.Less(t, d.Written-written, 24<<10, "the history has over 100 KiB")
			}
		}
		before.stop()

		after := startOn(t, d)
		after.send(b.Spans[:3])
		out := after.after(3 * time.Minute)
		assert.Len(t, out, 1, "the resent turn is known")
		assert.Zero(t, out.Bill())
		assert.Empty(t, out.With(attr.Incomplete))
		assert.EqualValues(t, 100*(early+late), out.Named("agent")[attr.TotalInput])
	})
}
