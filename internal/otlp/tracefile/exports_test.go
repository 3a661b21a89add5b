package tracefile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/text/encoding/unicode"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// exportFiles hold one run. Phoenix 20.26 and MLflow 3.18 wrote theirs, after
// taking it as OTLP. Langfuse's and ClickHouse's are constructed.
var exportFiles = []string{
	"langfuse.json", "clickhouse.jsonl", "mlflow.json", "mlflow-rest.json", "mlflow-artifact.json",
	"phoenix.json", "phoenix-otlp.json", "phoenix-dataframe.jsonl",
}

var theRun = []string{
	`00f067aa0ba902b7 under "": invoke_agent planner, 0 to 1000 ms, Unset ""; invoke_agent`,
	`53995c3f42cd8ad8 under "00f067aa0ba902b7": execute_tool café, 500 to 900 ms, Error "timed out"; execute_tool café call_1`,
	`b7ad6b7169203331 under "00f067aa0ba902b7": chat, 100 to 400 ms, Unset ""; chat 12 3 call_1`,
}

func attribute(attributes pcommon.Map, name string) string {
	if value, present := attributes.Get(name); present {
		return value.AsString()
	}
	return ""
}

// outline says what every format keeps of each span.
func outline(t *testing.T, traces ptrace.Traces) (lines []string) {
	const start = 1700000000 * 1e9
	for span := range pack.All(traces) {
		assert.Equal(t, "0af7651916cd43dd8448eb211c80319c", span.TraceID().String())
		var values []string
		for _, name := range []string{"operation.name", "tool.name", "tool.call.id", "usage.input_tokens", "usage.output_tokens"} {
			values = append(values, attribute(span.Attributes(), "gen_ai."+name))
		}
		values = append(values, gjson.Get(attribute(span.Attributes(), "gen_ai.output.messages"), "0.parts.0.id").Str)
		lines = append(lines, fmt.Sprintf("%s under %q: %s, %d to %d ms, %s %q; %s", span.SpanID(), span.ParentSpanID(), span.Name(),
			(span.StartTimestamp()-start)/1e6, (span.EndTimestamp()-start)/1e6, span.Status().Code(), span.Status().Message(),
			strings.Join(strings.Fields(strings.Join(values, " ")), " ")))
	}
	slices.Sort(lines)
	return lines
}

func spanNamed(t *testing.T, content, prefix string) pack.Span {
	for span := range pack.All(mustRead(t, content)) {
		if strings.HasPrefix(span.Name(), prefix) {
			return span
		}
	}
	require.FailNow(t, "no such span", prefix)
	return pack.Span{}
}

func TestEveryExportReadsTheSameHoweverItWasSaved(t *testing.T) {
	for _, name := range exportFiles {
		t.Run(name, func(t *testing.T) {
			content := testdata(t, name)
			want := mustRead(t, content)
			assert.Equal(t, theRun, outline(t, want))

			var indented bytes.Buffer
			var documents []string
			for decoder := json.NewDecoder(strings.NewReader(content)); decoder.More(); {
				var document json.RawMessage
				require.NoError(t, decoder.Decode(&document))
				require.NoError(t, json.Indent(&indented, document, "", "\t"))
				documents = append(documents, string(document))
			}
			utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
			require.NoError(t, err)
			for _, saved := range []string{
				strings.ReplaceAll(indented.String(), "\n", "\r\n"), "\ufeff" + content, utf16, gzipped(t, content), "[" + strings.Join(documents, ",") + "]",
			} {
				requireSameTraces(t, want, mustRead(t, saved))
			}
		})
	}
}

func TestOtherShapesOfEachExport(t *testing.T) {
	langfuse, rows := testdata(t, "langfuse.json"), strings.ReplaceAll(strings.TrimSpace(testdata(t, "clickhouse.jsonl")), "\n", ",")
	observations := gjson.Get(langfuse, "observations").Raw
	asText, flat := langfuse, langfuse
	for _, metadata := range gjson.Get(langfuse, "observations.#.metadata").Array() {
		asText = edit(t, asText, metadata.Raw, strconv.Quote(metadata.Raw))
		flat = edit(t, flat, metadata.Raw, strings.ReplaceAll(metadata.Get("attributes").Raw, `"gen_ai.`, `"attributes.gen_ai.`))
	}
	for name, content := range map[string]string{
		"Langfuse, observations listed twice":  edit(t, langfuse, `"name":"planner"`, `"observations":`+observations),
		"Langfuse, observations in the trace":  `{"trace":{"observations":` + observations + `}}`,
		"Langfuse, the API's observations":     `{"data":` + observations + `}`,
		"Langfuse, a table's rows":             observations,
		"Langfuse, metadata as text":           asText,
		"Langfuse, flat metadata":              flat,
		"Langfuse, a UUID for the trace":       edit(t, langfuse, "0af7651916cd43dd8448", "0af76519-16cd-43dd-8448-"),
		"ClickHouse, FORMAT JSON":              `{"meta":[{"name":"Timestamp"}],"data":[` + rows + `],"rows":3}`,
		"ClickHouse, a JSON column":            edit(t, "["+rows+"]", `"gen_ai.tool.name":"café"`, `"gen_ai":{"tool":{"name":"café"}}`),
		"ClickHouse, times with a zone":        edit(t, "["+rows+"]", " 22:13:20.100000000", "T23:13:20.1+01:00"),
		"MLflow, several traces from the API":  `{"traces":[` + gjson.Get(testdata(t, "mlflow-rest.json"), "trace").Raw + `]}`,
		"Phoenix, the client's list":           gjson.Get(testdata(t, "phoenix.json"), "data").Raw,
		"Phoenix, a dataframe in milliseconds": edit(t, testdata(t, "phoenix-dataframe.jsonl"), `"2023-11-14T22:13:20.100000Z"`, "1700000000100"),
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, theRun, outline(t, mustRead(t, content))) })
	}
}

func TestExportsKeepWhatTheyHave(t *testing.T) {
	rows := testdata(t, "clickhouse.jsonl")
	for name, tt := range map[string]struct {
		content, service, scope string
		events, links           int
	}{
		"Langfuse":                 {testdata(t, "langfuse.json"), "shop", "agent.sdk", 0, 0},
		"ClickHouse":               {rows, "shop", "agent.sdk", 1, 1},
		"ClickHouse, from Go":      {edit(t, rows, "Events.", "Events", "Links.", "Links"), "shop", "agent.sdk", 1, 1},
		"ClickHouse, nested whole": {edit(t, rows, `"Events.Name":["retry"]`, `"Events":[{"Name":"retry","Attributes":{"attempt":"2"}}]`), "shop", "agent.sdk", 1, 1},
		"MLflow":                   {testdata(t, "mlflow.json"), "shop", "", 1, 1},
		"Phoenix":                  {testdata(t, "phoenix.json"), "", "", 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			span := spanNamed(t, tt.content, "execute_tool")
			assert.Equal(t, tt.service, attribute(span.Origin.Resource.Resource().Attributes(), "service.name"))
			assert.Equal(t, tt.scope, span.Origin.Scope.Scope().Name())
			assert.Equal(t, []int{tt.events, tt.links}, []int{span.Events().Len(), span.Links().Len()})
			for _, event := range span.Events().All() {
				assert.Equal(t, "retry 2", event.Name()+" "+attribute(event.Attributes(), "attempt"))
			}
			for _, link := range span.Links().All() {
				assert.Equal(t, span.TraceID().String()+"b7ad6b7169203331", link.TraceID().String()+link.SpanID().String())
			}
		})
	}
}

func TestLangfusesOwnObservations(t *testing.T) {
	const observation = `{"id":"call-1","traceId":"my-trace","parentObservationId":"run","type":"GENERATION","name":"n",
		"startTime":"2025-01-31T12:00:00Z","model":"m","sessionId":"s","output":{"a":1},"usageDetails":{"input":5}}`
	span := spanNamed(t, observation, "n")
	assert.Equal(t, map[string]any{
		"langfuse.observation.type": "generation", "langfuse.observation.model.name": "m", "session.id": "s",
		"langfuse.observation.output": `{"a":1}`, "langfuse.observation.usage_details": `{"input":5}`,
	}, span.Attributes().AsRaw())
	assert.Zero(t, span.EndTimestamp())

	parent := spanNamed(t, edit(t, observation, `"run"`, "null", "call-1", "run", "GENERATION", "EVENT"), "n")
	assert.Equal(t, parent.SpanID(), span.ParentSpanID())
	assert.Equal(t, parent.StartTimestamp(), parent.EndTimestamp())

	for with, want := range map[string]string{
		`"providedUsageDetails":{"input":4},"usageDetails"`:                          `{"input":4}`,
		`"usage":{"input":3,"unit":"TOKENS"},"other"`:                                `{"input":3,"unit":"TOKENS"}`,
		`"usage":{"input":3,"unit":"CHARACTERS"},"other"`:                            "",
		`"metadata":{"attributes":{"acme.kind":"llm"}},"usageDetails"`:               `{"input":5}`,
		`"metadata":{"attributes":{"llm.token_count.prompt":"9"}},"usageDetails"`:    "",
		`"metadata":{"attributes":{"gen_ai.usage.input_tokens":"9"}},"usageDetails"`: "",
	} {
		got := spanNamed(t, edit(t, observation, `"usageDetails"`, with), "n")
		assert.Equal(t, want, attribute(got.Attributes(), "langfuse.observation.usage_details"), with)
	}
}

func TestMLflowValuesAreAsEmitted(t *testing.T) {
	const version2 = `{"info":{},"data":{"spans":[{"name":"chat","context":{"trace_id":"0x0af7651916cd43dd8448eb211c80319c","span_id":"0xb7ad6b7169203331"},
		"start_time":1,"end_time":2,"status_code":"OK","attributes":{"gen_ai.usage.input_tokens":"12","mlflow.chat.tokenUsage":"{\"input_tokens\": 12}"}}]}}`
	for _, content := range []string{testdata(t, "mlflow.json"), testdata(t, "mlflow-rest.json"), version2} {
		attributes := spanNamed(t, content, "chat").Attributes().AsRaw()
		assert.Equal(t, int64(12), attributes["gen_ai.usage.input_tokens"])
		require.IsType(t, "", attributes["mlflow.chat.tokenUsage"])
		assert.Equal(t, int64(12), gjson.Get(fmt.Sprint(attributes["mlflow.chat.tokenUsage"]), "input_tokens").Int())
	}
}

func TestPhoenixListsAreFlattened(t *testing.T) {
	row := edit(t, testdata(t, "phoenix-dataframe.jsonl"), `"attributes.tool.id":null`, `"attributes.llm.output_messages":[{"message.tool_calls":[{"tool_call":{"id":"c"}}]}]`)
	attributes := spanNamed(t, row, "chat").Attributes()
	assert.Equal(t, "c", attribute(attributes, "llm.output_messages.0.message.tool_calls.0.tool_call.id"))
	assert.Equal(t, "LLM", attribute(attributes, "openinference.span.kind"))
}

func TestMonocleWritesNoneForNoParent(t *testing.T) {
	assert.True(t, firstSpan(mustRead(t, edit(t, testdata(t, "console.txt"), "0x00f067aa0ba902b7", "None"))).ParentSpanID().IsEmpty())
}

func TestExportsThatSayTheyAreTruncated(t *testing.T) {
	phoenix, observations := testdata(t, "phoenix.json"), gjson.Get(testdata(t, "langfuse.json"), "observations").Raw
	firstPage, row := edit(t, phoenix, `"next_cursor":null`, `"next_cursor":"SECRET"`), gjson.Parse(testdata(t, "clickhouse.jsonl")).Raw
	row, _, _ = strings.Cut(row, "\n")
	page := `{"data":` + observations + `,"meta":{"page":1,"totalItems":6}}`
	for name, tt := range map[string]struct {
		files []string
		want  string
	}{
		"whole":            {[]string{phoenix, testdata(t, "mlflow.json")}, ""},
		"a first page":     {[]string{firstPage}, "0.json: the export is truncated: it points to a next page, and the last page was not given"},
		"every page":       {[]string{firstPage, phoenix}, ""},
		"one of two pages": {[]string{phoenix, page}, "1.json: the export is truncated: it has 3 of 6 spans"},
		"both pages":       {[]string{page, page}, ""},
		"a LIMIT":          {[]string{`{"data":[` + row + `],"rows":1,"rows_before_limit_at_least":3}`}, "0.json: the export is truncated: it has 1 of 3 spans"},
		"a flag":           {[]string{`{"observations":` + observations + `,"truncated":true}`}, "0.json: the export says that it is truncated"},
		"a flag unset":     {[]string{`{"observations":` + observations + `,"truncated":false}`}, ""},
		"MLflow's count": {
			[]string{edit(t, testdata(t, "mlflow.json"), `"trace_metadata":{`, `"trace_metadata":{"mlflow.trace.sizeStats":"{\"num_spans\": 5}",`)},
			"0.json: the export is truncated: it has 3 of 5 spans",
		},
	} {
		t.Run(name, func(t *testing.T) {
			files, warnings := map[string]string{}, []string{}
			for i, content := range tt.files {
				files[fmt.Sprint(i, ".json")] = content
			}
			enterTree(t, files)
			require.NoError(t, Read([]string{"."}, Options{Truncated: func(warning string) { warnings = append(warnings, warning) }}, discard))
			assert.Equal(t, tt.want, strings.Join(warnings, "\n"))
		})
	}
}

func TestDamagedExports(t *testing.T) {
	langfuse, rows := testdata(t, "langfuse.json"), testdata(t, "clickhouse.jsonl")
	testRefusals(t, []refusal{
		{"Langfuse time", edit(t, langfuse, "2023-11-14T22:13:20.100Z", "SECRET"), "line 3, column 158: startTime must be a time"},
		{"ClickHouse column left out", edit(t, rows, "SpanAttributes", "SECRET"), "line 1, column 1: SpanAttributes is missing"},
		{"ClickHouse duration", edit(t, rows, `"300000000"`, "0.3"), "Duration must be a whole number"},
		{"MLflow id", edit(t, testdata(t, "mlflow.json"), "t61rcWkgMzE=", "SECRET"), "spanId must be 16 hex digits"},
		{"Phoenix status", edit(t, testdata(t, "phoenix.json"), "UNSET", "SECRET"), "status_code must be the name or number"},
		{"Langfuse's list of traces", `{"data":[{"id":"t","observations":["SECRET"]}]}`, "this JSON is not OTLP"},
	})
}
