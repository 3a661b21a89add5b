package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

func TestKill(t *testing.T) {
	// The gateway example has the exporter's persistent queue behind the processor.
	for example, extra := range map[string]string{"repair": withStorage, "gateway": "{}"} {
		t.Run(example, func(t *testing.T) {
			var got tally
			c := harness.Run(t, harness.Setup{Example: example, Configs: []string{harness.Quick, extra}, Env: harness.Serve(t, got.add).Env()})
			agents, rng := launch(t, harness.Dial(t, c), 10, messy), rand.New(rand.NewPCG(1, 1))
			for range size(8, 100) {
				// Some moments fall in start-up and recovery.
				time.Sleep(time.Duration(rng.IntN(2500)) * time.Millisecond)
				require.True(t, c.Kill(), "the collector ended by itself")
				require.NoError(t, c.Launch())
			}
			want := agents.finish(t)
			assert.Zero(t, c.Drain(t).Ours("storage_faults"))
			if got.assertExact(t, want); example == "gateway" {
				assertLedger(t, c.Database(), want)
			}
		})
	}
}

func TestSignals(t *testing.T) {
	restarts := map[string]func(*harness.Collector) error{
		"SIGTERM": func(c *harness.Collector) error { return errors.Join(c.Stop(), c.Start()) },
		"SIGHUP":  (*harness.Collector).Reload,
	}
	for signal, restart := range restarts {
		for _, stored := range []bool{true, false} {
			t.Run(fmt.Sprint(signal, " storage=", stored), func(t *testing.T) {
				var got tally
				setup := harness.Setup{Example: "repair", Env: harness.Serve(t, got.add).Env(), Configs: []string{
					harness.Settings("action: annotate, window: {grace_period: 1s, idle_timeout: 8s, non_genai_wait: 1s}"),
				}}
				if stored {
					setup.Configs = append(setup.Configs, withStorage)
				}
				c := harness.Run(t, setup)
				// Two spans that record one request are told apart only by their history, which needs storage.
				agents := launch(t, harness.Dial(t, c), 10, agenttest.Options{Echoes: stored})
				for range size(3, 20) {
					time.Sleep(1300 * time.Millisecond)
					require.NoError(t, restart(c))
				}
				want := agents.finish(t)
				c.Drain(t)
				got.assertExact(t, want)
				assert.Zero(t, got.errors, "false errors on healthy runs")
			})
		}
	}
}

func TestFullDiskRefusesRequests(t *testing.T) {
	var got tally
	c := harness.Run(t, harness.Setup{Example: "repair", Env: harness.Serve(t, got.add).Env(), Configs: []string{
		harness.Quick, withStorage, "extensions: {file_storage: {max_size: 4194304}}",
	}})
	sender, prompts := harness.Dial(t, c), noise(16<<10)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	var want truth
	for n := range uint64(size(300, 1000)) {
		run := agenttest.Generate(n, agenttest.Options{Prompt: prompts})
		require.NoError(t, sender.Send(ctx, run.Spans.Traces()))
		want.add(run.Spans, run.Tokens)
	}
	assert.Positive(t, c.Drain(t).Sum("otelcol_processor_agent_contract_spans_refused", `reason="storage"`))
	got.assertExact(t, &want)
}
