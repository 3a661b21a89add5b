package guard_test

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/agentcontractprocessor/agentcontractprocessor/guard"
)

// backend keeps its spans through a shutdown, which the in-memory exporter does not.
type backend struct{ *tracetest.InMemoryExporter }

func (backend) Shutdown(context.Context) error { return nil }

func TestShutdown40msBeforeAToolEnds(t *testing.T) {
	const toolTime = 500 * time.Millisecond
	tests := map[string]struct {
		drain bool
		want  []string
	}{
		"with Drain no span is lost": {true, []string{"m", "planner", "send", "send[a]"}},
		"without it the tool's are":  {false, []string{"m", "planner"}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				exporter := backend{tracetest.NewInMemoryExporter()}
				provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter))
				g, err := guard.New(guard.WithTracerProvider(provider))
				require.NoError(t, err)
				f := &fixture{Guard: g, t: t}

				ctx, agent := g.StartAgent(t.Context(), "planner")
				result := runInBackground(ctx, f.ask(ctx, "a", "send"), takes(toolTime))
				require.NoError(t, agent.End(ctx, nil))

				time.Sleep(toolTime - 40*time.Millisecond)
				if test.drain {
					require.NoError(t, g.Drain(t.Context()))
				}
				require.NoError(t, provider.Shutdown(t.Context()))
				require.NoError(t, <-result)

				var exported []string
				for _, span := range exporter.GetSpans().Snapshots() {
					exported = append(exported, label(span))
				}
				assert.Equal(t, test.want, exported)
			})
		})
	}
}

func TestDrainEndsWhatIsOpenAtItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, containment)
		ctx, agent := f.StartAgent(t.Context(), "planner")
		result := runInBackground(ctx, f.ask(ctx, "a", "slow"), takes(time.Hour))
		_, model := f.StartModelCall(ctx, guard.Request{Model: "stuck"})

		err := f.Drain(within(t, time.Second))

		require.ErrorIs(t, err, guard.ErrUnfinished)
		require.EqualError(t, err, `model call "stuck": work is unfinished
call "a" to tool "slow": work is unfinished
agent "planner": work is unfinished`)
		want := []string{"planner !drained", "  m", "    slow[a] expired !expired", "      slow !expired", "  stuck !drained"}
		f.requireTree(want...)

		// The owners catch up, and change nothing.
		require.ErrorIs(t, <-result, guard.ErrResolved)
		model.End(response, nil)
		require.NoError(t, agent.End(ctx, nil))
		f.requireTree(want...)
	})
}

func TestDrainWithNothingOpenIgnoresItsDeadline(t *testing.T) {
	require.NoError(t, newFixture(t).Drain(within(t, 0)))
}

// Tools, agents and the drain all give up at the same instant, so the scheduler picks the order.
func TestEveryCallGetsOneOutcomeWhenDeadlinesRace(t *testing.T) {
	const agents, callsEach = 20, 10
	for _, closure := range []guard.Closure{guard.Optimistic, guard.Containment} {
		for _, retries := range []guard.Retries{guard.LogicalCall, guard.UniqueIDs} {
			t.Run(string(closure)+" "+string(retries), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					f := newFixture(t, guard.WithClosure(closure), guard.WithRetries(retries))
					deadline := within(t, time.Second)
					var running sync.WaitGroup
					for range agents {
						ctx, agent := f.StartAgent(t.Context(), "planner")
						for i := range callsEach {
							call := f.ask(ctx, strconv.Itoa(i), "search")
							running.Go(func() {
								_ = call.Attempt(ctx, takes(time.Second))
								_ = call.Run(ctx, succeed)
							})
						}
						running.Go(func() { _ = agent.End(deadline, nil) })
					}

					_ = f.Drain(deadline)

					spans, outcomes := f.recorder.Ended(), 0
					running.Wait()
					assert.Len(t, f.recorder.Started(), len(spans), "no span is open after Drain")
					for _, span := range spans {
						if attributes(span)["gen_ai.tool.call.outcome"] != "" {
							outcomes++
						}
					}
					assert.Equal(t, agents*callsEach, outcomes)
				})
			})
		}
	}
}
