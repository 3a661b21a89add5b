package harness

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

// Run starts a collector that lasts as long as the test.
func Run(t testing.TB, setup Setup) *Collector {
	t.Helper()
	setup.Dir = cmp.Or(setup.Dir, t.TempDir())
	c, err := New(setup)
	require.NoError(t, err)
	require.NoError(t, c.Start())
	t.Cleanup(func() {
		if c.Kill(); t.Failed() {
			log := c.Log()
			t.Log("the end of the collector's log:\n", log[max(0, len(log)-3000):])
		}
	})
	return c
}

// Serve starts a backend that lasts as long as the test.
func Serve(t testing.TB, receive func(ptrace.Traces)) *Backend {
	b, err := NewBackend(receive)
	require.NoError(t, err)
	t.Cleanup(b.Close)
	return b
}

// Env points the examples at the backend.
func (b *Backend) Env() []string { return []string{"BACKEND=" + b.Address} }

// Dial returns a sender that lasts as long as the test.
func Dial(t testing.TB, c *Collector) *Sender {
	s, err := NewSender(c.GRPC)
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

// Settings returns a config that changes the processor's settings.
func Settings(settings string) string { return "processors: {agent_contract: {" + settings + "}}" }

// Quick is a window that lets tests end soon.
var Quick = Settings("window: {grace_period: 1s, idle_timeout: 3s, non_genai_wait: 3s}")

// Await waits for a condition that only a fault would keep from holding.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

// Metrics scrapes the collector's own metrics.
func (c *Collector) Metrics(t testing.TB) Metrics {
	t.Helper()
	m, err := Scrape(c.Telemetry)
	require.NoError(t, err)
	return m
}

// Drain waits until every span has left the processor and the exporters' queues, and checks that the counts balance.
func (c *Collector) Drain(t testing.TB) Metrics {
	t.Helper()
	Await(t, "the collector to hold no span", func() bool { return c.Metrics(t).Ours("spans_held") == 0 })
	Await(t, "the exporters' queues to empty", func() bool { return c.Metrics(t).Sum("otelcol_exporter_queue_size", "") == 0 })
	m := c.Metrics(t)
	require.True(t, m.Balanced(), "accepted + added must equal sent + removed + held")
	return m
}

// Balanced reports whether accepted + added = sent + removed + held.
func (m Metrics) Balanced() bool {
	return strings.Contains(string(m), "agent_contract_spans_held") &&
		m.Ours("spans_accepted")+m.Ours("spans_added") == m.Ours("spans_sent")+m.Ours("spans_removed")+m.Ours("spans_held")
}

// Read returns the spans in files and directories.
func Read(t testing.TB, paths ...string) agenttest.Spans {
	t.Helper()
	spans, err := agenttest.Read(paths...)
	require.NoError(t, err)
	return spans
}

// Command runs a program in a directory, and returns its standard output.
func Command(t testing.TB, dir string, env []string, name string, arguments ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), name, arguments...)
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), env...), &stderr
	out, err := command.Output()
	require.NoError(t, err, "%s %s\n%s%s", name, arguments, out, &stderr)
	return string(out)
}

// WriteFile writes a file in a directory, and returns its path.
func WriteFile(t testing.TB, dir, name, content string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Background starts a server that lasts as long as the test, and waits until the URL answers.
func Background(t testing.TB, readyURL, name string, arguments ...string) {
	t.Helper()
	var output strings.Builder
	command := exec.CommandContext(t.Context(), name, arguments...)
	command.Stdout, command.Stderr = &output, &output
	require.NoError(t, command.Start())
	t.Cleanup(func() {
		if _ = command.Wait(); t.Failed() { // The test's end has killed it.
			t.Log(output.String())
		}
	})
	Await(t, name, func() bool {
		_, err := Get(readyURL)
		return err == nil || strings.Contains(err.Error(), "401 Unauthorized")
	})
}

// Corpus returns the recordings whose tokens are known, with each framework as a team, and each team's bill.
func Corpus(t testing.TB) (spans agenttest.Spans, bills map[string]agenttest.Tokens) {
	recordings, err := agenttest.Recordings(Path("testdata", "corpus"))
	require.NoError(t, err)
	bills = map[string]agenttest.Tokens{}
	for _, recording := range recordings {
		if recording.InputTokens == nil {
			continue
		}
		team := filepath.Base(filepath.Dir(recording.Path))
		for _, span := range Read(t, recording.Path) {
			span.Origin.Resource.Resource().Attributes().PutStr("team", team)
			spans = append(spans, span)
		}
		bill := bills[team]
		bill.Add(agenttest.Tokens{Input: *recording.InputTokens, Output: *recording.OutputTokens})
		bills[team] = bill
	}
	require.NotEmpty(t, bills)
	return spans, bills
}
