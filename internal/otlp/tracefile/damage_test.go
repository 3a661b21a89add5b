package tracefile

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
)

type refusal struct {
	name, content, want string
}

func testRefusals(t *testing.T, tests []refusal) {
	t.Helper()
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			_, err := readAll(tt.content)
			require.ErrorContains(t, err, tt.want)
			requireSafeMessage(t, err)
		})
	}
}

func requireSafeMessage(t *testing.T, err error) {
	t.Helper()
	require.Regexp(t, "^standard input: ", err.Error())
	require.NotContains(t, err.Error(), "SECRET")
	require.False(t, strings.ContainsFunc(err.Error(), unicode.IsControl), "control character in %q", err)
}

func TestSomethingElse(t *testing.T) {
	line, mixed := otlpLine(t), exporterFile(t, "proto")
	logsFrame := mixed[:frameHeaderBytes+int(mixed[3])]
	testRefusals(t, []refusal{
		{"empty", "", "no spans: the file is empty"},
		{"blank", " \r\n", "no spans: the file is empty"},
		{"empty batches", `{"resourceSpans":[{"scopeSpans":[{"spans":[]}]}]}[]`, "no spans"},
		{"Jaeger found nothing", `{"data":null,"errors":[{"code":404,"msg":"SECRET"}]}`, "no spans"},
		{"logs", "\n" + logsLine, "no spans: line 2, column 1: these are logs, not traces"},
		{"metrics", metricsLine, "these are metrics, not traces"},
		{"protobuf logs", logsFrame, "no spans: frame at byte 0: these are logs, not traces"},
		{"other JSON", `{"spans":2,"note":"SECRET"}`, "no spans: line 1, column 1: this JSON is not OTLP"},
		{"other data", `{"data":[{"id":1}]}`, "line 1, column 10: this JSON is not OTLP"},
		{"other batches", `{"batches":[{"id":1}]}`, "this JSON is not OTLP"},
		{"Zipkin", `[{"traceId":"1","id":"2","name":"SECRET"}]`, "this JSON is not OTLP"},
		{"numbers", `[1,2]`, "this JSON is not OTLP"},
		{"other JSON after spans", line + `{"SECRET":1}`, "line 2, column 1: this JSON is not OTLP"},
		{"other JSON before spans", `{"SECRET":1}` + "\n" + line, "line 1, column 1: this JSON is not OTLP"},
		{"text", "SECRET \x1b[31m", "not in a known trace format: line 1, column 1"},
		{"zeros", strings.Repeat("\x00", 999), "not in a known trace format"},
		{"image", "\x89PNG\r\n\x1a\n", "not in a known trace format"},
	})
}

func TestBrokenJSON(t *testing.T) {
	line, document := otlpLine(t), testdata(t, "otlp.json")
	testRefusals(t, []refusal{
		{"last line cut", line + line[:30], "line 2, column 31: the data is cut off"},
		{"document cut", document[:100], "the data is cut off (the document starts on line 1)"},
		{"line cut in a string", line + line[:25] + "\n" + line, "line 2, column 26: invalid JSON: invalid character in string"},
		{"line cut between values", line + line[:19] + "\n" + line, "line 3, column 1: invalid JSON: object member name must be a string (the document starts on line 2)"},
		{"beginning lost", line[40:] + line, "line 1, column 1: invalid JSON"},
		{"trailing text", line + "SECRET", "line 2, column 1: invalid JSON: expected { or ["},
		{"trailing zeros", line + "\x00\x00", "line 2, column 1: invalid JSON"},
		{"trailing comma", "[" + line + ",]", "line 2, column 1: invalid JSON"},
		{"missing comma", "[" + line + line + "]", "(expecting ',' or ']')"},
		{"missing colon", edit(t, line, `"kind":`, `"kind" `), "(expecting ':')"},
		{"control character", edit(t, line, "SECRET", "SECRET\x1b"), "control character"},
		{"bad escape", edit(t, line, "SECRET", `\SECRET`), "invalid escape sequence"},
		{"bad code point", edit(t, line, "SECRET", `\uSECRET`), "invalid escape sequence"},
		{"bad word", edit(t, line, "false", "fals"), "in literal false"},
		{"bad fraction", edit(t, line, "0.5", "0."), "expecting digit"},
		{"bad exponent", edit(t, line, "0.5", "5e+"), "expecting digit"},
		{"too deep", strings.Repeat("[", 1e6), "line 1, column 257: values are nested more than 256 deep"},
	})
}

func TestWrongFields(t *testing.T) {
	otlp, jaeger, console := testdata(t, "otlp.json"), testdata(t, "jaeger.json"), testdata(t, "console.txt")
	testRefusals(t, []refusal{
		{"short id", edit(t, otlp, "b7ad6b7169203331", "b7ad"), "line 14, column 25: spanId must be 16 hex digits"},
		{"id of text", edit(t, otlp, "0af765", "SECRET"), "line 13, column 26: traceId must be 32 hex digits"},
		{"base64 id of the wrong size", edit(t, otlp, "b7ad6b7169203331", "CvdlGRbNQ92ESOshHIAxnA=="), "spanId must be"},
		{"date for a time", edit(t, otlp, "1700000001000000000", "2023-11-14"), "endTimeUnixNano must be a whole number"},
		{"negative time", edit(t, otlp, `"1700000001000000000"`, "-1"), "endTimeUnixNano must be a whole number"},
		{"flags too large", edit(t, otlp, "257", "4294967296"), "flags must be a whole number from 0 to 4294967295"},
		{"fraction for an integer", edit(t, otlp, `"12"`, "12.5"), "line 24, column 57: intValue must be a whole number"},
		{"text for a double", edit(t, otlp, "0.5", `"SECRET"`), "doubleValue must be a number"},
		{"number for a boolean", edit(t, otlp, "false", "0"), "boolValue must be true or false"},
		{"number for a string", edit(t, otlp, `"chat"`, "1"), "name must be a string"},
		{"bad bytes", edit(t, otlp, "+/8=", "SECRET!"), "bytesValue must be base64"},
		{"unknown kind", edit(t, otlp, `"kind": 3`, `"kind": "SECRET"`), "kind must be the name or number of a span kind"},
		{"plain attribute value", edit(t, otlp, `{"intValue": "12"}`, "12"), "value must be an object"},
		{"unknown value type", edit(t, otlp, "intValue", "SECRET"), "value has unknown keys in place of"},
		{"spans under another key", edit(t, otlp, "scopeSpans", "SECRET"), "line 3, column 5: an entry has unknown keys and no scopeSpans"},
		{"id under another key", edit(t, otlp, `"spanId": "b7`, `"id": "b7`), "a span has unknown keys and no spanId"},
		{"attributes as a map", `{"resourceSpans":[{"resource":{"attributes":{"a":1}}}]}`, "attributes must be an array"},
		{"resourceSpans as an object", `{"resourceSpans":{}}`, "line 1, column 17: resourceSpans must be an array"},
		{"blank span", `{"resourceSpans":[{"scopeSpans":[{"spans":[{}]}]}]}`, "a span has neither an id nor a time"},
		{"partial Tempo trace", `{"status":"PARTIAL","trace":` + otlp + "}", "line 1, column 1: the trace was cut short by Tempo"},

		{"Jaeger id", edit(t, jaeger, "b7ad6b7169203331", "SECRET"), "line 8, column 21: spanID must be 16 hex digits"},
		{"Jaeger time missing", edit(t, jaeger, "startTime", "start"), "line 6, column 9: startTime is missing"},
		{"Jaeger time in nanoseconds", edit(t, jaeger, "1700000000000001", "1700000000000001000"), "startTime must be a whole number"},
		{"Jaeger process", edit(t, jaeger, `"processID": "p1"`, `"processID": "SECRET"`), "processID must name one of the trace's processes"},
		{"Jaeger tag", edit(t, jaeger, `"value": 12`, `"value": "SECRET"`), "line 21, column 57: value must be a whole number"},
		{"Jaeger tag without a key", edit(t, jaeger, `"key": "tokens", `, ""), "key is missing"},

		{"console id", console + edit(t, console, "0xb7ad6b7169203331", "SECRET"), "line 59, column 20: span_id must be 16 hex digits"},
		{"console time without a zone", edit(t, console, "20.000001Z", "20.000001"), "line 10, column 19: start_time must be a time with a zone"},
		{"console time before 1970", edit(t, console, "2023-", "1923-"), "start_time must be a time"},
		{"console output among prints", console + "SECRET\n" + console, "line 55, column 1: invalid JSON"},
	})
}

func TestBrokenFramesAndCompression(t *testing.T) {
	line, message := otlpLine(t), otlpProtobuf(t)
	frame, gz, zst := framed(message), gzipped(t, line), zstdCompressed(t, line)
	flipLast := func(s string) string { return s[:len(s)-1] + string([]byte{^s[len(s)-1]}) }
	var nested []byte
	for range maxDepth + 2 {
		nested = protowire.AppendBytes([]byte{resourceSpansTag}, nested)
	}
	// A zstd header that announces 1 GiB of content.
	hugeZstd := string(zstdMagic) + "\x80\x00\x00\x00\x00\x40" + "\x01\x00\x00"

	testRefusals(t, []refusal{
		{"first header cut", frame[:3], "frame at byte 0: the data is cut off"},
		{"later header cut", framed("") + frame[:2], "frame at byte 4: the data is cut off"},
		{"frame cut", framed("") + frame[:24], "frame at byte 4: the data is cut off after 20 of"},
		{"length over the limit", frame + "\xff\xff\xff\xff", "its length is damaged, or it is larger than the limit of 128 MiB"},
		{"zeros after a crash", frame + strings.Repeat("\x00", 4096), "a run of zero bytes"},
		{"damaged protobuf", framed(message[:99]), "frame at byte 0: not an OTLP protobuf batch of spans"},
		{"other protobuf", frame + framed("\x12\x06SECRET"), "it has only unknown fields"},
		{"protobuf too deep", framed(string(nested)), "nested more than 256 deep"},
		{"damaged JSON in a frame", framed(zstdCompressed(t, line[:30])), "frame at byte 0: line 1, column 31: the data is cut off"},
		{"damaged zstd in a frame", framed(flipLast(zst)), "frame at byte 0: damaged zstd data"},
		{"zstd in a frame too large", framed(hugeZstd), "the decompressed batch is larger than the limit of 128 MiB"},
		{"gzip header cut", gz[:5], "gzip header: the data is cut off"},
		{"gzip checksum cut", gz[:len(gz)-4], "in the gzip data: line 2, column 1: the data is cut off"},
		{"gzip checksum wrong", flipLast(gz), "gzip: invalid checksum"},
		{"zstd cut", zst[:len(zst)/2], "in the zstd data: byte 0: the data is cut off"},
		{"zstd cut between lines", zst + zst[:9], "in the zstd data: line 2, column 1: the data is cut off"},
		{"compressed too often", gzipped(t, gzipped(t, gzipped(t, gz))), "compressed more than 3 times"},
	})
}

func TestEveryCutIsNoticed(t *testing.T) {
	line := otlpLine(t)
	for name, content := range map[string]string{
		"OTLP":          strings.TrimSpace(line),
		"array":         "[" + line + "," + line + "]",
		"Jaeger":        strings.TrimSpace(testdata(t, "jaeger.json")),
		"console":       strings.TrimSpace(edit(t, testdata(t, "console.txt"), "Infinity", "1")),
		"protobuf":      framed(otlpProtobuf(t)),
		"framed zstd":   framed(zstdCompressed(t, line)),
		"zstd":          zstdCompressed(t, line),
		"gzip":          gzipped(t, line),
		"gzip protobuf": gzipped(t, framed(otlpProtobuf(t))),
	} {
		t.Run(name, func(t *testing.T) {
			for size := len(zstdMagic); size < len(content); size++ {
				_, err := readAll(content[:size])
				require.ErrorIs(t, err, errCutOff, "cut to %d bytes", size)
			}
		})
	}
}

func TestReadFailureIsReported(t *testing.T) {
	failure := errors.New("disk failed")
	for _, content := range []string{"", otlpLine(t), framed(otlpProtobuf(t))} {
		stdin := io.MultiReader(strings.NewReader(content), iotest.ErrReader(failure))
		assert.ErrorIs(t, Read([]string{"-"}, Options{Stdin: stdin}, discard), failure)
	}
}
