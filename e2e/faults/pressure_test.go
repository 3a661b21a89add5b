package faults

import (
	"context"
	"fmt"
	"net/http/httptest"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

var (
	refusing = func(context.Context) error { return status.Error(codes.Unavailable, "down") }
	hanging  = func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}
)

func TestBackendAnswers503ThenHangsThenRecovers(t *testing.T) {
	var got tally
	backend := harness.Serve(t, got.add)
	server := httptest.NewServer(backend)
	defer server.Close()
	c := harness.Run(t, harness.Setup{Example: "repair", Configs: []string{harness.Quick, quickRetry, `
exporters:
  otlp_http: {endpoint: "` + server.URL + `", timeout: 2s, compression: none, sending_queue: {enabled: false}, retry_on_failure: {enabled: false}}
service: {pipelines: {traces: {exporters: [otlp_http]}}}`}})
	agents := launch(t, harness.Dial(t, c), 10, messy)
	for _, fault := range []*func(context.Context) error{nil, &refusing, &hanging} {
		backend.Fault.Store(fault)
		time.Sleep(time.Duration(size(3, 30)) * time.Second)
	}
	want := agents.finish(t)
	harness.Await(t, "the counts to balance during the outage", func() bool { return c.Metrics(t).Balanced() })
	assert.Positive(t, c.Metrics(t).Ours("spans_held"))
	backend.Fault.Store(nil)
	c.Drain(t)
	got.assertExact(t, want)
}

func TestTenTimesTheBuffer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("peak memory is read from /proc")
	}
	buffer := size(128, 256) << 20
	for name, fault := range map[string]*func(context.Context) error{"backend up": nil, "backend down": &refusing} {
		t.Run(name, func(t *testing.T) {
			var got tally
			backend := harness.Serve(t, got.add)
			backend.Fault.Store(fault)
			c := harness.Run(t, harness.Setup{Example: "repair", Env: backend.Env(), Configs: []string{
				quickRetry, "exporters: {otlp_grpc: {compression: none}}",
				harness.Settings(fmt.Sprint("window: {grace_period: 15s}, max_buffer_mib: ", buffer>>20)),
			}})
			time.Sleep(time.Second)
			idle, _, err := c.Memory()
			require.NoError(t, err)

			sender, options := harness.Dial(t, c), agenttest.Options{Prompt: noise(16 << 10)}
			var want truth
			traces := 0
			for offered, n := 0, uint64(0); offered < 10*buffer; {
				var request agenttest.Run
				first := n
				for ; len(request.Spans) < 128; n++ {
					run := agenttest.Generate(n, options)
					request.Spans = append(request.Spans, run.Spans...)
					request.Tokens.Add(run.Tokens)
				}
				td := request.Spans.Traces()
				offered += (&ptrace.ProtoMarshaler{}).TracesSize(td)
				acknowledged, err := sender.Offer(t.Context(), td)
				require.NoError(t, err)
				if acknowledged {
					want.add(request.Spans, request.Tokens)
					traces += int(n - first)
				}
			}
			// Memory peaks when waiting traces become undelivered output, so the outage outlasts their wait.
			harness.Await(t, "every trace to be judged", func() bool { return c.Metrics(t).Ours("traces_released") >= traces })
			backend.Fault.Store(nil)
			c.Drain(t)
			got.assertExact(t, &want)
			assert.Len(t, want.ids, got.count(), "no span of a refused request comes out")

			_, peak, err := c.Memory()
			require.NoError(t, err)
			t.Logf("buffer %d MiB, idle %d MiB, peak %d MiB, %d requests refused", buffer>>20, idle>>20, peak>>20, sender.Retries.Load())
			assert.Less(t, peak, 2*buffer+idle)
		})
	}
}

func TestOneTraceOf200000Spans(t *testing.T) {
	var got tally
	c := harness.Run(t, harness.Setup{Example: "repair", Configs: []string{harness.Quick}, Env: harness.Serve(t, got.add).Env()})
	const turns = 100_000
	b := agenttest.NewBuilder(1)
	agent := b.Add(agenttest.Root, "agent", 0, 400*turns, agenttest.Agent("planner").With(agenttest.Usage(5*turns, turns)))
	for i := range turns {
		id := "call_" + strconv.Itoa(i)
		b.Add(agent, "chat", 400*i, 400*i+200, agenttest.Chat(5, 1, agenttest.Request{Name: "search", ID: id}))
		b.Add(agent, "tool", 400*i+210, 400*i+300, agenttest.Tool("search", id))
	}
	var want truth
	want.add(b.Spans, agenttest.Tokens{Input: 5 * turns, Output: turns})
	require.NoError(t, harness.Dial(t, c).SendSpans(t.Context(), b.Spans.ByEnd(), 2000))
	c.Drain(t)
	got.assertExact(t, &want)
	assert.Zero(t, got.errors)
}

func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("run make test-soak")
	}
	var got tally
	c := harness.Run(t, harness.Setup{Example: "gateway", Env: harness.Serve(t, got.add).Env(), Configs: []string{
		harness.Settings("action: repair, window: {idle_timeout: 20s, late_span_ttl: 1m}"),
	}})
	agents := launch(t, harness.Dial(t, c), 10, agenttest.Options{Faults: true, Echoes: true, Prompt: noise(2 << 10)})
	var peaks [10]int
	for i := range 10 * len(peaks) {
		time.Sleep(*soak / time.Duration(10*len(peaks)))
		now, _, err := c.Memory()
		require.NoError(t, err)
		peaks[i/10] = max(peaks[i/10], now>>20)
	}
	want := agents.finish(t)
	c.Drain(t)
	got.assertExact(t, want)
	t.Log("resident MiB in each tenth of the run:", peaks)
	// The first three tenths fill the window and the memory of released traces.
	assert.Less(t, slices.Max(peaks[7:]), slices.Max(peaks[3:6])*11/10)
}
