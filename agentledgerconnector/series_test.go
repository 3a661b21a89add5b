package agentledgerconnector

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgerconnector/internal/metadata"
)

// tokensPerRun is the input and output of judged.
const tokensPerRun = 110

// scraped keeps totals of tokens as the Prometheus exporter does, and their increase as Prometheus sees it.
type scraped struct {
	mu       sync.Mutex
	err      error
	totals   map[string]exported
	samples  map[string]int64
	increase int64
}

type exported struct {
	value int64
	end   pcommon.Timestamp
}

func startScraped(t *testing.T, settings string) (*scraped, connector.Traces) {
	config, err := load(t, settings)
	require.NoError(t, err)
	s := &scraped{totals: map[string]exported{}}
	c, err := NewFactory().CreateTracesToMetrics(t.Context(), connectortest.NewNopSettings(metadata.Type), config, s)
	require.NoError(t, err)
	require.NoError(t, c.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { assert.NoError(t, c.Shutdown(context.Background())) })
	return s, c
}

func (*scraped) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (s *scraped) ConsumeMetrics(_ context.Context, metrics pmetric.Metrics) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, metric := range metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().All() {
		if metric.Name() != tokens.name || s.err != nil {
			continue
		}
		for _, point := range metric.Sum().DataPoints().All() {
			id, total := fmt.Sprint(point.Attributes().AsRaw()), point.IntValue()
			if last := s.totals[id]; last.end == point.StartTimestamp() {
				total += last.value
			}
			s.totals[id] = exported{total, point.Timestamp()}
		}
	}
	return s.err
}

func (s *scraped) failWith(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = err
}

// after waits, scrapes, and returns the increase so far.
func (s *scraped) after(wait time.Duration) int64 {
	const expiration = 48 * time.Hour
	time.Sleep(wait)
	s.mu.Lock()
	defer s.mu.Unlock()
	samples := map[string]int64{}
	for id, total := range s.totals {
		if time.Since(total.end.AsTime()) > expiration {
			delete(s.totals, id)
			continue
		}
		samples[id] = total.value
		if last, seen := s.samples[id]; seen && total.value >= last {
			s.increase += total.value - last
		} else if seen {
			s.increase += total.value
		}
	}
	s.samples = samples
	return s.increase
}

func TestEveryRunIsAnIncrease(t *testing.T) {
	for delay, isExact := range map[string]bool{"2m": true, "0s": false} {
		synctest.Test(t, func(t *testing.T) {
			// Two teams fit. The others overflow, or take the place of an idle one.
			s, c := startScraped(t, "{dimensions: [team], cardinality_limit: 8, new_series_delay: "+delay+"}")
			random := rand.New(rand.NewPCG(1, 2))
			var want int64
			for range 12 {
				for range 1 + random.IntN(4) {
					require.NoError(t, c.ConsumeTraces(t.Context(), judged(t, fmt.Sprint(random.IntN(4)))))
					want += tokensPerRun
					s.after(time.Minute)
				}
				s.after(2 * time.Minute)
				s.after([]time.Duration{time.Minute, 25 * time.Hour, 49 * time.Hour}[random.IntN(3)])
			}
			assert.Equal(t, isExact, want == s.after(0), "new_series_delay %s: %d of %d", delay, s.after(0), want)
		})
	}
}

func TestHeldSumsOutlastErrorsAndLeaveAtShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, c := startScraped(t, "{dimensions: [team], new_series_delay: 2m}")
		s.failWith(errors.New("unavailable"))
		require.Error(t, c.ConsumeTraces(t.Context(), judged(t, "a")))
		s.failWith(nil)
		require.NoError(t, c.ConsumeTraces(t.Context(), judged(t, "a")))
		assert.Zero(t, s.after(time.Minute))

		s.failWith(errors.New("unavailable"))
		assert.Zero(t, s.after(5*time.Minute))
		s.failWith(nil)
		assert.EqualValues(t, tokensPerRun, s.after(time.Minute), "a batch that came again counts once")

		require.NoError(t, c.ConsumeTraces(t.Context(), judged(t, "b")))
		assert.EqualValues(t, tokensPerRun, s.after(time.Minute))
		require.NoError(t, c.Shutdown(t.Context()))
		assert.EqualValues(t, 2*tokensPerRun, s.after(0))
	})
}

func TestBadDelay(t *testing.T) {
	for _, delay := range []time.Duration{-time.Second, 2 * time.Hour} {
		config := Config{CardinalityLimit: 1, NewSeriesDelay: delay}
		require.ErrorContains(t, config.Validate(), "new_series_delay is "+delay.String())
	}
}
