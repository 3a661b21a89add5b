package tracefile

import (
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/text/encoding/unicode"
)

func TestEveryFormOfOTLPReadsTheSame(t *testing.T) {
	document, line, message := testdata(t, "otlp.json"), otlpLine(t), otlpProtobuf(t)
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(document)
		require.NoError(t, err)
		return text
	}
	base64IDs := edit(t, line,
		"0af7651916cd43dd8448eb211c80319c", "CvdlGRbNQ92ESOshHIAxnA==",
		"4bf92f3577b34da6a3ce929d0e0e4736", "S/kvNXezTaajzpKdDg5HNg==",
		"b7ad6b7169203331", "t61rcWkgMzE=", "00f067aa0ba902b7", "APBnqgupArc=", "53995c3f42cd8ad8", "U5lcP0LNitg=")

	tests := []struct {
		name    string
		content string
		copies  int
	}{
		{"document", document, 1},
		{"lines", line + "\n" + line, 2},
		{"no last line break", line + strings.TrimSpace(line), 2},
		{"CRLF", edit(t, document, "\n", "\r\n"), 1},
		{"concatenated", strings.TrimSpace(document) + document, 2},
		{"array", "[" + document + "," + line + "]", 2},
		{"array on each line", "[" + line + "]\n[" + line + "]", 2},
		{"more lines than a buffer holds", strings.Repeat(line, 200), 200},
		{"empty batches", `{}{"resourceSpans":null}{"resourceSpans":[{}]}` + line, 1},
		{"logs and metrics between", logsLine + line + metricsLine + line, 2},
		{"UTF-8 byte order mark", "\ufeff" + document, 1},
		{"UTF-16LE", utf16(unicode.LittleEndian), 1},
		{"UTF-16BE", utf16(unicode.BigEndian), 1},

		{"base64 ids", base64IDs, 1},
		{"URL-safe base64", edit(t, base64IDs, "S/kv", "S_kv", "+/8=", "-_8"), 1},
		{"escaped base64", edit(t, base64IDs, "S/kv", `S\/kv`, "+/8=", `\u002B/8=`), 1},
		{"upper-case ids", edit(t, line, "b7ad6b", "B7AD6B"), 1},
		{"snake case", edit(t, line, "resourceSpans", "resource_spans", "parentSpanId", "parent_span_id"), 1},
		{"other case", edit(t, line, "resourceSpans", "ResourceSpans", "parentSpanId", "parentSpanID"), 1},
		{"enum names", edit(t, base64IDs, `"kind":3`, `"kind":"SPAN_KIND_CLIENT"`, `"code":2`, `"code":"STATUS_CODE_ERROR"`), 1},
		{"numbers as doubles", edit(t, line, `"1700000001000000000"`, "1.700000001e+18", `"12"`, "12.0"), 1},
		{"quoted scalars", edit(t, line, `"kind":3`, `"kind":"3"`, ":false", `:"false"`, "0.5", `"0.5"`), 1},
		{"nulls", edit(t, line, `"value":{}`, `"value":{"intValue":null}`), 1},
		{"unknown fields", edit(t, line, `"kind":3`, `"kind":3,"new":{"spans":[1]}`, `{"resourceSpans"`, `{"new":[],"resourceSpans"`), 1},

		{"Tempo v1", edit(t, base64IDs, "resourceSpans", "batches"), 1},
		{"Tempo v2", `{"trace":` + base64IDs + `,"metrics":{"inspectedBytes":"9"},"status":"COMPLETE"}`, 1},
		{"Tempo from Grafana", edit(t, line, "resourceSpans", "batches",
			"scopeSpans", "instrumentationLibrarySpans", `"scope"`, `"instrumentationLibrary"`), 1},
		{"Jaeger API v3", `{"result":` + line + `}`, 1},

		{"frames", framed(message) + framed(message), 2},
		{"empty frames", framed("") + framed(message) + framed(""), 1},
		{"frames of JSON", framed(line) + framed("{}"), 1},
		{"gzip", gzipped(t, document), 1},
		{"gzip members", gzipped(t, line) + gzipped(t, line), 2},
		{"gzip of frames", gzipped(t, framed(message)), 1},
		{"gzip of UTF-16", gzipped(t, utf16(unicode.LittleEndian)), 1},
		{"gzip of zstd", gzipped(t, zstdCompressed(t, line)), 1},
		{"zstd frames that split a line", zstdCompressed(t, line[:99]) + zstdCompressed(t, line[99:]), 1},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			requireSameTraces(t, parseOTLP(t, slices.Repeat([]string{document}, tt.copies)...), mustRead(t, tt.content))
		})
	}
}

// The file exporter v0.165.0 wrote these, from a log record, testdata/otlp.json,
// a metric, and otlp.json again. The metric's name is as long as a trace id, so
// that its protobuf also decodes as a span.
var exporterFiles = []string{"json", "json-zstd", "json-native-zstd", "proto", "proto-zstd", "proto-native-zstd"}

func TestFileExporterOutputReadsBackWhole(t *testing.T) {
	document := testdata(t, "otlp.json")
	for _, name := range exporterFiles {
		t.Run(name, func(t *testing.T) {
			requireSameTraces(t, parseOTLP(t, document, document), mustRead(t, exporterFile(t, name)))
		})
	}
}

func TestInputMayArriveByteByByte(t *testing.T) {
	document := testdata(t, "otlp.json")
	var got ptrace.Traces
	d := decoder{gaps: &gaps{}, visit: func(batch ptrace.Traces) error { got = batch; return nil }}
	require.NoError(t, d.readJSON(newParser(iotest.OneByteReader(strings.NewReader(document)), maxValueBytes)))
	requireSameTraces(t, parseOTLP(t, document), got)
}

func TestOddSpansAreKept(t *testing.T) {
	line := otlpLine(t)
	t.Run("empty ids", func(t *testing.T) {
		span := firstSpan(mustRead(t, edit(t, line, "b7ad6b7169203331", "", `"00f067aa0ba902b7"`, "null")))
		assert.True(t, span.SpanID().IsEmpty())
		assert.True(t, span.ParentSpanID().IsEmpty())
	})
	t.Run("NaN", func(t *testing.T) {
		value, _ := firstSpan(mustRead(t, edit(t, line, "0.5", "NaN"))).Attributes().Get("temperature")
		assert.True(t, math.IsNaN(value.Double()))
	})
	t.Run("prompt truncated inside a character", func(t *testing.T) {
		value, _ := firstSpan(mustRead(t, edit(t, line, `SECRET \"quoted\"\n`, "caf\xc3"))).Attributes().Get("prompt")
		assert.Equal(t, "caf\xc3", value.Str())
	})
}

func TestOnlyOneElementIsHeld(t *testing.T) {
	const copies, limit = 500, 8 << 10
	line := otlpLine(t)
	entry := strings.TrimSuffix(strings.TrimPrefix(line, `{"resourceSpans":[`), "]}\n")
	list := func(element string) string { return strings.Repeat(element+",", copies-1) + element }

	for name, content := range map[string]string{
		"lines":         strings.Repeat(line, copies),
		"array":         "[" + list(line) + "]",
		"resourceSpans": `{"resourceSpans":[` + list(entry) + "]}",
		"Tempo":         `{"trace":{"batches":[` + list(entry) + "]}}",
		"console":       "[" + list(testdata(t, "console.txt")) + "]",
	} {
		t.Run(name, func(t *testing.T) {
			spans := 0
			d := decoder{gaps: &gaps{}, visit: func(batch ptrace.Traces) error { spans += batch.SpanCount(); return nil }}
			require.NoError(t, d.readJSON(newParser(strings.NewReader(content), limit)))
			assert.Equal(t, copies, spans)
		})
	}
}

func TestValueOverTheLimitIsRefusedUnread(t *testing.T) {
	source := strings.NewReader(`{"resourceSpans":[{"schemaUrl":"` + strings.Repeat("x", 4<<20))
	d := decoder{gaps: &gaps{}, visit: discard}
	require.ErrorContains(t, d.readJSON(newParser(source, 1<<20)), "one JSON value is larger than the limit of 1 MiB")
	assert.Greater(t, source.Len(), 2<<20)
}

func BenchmarkRead(b *testing.B) {
	prompt := strings.Repeat(`Some words, and a \"quoted\" one. `, 100)
	line := edit(b, otlpLine(b), "SECRET", prompt)
	for name, batch := range map[string]string{
		"otlp":      line,
		"respelled": edit(b, line, "b7ad6b7169203331", "t61rcWkgMzE="),
		"protobuf":  framed(otlpProtobuf(b)),
		"jaeger":    edit(b, testdata(b, "jaeger.json"), "SECRET", prompt),
		"console":   edit(b, testdata(b, "console.txt"), "SECRET", prompt),
	} {
		b.Run(name, func(b *testing.B) {
			source := strings.NewReader(strings.Repeat(batch, 1000))
			b.SetBytes(source.Size())
			for b.Loop() {
				require.NoError(b, decode(io.NewSectionReader(source, 0, source.Size()), &gaps{}, discard, nil))
			}
		})
	}
}
