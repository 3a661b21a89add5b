package tracefile

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// requireSpansOrSafeError checks what Read promises for any input.
func requireSpansOrSafeError(t *testing.T, content string) {
	t.Helper()
	traces, err := readAll(content)
	if err != nil {
		requireSafeMessage(t, err)
		return
	}
	require.Positive(t, traces.SpanCount())
}

func FuzzJSON(f *testing.F) {
	for _, name := range []string{"otlp.json", "jaeger.json", "console.txt"} {
		f.Add(strings.Join(strings.Fields(testdata(f, name)), ""))
	}
	f.Add(`{"trace":` + edit(f, otlpLine(f), "resourceSpans", "batches", "b7ad6b7169203331", "t61rcWkgMzE=") + "}")
	f.Fuzz(requireSpansOrSafeError)
}

func FuzzExports(f *testing.F) {
	for _, name := range exportFiles {
		f.Add(testdata(f, name))
	}
	f.Fuzz(requireSpansOrSafeError)
}

func FuzzBinary(f *testing.F) {
	for _, name := range exporterFiles[1:] {
		f.Add(exporterFile(f, name))
	}
	f.Add(gzipped(f, otlpLine(f)))
	f.Fuzz(requireSpansOrSafeError)
}

// FuzzLogs checks that a file gives logs or a safe error, and that pdata finds as many in it.
func FuzzLogs(f *testing.F) {
	f.Add(`{"resourceLogs":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"a"}}]},"scopeLogs":[{"scope":{"name":"s"},` +
		`"logRecords":[{"timeUnixNano":"1","eventName":"e","traceId":"0af7651916cd43dd8448eb211c80319c","spanId":"b7ad6b7169203331",` +
		`"body":{"kvlistValue":{"values":[{"key":"k","value":{"arrayValue":{"values":[{"bytesValue":"AQ=="}]}}}]}},"attributes":[{"key":"n","value":{"intValue":"1"}}]}]}]}]}`)
	f.Add(exporterFile(f, "proto"))
	f.Fuzz(func(t *testing.T, content string) {
		var records, spans int
		err := Read([]string{"-"}, Options{Stdin: strings.NewReader(content), Logs: func(batch plog.Logs) error {
			records += batch.LogRecordCount()
			return nil
		}}, func(batch ptrace.Traces) error {
			spans += batch.SpanCount()
			return nil
		})
		if err != nil {
			requireSafeMessage(t, err)
			return
		}
		require.Positive(t, records+spans)
		if want, err := (&plog.JSONUnmarshaler{}).UnmarshalLogs([]byte(content)); err == nil && jsontext.Value(content).IsValid() {
			require.GreaterOrEqual(t, records, want.LogRecordCount())
		}
	})
}

// FuzzParser holds the parser to encoding/json's idea of what is valid, however the text is divided.
func FuzzParser(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-0.5e+3,true,false,null,"\u00e9\n"],"b":{}}`, `[01]`, `[1,]`, `{"a":1,}`, `"\x"`, `["\\","\"NaN",NaN,-Infinity]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		whole, wholeErr := newParser(strings.NewReader(text), maxValueBytes).value()
		divided, dividedErr := newParser(iotest.OneByteReader(strings.NewReader(text)), maxValueBytes).value()
		require.Equal(t, wholeErr == nil, dividedErr == nil)
		if wholeErr == nil {
			require.Equal(t, whole, divided)
		} else if !errors.Is(wholeErr, errTooDeep) {
			require.False(t, json.Valid([]byte(text)))
		}
	})
}

// FuzzOTLP checks that whatever both pdata and this package read, they read alike.
func FuzzOTLP(f *testing.F) {
	f.Add(otlpLine(f))
	f.Add(edit(f, otlpLine(f), `"resource":{`, `"resource":{"entityRefs":[{"schemaUrl":"u","type":"service","idKeys":["a"],"descriptionKeys":["b"]}],`))
	f.Fuzz(func(t *testing.T, text string) {
		want, err := (&ptrace.JSONUnmarshaler{DisallowUnknownFields: true}).UnmarshalTraces([]byte(text))
		if err != nil || !jsontext.Value(text).IsValid() {
			t.Skip("pdata does not read it, or merges its repeated keys")
		}
		want.ResourceSpans().RemoveIf(func(entry ptrace.ResourceSpans) bool {
			return !slices.ContainsFunc(slices.Collect(maps.Values(maps.Collect(entry.ScopeSpans().All()))), func(s ptrace.ScopeSpans) bool { return s.Spans().Len() > 0 })
		})
		if got, err := readAll(text); err == nil {
			requireSameTraces(t, want, got)
		}
	})
}
