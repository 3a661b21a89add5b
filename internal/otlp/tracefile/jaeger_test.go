package tracefile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

const jaegerAsOTLP = `{"resourceSpans":[{
	"resource":{"attributes":[
		{"key":"service.name","value":{"stringValue":"café"}},
		{"key":"host.name","value":{"stringValue":"a"}}]},
	"scopeSpans":[{"scope":{"name":"agent.sdk","version":"1.2"},"spans":[{
		"traceId":"00000000000000008448eb211c80319c","spanId":"b7ad6b7169203331","parentSpanId":"00f067aa0ba902b7",
		"traceState":"vendor=x","flags":1,"name":"chat","kind":3,
		"startTimeUnixNano":"1700000000000001000","endTimeUnixNano":"1700000001000000000",
		"attributes":[
			{"key":"prompt","value":{"stringValue":"SECRET"}},
			{"key":"tokens","value":{"intValue":"12"}},
			{"key":"seed","value":{"intValue":"9007199254740993"}},
			{"key":"temperature","value":{"doubleValue":1}},
			{"key":"stream","value":{"boolValue":false}},
			{"key":"digest","value":{"bytesValue":"+/8="}},
			{"key":"reasons","value":{"stringValue":"[\"stop\"]"}}],
		"events":[{"timeUnixNano":"1700000000500000000","name":"retry","attributes":[{"key":"attempt","value":{"intValue":"2"}}]}],
		"links":[
			{"traceId":"00000000000000008448eb211c80319c","spanId":"0000000000000001"},
			{"traceId":"4bf92f3577b34da6a3ce929d0e0e4736","spanId":"0000000000000002"},
			{"traceId":"00000000000000008448eb211c80319c","spanId":"0000000000000003"}],
		"status":{"code":2,"message":"timed out"}}]}]}]}`

func TestJaegerKeepsEveryField(t *testing.T) {
	download := testdata(t, "jaeger.json")
	process := gjson.Get(download, "data.0.processes.p1").Raw
	for name, content := range map[string]string{
		"download":             download,
		"one trace":            gjson.Get(download, "data.0").Raw,
		"array of traces":      gjson.Get(download, "data").Raw,
		"former scope tags":    edit(t, download, "otel.scope.", "otel.library."),
		"process in the span":  edit(t, download, `"processID": "p1"`, `"process":`+process),
		"parent stated twice":  edit(t, download, `"flags"`, `"parentSpanID":"f067aa0ba902b7","flags"`),
		"service stated twice": edit(t, download, `{"key": "host.name"`, `{"key":"service.name","value":"b"},{"key": "host.name"`),
		"tag without a type":   edit(t, download, `"type": "bool", `, ""),
	} {
		t.Run(name, func(t *testing.T) {
			requireSameTraces(t, parseOTLP(t, jaegerAsOTLP), mustRead(t, content))
		})
	}
}

func TestJaegerStatusTags(t *testing.T) {
	tests := []struct {
		tags string
		code ptrace.StatusCode
		left map[string]any
	}{
		{`{"key":"otel.status_code","value":"OK"}`, ptrace.StatusCodeOk, map[string]any{}},
		{`{"key":"error","value":"true"}`, ptrace.StatusCodeError, map[string]any{}},
		{`{"key":"error","value":true},{"key":"otel.status_code","value":"OK"}`, ptrace.StatusCodeError, map[string]any{}},
		{`{"key":"error","value":false}`, ptrace.StatusCodeUnset, map[string]any{"error": false}},
		{
			`{"key":"otel.status_code","value":"odd"},{"key":"span.kind","value":"LLM"}`,
			ptrace.StatusCodeUnset, map[string]any{"otel.status_code": "odd", "span.kind": "LLM"},
		},
	}
	for _, tt := range tests {
		t.Run(tt.tags, func(t *testing.T) {
			span := firstSpan(mustRead(t,
				`{"processes":{"p":{}},"spans":[{"traceID":"1","spanID":"1","startTime":1,"processID":"p","tags":[`+tt.tags+`]}]}`))
			assert.Equal(t, tt.code, span.Status().Code())
			assert.Equal(t, tt.left, span.Attributes().AsRaw())
		})
	}
}

func TestJaegerGroupsSpansByProcessAndScope(t *testing.T) {
	var spans []string
	for i, place := range []string{"p x", "q x", "p y", "p x"} {
		process, scope, _ := strings.Cut(place, " ")
		spans = append(spans, fmt.Sprintf(
			`{"traceID":"1","spanID":"%d","startTime":1,"processID":%q,"tags":[{"key":"otel.scope.name","value":%q}]}`, i+1, process, scope))
	}
	traces := mustRead(t, `{"data":[{"spans":[`+strings.Join(spans, ",")+`],"processes":{"p":{"serviceName":"P"},"q":{"serviceName":"Q"}}}]}`)

	var groups []string
	for _, resource := range traces.ResourceSpans().All() {
		service, _ := resource.Resource().Attributes().Get("service.name")
		for _, scope := range resource.ScopeSpans().All() {
			groups = append(groups, fmt.Sprintf("%s %s %d", service.Str(), scope.Scope().Name(), scope.Spans().Len()))
		}
	}
	assert.Equal(t, []string{"P x 2", "Q x 1", "P y 1"}, groups)
}
