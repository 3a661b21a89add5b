package tracefile

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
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

func FuzzBinary(f *testing.F) {
	for _, name := range exporterFiles[1:] {
		f.Add(exporterFile(f, name))
	}
	f.Add(gzipped(f, otlpLine(f)))
	f.Fuzz(requireSpansOrSafeError)
}

// FuzzScanner holds the scanner to encoding/json's idea of what is valid.
func FuzzScanner(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-0.5e+3,true,false,null,"\u00e9\n"],"b":{}}`, `[01]`, `[1,]`, `{"a":1,}`, `"\x"`, "\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		s := newScanner(iotest.OneByteReader(bytes.NewReader(text)), maxValueBytes)
		err := s.skipValue()
		if errors.Is(err, errTooDeep) || bytes.Contains(text, []byte("NaN")) || bytes.Contains(text, []byte("Infinity")) {
			t.Skip("the two differ here by design")
		}
		s.skipSpace()
		require.Equal(t, json.Valid(text), err == nil && s.ended())
	})
}

// FuzzRespell checks that respelling changes nothing that pdata already reads,
// and that pdata reads whatever comes of it.
func FuzzRespell(f *testing.F) {
	f.Add([]byte(gjson.Get(otlpLine(f), "resourceSpans.0").Raw))
	f.Fuzz(func(t *testing.T, entry []byte) {
		if !json.Valid(entry) {
			t.Skip("only valid JSON is respelled")
		}
		var w respeller
		w.message(field{gjson.ParseBytes(entry), "entry"}, resourceSpansMessage)
		if w.err != nil {
			return
		}
		var d otlpDecoder
		respelled, err := d.unmarshal(w.out)
		require.NoError(t, err)
		if direct, err := d.unmarshal(entry); err == nil {
			requireSameTraces(t, direct, respelled)
		}
	})
}
