package tracefile

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

// consoleAsOTLP is testdata/console.txt, which opentelemetry-sdk 1.44.0 printed.
const consoleAsOTLP = `{"resourceSpans":[{
	"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"café"}}]},
	"schemaUrl":"https://opentelemetry.io/schemas/1.36.0",
	"scopeSpans":[{"spans":[{
		"traceId":"0af7651916cd43dd8448eb211c80319c","spanId":"b7ad6b7169203331","parentSpanId":"00f067aa0ba902b7",
		"traceState":"vendor=x,other=z","name":"chat","kind":3,
		"startTimeUnixNano":"1700000000000001000","endTimeUnixNano":"1700000001000000000",
		"attributes":[
			{"key":"prompt","value":{"stringValue":"SECRET"}},
			{"key":"tokens","value":{"intValue":"12"}},
			{"key":"temperature","value":{"doubleValue":1}},
			{"key":"limit","value":{"doubleValue":"Infinity"}},
			{"key":"stream","value":{"boolValue":false}},
			{"key":"reasons","value":{"arrayValue":{"values":[{"stringValue":"stop"},{}]}}}],
		"events":[{"timeUnixNano":"1700000000500000000","name":"retry","attributes":[{"key":"attempt","value":{"intValue":"2"}}]}],
		"links":[{"traceId":"4bf92f3577b34da6a3ce929d0e0e4736","spanId":"53995c3f42cd8ad8",
			"attributes":[{"key":"why","value":{"stringValue":"resumed"}}]}],
		"status":{"code":2,"message":"timed out"}}]}]}]}`

func TestConsoleKeepsEveryField(t *testing.T) {
	span := testdata(t, "console.txt")
	tests := []struct {
		name    string
		content string
		copies  int
	}{
		{"concatenated", span + span, 2},
		{"array", "[" + span + "," + span + "]", 2},
		{"logs and metrics between", `{"body":"x","severity_number":9,"span_id":"0x1"}` + span + `{"resource_metrics":[]}`, 1},
		{"space in a time", edit(t, span, "14T22", "14 22"), 1},
		{"another zone", edit(t, span, "22:13:21.000000Z", "23:13:21+01:00"), 1},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			requireSameTraces(t, parseOTLP(t, slices.Repeat([]string{consoleAsOTLP}, tt.copies)...), mustRead(t, tt.content))
		})
	}
}

func TestConsoleVariations(t *testing.T) {
	span := testdata(t, "console.txt")
	t.Run("unfinished root", func(t *testing.T) {
		got := firstSpan(mustRead(t, edit(t, span, `"0x00f067aa0ba902b7"`, "null", `"2023-11-14T22:13:21.000000Z"`, "null")))
		assert.True(t, got.ParentSpanID().IsEmpty())
		assert.Zero(t, got.EndTimestamp())
	})
	t.Run("bare resource", func(t *testing.T) {
		got := mustRead(t, edit(t, span, gjson.Get(span, "resource").Raw, `{"service.name":"old"}`))
		assert.Equal(t, map[string]any{"service.name": "old"}, got.ResourceSpans().At(0).Resource().Attributes().AsRaw())
	})
	t.Run("scope", func(t *testing.T) {
		got := mustRead(t, edit(t, span, `"kind"`, `"instrumentation_scope":{"name":"agent.sdk"},"kind"`))
		assert.Equal(t, "agent.sdk", got.ResourceSpans().At(0).ScopeSpans().At(0).Scope().Name())
	})
	t.Run("numbers that JSON lacks", func(t *testing.T) {
		got, _ := firstSpan(mustRead(t, edit(t, span, `"SECRET"`, `[NaN,-Infinity,"NaN",1]`))).Attributes().Get("prompt")
		assert.Equal(t, "[NaN -Inf NaN 1]", fmt.Sprint(got.AsRaw()))
	})
	t.Run("map attribute", func(t *testing.T) {
		got, _ := firstSpan(mustRead(t, edit(t, span, `"SECRET"`, `{"a":[1,{"b":1e30}]}`))).Attributes().Get("prompt")
		assert.Equal(t, map[string]any{"a": []any{int64(1), map[string]any{"b": 1e30}}}, got.AsRaw())
	})
	t.Run("many attributes stay in order", func(t *testing.T) {
		var members strings.Builder
		var want, got []string
		for i := range 50_000 {
			want = append(want, fmt.Sprint("key", i))
			fmt.Fprintf(&members, `"key%d":1,`, i)
		}
		for key := range firstSpan(mustRead(t, edit(t, span, `"prompt"`, members.String()+`"prompt"`))).Attributes().All() {
			got = append(got, key)
		}
		assert.Equal(t, want, got[:len(want)])
	})
}
