package main

import (
	"context"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/agentcontractprocessor/agentcontractprocessor"
)

// BenchmarkInProcess is for profiles. It plays the workloads as fast as they go, from protobuf to a counter.
func BenchmarkInProcess(b *testing.B) {
	for _, c := range []struct {
		name         string
		source       func() (source, error)
		nonGenAIWait string
	}{{"agents", agents, "10s"}, {"mix", mix, "0s"}} {
		b.Run(c.name, func(b *testing.B) {
			trace, err := c.source()
			require.NoError(b, err)
			w := newWorkload(c.name, trace, 1400, 30*time.Second)
			moveOffHeap(b, w)
			before := ownCPU()
			for b.Loop() {
				playInProcess(b, w, map[string]any{
					"action": "repair", "max_buffer_mib": 4096, "window": map[string]any{"grace_period": "1ms", "non_genai_wait": c.nonGenAIWait},
				})
			}
			b.ReportMetric(ratio(int(ownCPU()-before), b.N*w.spans), "cpu-ns/span")
		})
	}
}

// moveOffHeap keeps the requests from making garbage collections rarer than they are in a collector.
func moveOffHeap(b *testing.B, w *workload) {
	whole, err := syscall.Mmap(-1, 0, w.bytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, syscall.Munmap(whole)) })
	rest := whole
	for i := range w.requests {
		size := copy(rest, w.requests[i].body)
		w.requests[i].body, rest = rest[:size], rest[size:]
	}
}

func playInProcess(b *testing.B, w *workload, settings map[string]any) {
	var out atomic.Int64
	next, err := consumer.NewTraces(func(_ context.Context, td ptrace.Traces) error {
		out.Add(int64(td.SpanCount()))
		return nil
	})
	require.NoError(b, err)
	factory := agentcontractprocessor.NewFactory()
	config := factory.CreateDefaultConfig()
	require.NoError(b, confmap.NewFromStringMap(settings).Unmarshal(config))
	p, err := factory.CreateTraces(b.Context(), processortest.NewNopSettings(factory.Type()), config, next)
	require.NoError(b, err)
	require.NoError(b, p.Start(b.Context(), componenttest.NewNopHost()))
	for _, r := range w.requests {
		td, err := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(r.body)
		require.NoError(b, err)
		require.NoError(b, p.ConsumeTraces(b.Context(), td))
	}
	require.NoError(b, p.Shutdown(b.Context()))
	require.GreaterOrEqual(b, int(out.Load()), w.spans)
}

func ownCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
