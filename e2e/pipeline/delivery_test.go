package pipeline

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

var eagerRetry = harness.Settings("retry_on_failure: {initial_interval: 10ms, max_interval: 10ms}")

// The exporter's error for Retry-After is of an internal type. If its text changes, the processor stops honouring it and this fails.
func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	attempts := make(chan time.Time, 2)
	var refused atomic.Bool
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if attempts <- time.Now(); !refused.Swap(true) {
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	t.Cleanup(backend.Close)
	c := harness.Run(t, harness.Setup{Example: "repair", Configs: []string{harness.Quick, eagerRetry, `
exporters: {otlp_http: {endpoint: "` + backend.URL + `", sending_queue: {enabled: false}, retry_on_failure: {enabled: false}}}
service: {pipelines: {traces: {exporters: [otlp_http]}}}`}})
	require.NoError(t, harness.Dial(t, c).Send(t.Context(), agenttest.Generate(1, agenttest.Options{}).Spans.Traces()))
	c.Drain(t)
	first := <-attempts
	assert.GreaterOrEqual(t, (<-attempts).Sub(first), 2*time.Second)
}

func TestHealthCheckShowsAStalledDelivery(t *testing.T) {
	t.Parallel()
	var sink harness.Sink
	backend, health := harness.Serve(t, sink.Add), harness.FreeAddress()
	backend.Fault.Store(new(func(context.Context) error { return status.Error(codes.Unavailable, "down") }))
	c := harness.Run(t, harness.Setup{
		Example: "repair", Env: backend.Env(), Flags: []string{"--feature-gates=+extension.healthcheck.useComponentStatus"},
		Configs: []string{harness.Quick, eagerRetry, `
extensions:
  health_check:
    component_health: {include_recoverable_errors: true, recovery_duration: 1s}
    http: {endpoint: "` + health + `", status: {enabled: true, path: /}}
service: {extensions: [health_check]}`},
	})
	isHealthy := func() bool {
		response, err := http.Get("http://" + health)
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	}
	harness.Await(t, "a healthy start", isHealthy)
	require.NoError(t, harness.Dial(t, c).Send(t.Context(), agenttest.Generate(1, agenttest.Options{}).Spans.Traces()))
	harness.Await(t, "the health check to fail", func() bool { return !isHealthy() })
	backend.Fault.Store(nil)
	harness.Await(t, "the health check to recover", isHealthy)
}

func TestExamplesListenOnAnIPv6PodAddress(t *testing.T) {
	t.Parallel()
	probe, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("this machine has no IPv6 loopback address")
	}
	require.NoError(t, probe.Close())
	for _, example := range []string{"gateway", "sidecar"} {
		c, err := harness.New(harness.Setup{Example: example, Dir: t.TempDir(), Env: []string{"POD_IP=::1"}})
		require.NoError(t, err)
		require.NoError(t, c.Launch())
		t.Cleanup(func() { c.Kill() })
		harness.Await(t, "the collector to start or fail", func() bool {
			return strings.Contains(c.Log(), "Everything is ready") || strings.Contains(c.Log(), "Error:")
		})
		require.NotContains(t, c.Log(), "Error:")
		_, err = harness.Scrape(strings.Replace(c.Telemetry, "127.0.0.1", "[::1]", 1))
		require.NoError(t, err)
	}
}
