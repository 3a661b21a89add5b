package faults

import (
	"encoding/base64"
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

var (
	full = flag.Bool("full", false, "run every fault at its full size")
	soak = flag.Duration("soak", 0, "how long TestSoak runs")
)

func size(quick, whole int) int {
	if *full {
		return whole
	}
	return quick
}

// tally is what a backend has seen, without the spans themselves.
type tally struct {
	mu    sync.Mutex
	bills map[agenttest.ID]agenttest.Tokens
	// emitted counts distinct spans that no repair added, repeats those that came again, and rebilled those that came again with another bill.
	emitted, repeats, rebilled, errors int
}

func (s *tally) add(td ptrace.Traces) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bills == nil {
		s.bills = map[agenttest.ID]agenttest.Tokens{}
	}
	for one := range slices.Chunk(agenttest.SpansOf(td), 1) {
		id := agenttest.ID{Trace: one[0].TraceID(), Span: one[0].SpanID()}
		earlier, repeated := s.bills[id]
		switch {
		case !repeated:
			s.bills[id], s.emitted, s.errors = one.Bill(), s.emitted+len(one.Emitted()), s.errors+len(one.Findings("error"))
		case earlier == one.Bill():
			s.repeats++
		default:
			s.repeats, s.rebilled = s.repeats+1, s.rebilled+1
		}
	}
}

func (s *tally) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.emitted
}

// truth is what was acknowledged.
type truth struct {
	ids   []agenttest.ID
	bill  agenttest.Tokens
	calls []agenttest.Call
}

func (w *truth) add(spans agenttest.Spans, bill agenttest.Tokens) {
	w.ids = slices.AppendSeq(w.ids, maps.Keys(spans.IDs()))
	w.bill.Add(bill)
}

// assertExact checks that no span was lost, and that the bill over distinct ids is the true one.
func (s *tally) assertExact(t *testing.T, want *truth) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	require.NotEmpty(t, want.ids)
	lost := 0
	for _, id := range want.ids {
		if _, came := s.bills[id]; !came {
			lost++
		}
	}
	var bill agenttest.Tokens
	for _, tokens := range s.bills {
		bill.Add(tokens)
	}
	t.Logf("%d spans acknowledged, %d lost, %d delivered again; bill %+v of %+v", len(want.ids), lost, s.repeats, bill, want.bill)
	assert.Zero(t, lost, "spans lost")
	assert.Zero(t, s.rebilled, "spans that came again with another bill")
	assert.Equal(t, want.bill, bill)
}

// fleet is agents that run in real time, and export each span some time after it ends, as a batching SDK does.
type fleet struct {
	truth
	stop chan struct{}
	done chan error
}

const (
	exportEvery = 50 * time.Millisecond
	// longestWait keeps a test from waiting for a tool that overruns by a minute.
	longestWait = 2 * time.Second
)

func launch(t *testing.T, sender *harness.Sender, runsPerExport int, options agenttest.Options) *fleet {
	return launchTo(t, func(spans agenttest.Spans) error { return sender.SendSpans(t.Context(), spans, 512) }, runsPerExport, options)
}

func launchTo(t *testing.T, send func(agenttest.Spans) error, runsPerExport int, options agenttest.Options) *fleet {
	t.Helper()
	f := &fleet{stop: make(chan struct{}), done: make(chan error, 1)}
	go func() { f.done <- f.run(send, runsPerExport, options) }()
	return f
}

func (f *fleet) run(send func(agenttest.Spans) error, runsPerExport int, options agenttest.Options) error {
	var pending agenttest.Spans
	for number := uint64(0); runsPerExport > 0 || len(pending) > 0; time.Sleep(exportEvery) {
		select {
		case <-f.stop:
			runsPerExport = 0
		default:
		}
		options.Start = time.Now()
		for range runsPerExport {
			number++
			run := agenttest.Generate(number, options)
			pending = append(pending, run.Spans...)
			f.add(run.Spans, run.Tokens)
			f.calls = append(f.calls, run.Calls...)
		}
		var due agenttest.Spans
		pending = slices.DeleteFunc(pending, func(span pack.Span) bool {
			start, end := span.StartTimestamp().AsTime(), span.EndTimestamp().AsTime()
			ended := time.Since(end) > 0 || end.Sub(start) >= time.Minute && time.Since(start) > longestWait
			if ended {
				due = append(due, span)
			}
			return ended
		})
		if err := send(due.ByEnd()); err != nil {
			return err
		}
	}
	return nil
}

// finish lets the runs in progress end, and returns once all their spans are acknowledged.
func (f *fleet) finish(t *testing.T) *truth {
	close(f.stop)
	require.NoError(t, <-f.done)
	return &f.truth
}

var messy = agenttest.Options{Faults: true, Echoes: true}

// noise returns prompts that do not compress.
func noise(bytes int) func() string {
	source := rand.NewChaCha8([32]byte{})
	return func() string {
		raw := make([]byte, bytes*3/4)
		_, _ = source.Read(raw) // It never fails.
		return base64.StdEncoding.EncodeToString(raw)
	}
}

// withStorage adds file_storage to the repair example.
const withStorage = `
extensions: {file_storage: {directory: .}}
processors: {agent_contract: {storage: file_storage}}
service: {extensions: [file_storage]}`

var quickRetry = harness.Settings("retry_on_failure: {initial_interval: 100ms, max_interval: 500ms}")
