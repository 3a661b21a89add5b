package backends

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tracefile"
)

// recording is a file of testdata whose true tokens are known.
type recording struct {
	name, folder, path string
	want               agenttest.Tokens
}

// recordings leaves out those that need settings of their own.
func recordings(t *testing.T) (all []recording) {
	root := harness.Path("testdata")
	listed, err := agenttest.Recordings(root)
	require.NoError(t, err)
	for _, r := range listed {
		if r.InputTokens != nil && r.OutputTokens != nil && r.Config == nil {
			name := strings.TrimPrefix(r.Path, root+"/")
			folder, _, _ := strings.Cut(name, "/")
			all = append(all, recording{name, folder, r.Path, agenttest.Tokens{Input: *r.InputTokens, Output: *r.OutputTokens}})
		}
	}
	require.NotEmpty(t, all)
	return all
}

// treatment is what happens to spans on their way to a backend.
type treatment struct {
	name string
	// settings are the processor's. With none, the spans do not pass through it.
	settings string
}

// prepared holds the recordings after a treatment.
type prepared struct {
	traces ptrace.Traces
	// owners gives the index of each trace's recording.
	owners map[string]int
}

// prepare gives every recording ids of its own, since Phoenix keeps only one span of an id in all its projects.
func (tr treatment) prepare(t *testing.T, all []recording) prepared {
	p := prepared{ptrace.NewTraces(), map[string]int{}}
	for i, r := range all {
		spans, err := agenttest.Read(r.path)
		require.NoError(t, err)
		for _, span := range spans {
			salt := tr.name + r.name + span.TraceID().String()
			span.SetTraceID(pcommon.TraceID(digest(salt)))
			span.SetSpanID(pcommon.SpanID(digest(salt + span.SpanID().String())))
			if !span.ParentSpanID().IsEmpty() {
				span.SetParentSpanID(pcommon.SpanID(digest(salt + span.ParentSpanID().String())))
			}
			for _, link := range span.Links().All() {
				salt := tr.name + r.name + link.TraceID().String()
				link.SetTraceID(pcommon.TraceID(digest(salt)))
				link.SetSpanID(pcommon.SpanID(digest(salt + link.SpanID().String())))
			}
			p.owners[span.TraceID().String()] = i
		}
		spans.Traces().ResourceSpans().MoveAndAppendTo(p.traces.ResourceSpans())
	}
	if tr.settings != "" {
		p.traces = repair(t, p.traces, tr.settings)
	}
	return p
}

func digest(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:]
}

func repair(t *testing.T, td ptrace.Traces, settings string) ptrace.Traces {
	config := filepath.Join(t.TempDir(), "collector.yaml")
	require.NoError(t, os.WriteFile(config, []byte(harness.Settings(settings)), 0o600))
	input, err := (&ptrace.JSONMarshaler{}).MarshalTraces(td)
	require.NoError(t, err)
	repaired := ptrace.NewTraces()
	options := tracefile.Options{Stdin: bytes.NewReader(cli(t, input, "repair", "--config", config, "-"))}
	require.NoError(t, tracefile.Read([]string{"-"}, options, func(batch ptrace.Traces) error {
		batch.ResourceSpans().MoveAndAppendTo(repaired.ResourceSpans())
		return nil
	}))
	return repaired
}

// cli returns what the command line writes. Findings are no failure here.
func cli(t *testing.T, input []byte, arguments ...string) []byte {
	cmd := exec.Command(built("agentcontract"), arguments...)
	cmd.Stdin = bytes.NewReader(input)
	output, err := cmd.Output()
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		require.Equal(t, 1, exit.ExitCode(), "%s", exit.Stderr)
	} else {
		require.NoError(t, err)
	}
	return output
}

// byRecording adds up the tokens of each recording's traces.
func (p prepared) byRecording(byTrace map[string]agenttest.Tokens, recordings int) []agenttest.Tokens {
	sums := make([]agenttest.Tokens, recordings)
	for id, tokens := range byTrace {
		sums[p.owners[id]].Add(tokens)
	}
	return sums
}
