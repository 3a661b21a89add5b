package tracefile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

const (
	logsLine    = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"body":{"stringValue":"SECRET"}}]}]}]}` + "\n"
	metricsLine = `{"resourceMetrics":[{"scopeMetrics":[{"metrics":[{"name":"SECRET"}]}]}]}` + "\n"
)

func testdata(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(content)
}

func exporterFile(t testing.TB, name string) string {
	t.Helper()
	return testdata(t, filepath.Join("fileexporter", name))
}

// otlpLine returns testdata/otlp.json on one line.
func otlpLine(t testing.TB) string {
	t.Helper()
	var line bytes.Buffer
	require.NoError(t, json.Compact(&line, []byte(testdata(t, "otlp.json"))))
	return line.String() + "\n"
}

func otlpProtobuf(t testing.TB) string {
	t.Helper()
	message, err := (&ptrace.ProtoMarshaler{}).MarshalTraces(parseOTLP(t, testdata(t, "otlp.json")))
	require.NoError(t, err)
	return string(message)
}

// edit replaces each old text, which must be there, with the new one after it.
func edit(t testing.TB, text string, oldNew ...string) string {
	t.Helper()
	for i := 0; i < len(oldNew); i += 2 {
		require.Contains(t, text, oldNew[i])
		text = strings.ReplaceAll(text, oldNew[i], oldNew[i+1])
	}
	return text
}

func framed(batch string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(batch)))) + batch
}

func gzipped(t testing.TB, content string) string {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write([]byte(content))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return out.String()
}

func zstdCompressed(t testing.TB, content string) string {
	t.Helper()
	w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	return string(w.EncodeAll([]byte(content), nil))
}

// readAll reads content as standard input, and joins the batches.
func readAll(content string) (ptrace.Traces, error) {
	all := ptrace.NewTraces()
	err := Read([]string{"-"}, Options{Stdin: strings.NewReader(content)}, func(batch ptrace.Traces) error {
		batch.ResourceSpans().MoveAndAppendTo(all.ResourceSpans())
		return nil
	})
	return all, err
}

func mustRead(t testing.TB, content string) ptrace.Traces {
	t.Helper()
	all, err := readAll(content)
	require.NoError(t, err)
	return all
}

func firstSpan(traces ptrace.Traces) ptrace.Span {
	return traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0)
}

// parseOTLP joins documents as pdata alone reads them.
func parseOTLP(t testing.TB, documents ...string) ptrace.Traces {
	t.Helper()
	all := ptrace.NewTraces()
	for _, document := range documents {
		batch, err := (&ptrace.JSONUnmarshaler{DisallowUnknownFields: true}).UnmarshalTraces([]byte(document))
		require.NoError(t, err)
		batch.ResourceSpans().MoveAndAppendTo(all.ResourceSpans())
	}
	return all
}

func requireSameTraces(t testing.TB, want, got ptrace.Traces) {
	t.Helper()
	wantJSON, err := (&ptrace.JSONMarshaler{}).MarshalTraces(want)
	require.NoError(t, err)
	gotJSON, err := (&ptrace.JSONMarshaler{}).MarshalTraces(got)
	require.NoError(t, err)
	require.JSONEq(t, string(wantJSON), string(gotJSON))
}

func discard(ptrace.Traces) error { return nil }
