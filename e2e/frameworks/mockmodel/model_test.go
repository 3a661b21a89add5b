package mockmodel

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

var turn = Turn{
	Usage: Usage{Input: 100, Output: 20, CacheRead: 30, CacheWrite: 10, Reasoning: 5},
	Calls: []Call{{ID: "c1", Name: "weather", Value: "Paris"}},
}

func ask(m *Model, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	m.ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	return w
}

// messages returns the JSON in a response: its body, its events' data, or its frames' payloads.
func messages(t *testing.T, w *httptest.ResponseRecorder) (all []gjson.Result) {
	body := w.Body.Bytes()
	switch w.Header().Get("Content-Type") {
	case "application/json":
		return []gjson.Result{gjson.ParseBytes(body)}
	case "text/event-stream":
		for line := range bytes.Lines(body) {
			if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok {
				all = append(all, gjson.ParseBytes(data))
			}
		}
		return all
	}
	for number := binary.BigEndian.Uint32; len(body) > 0; body = body[number(body):] {
		end := number(body) - 4
		require.Equal(t, crc32.ChecksumIEEE(body[:8]), number(body[8:]))
		require.Equal(t, crc32.ChecksumIEEE(body[:end]), number(body[end:]))
		all = append(all, gjson.ParseBytes(body[12+number(body[4:]):end]))
	}
	return all
}

func TestCountsAsEachProviderDoes(t *testing.T) {
	const schema = `{"required":["city"]}`
	for _, c := range []struct {
		api                     API
		path, streamPath, tools string
		usageAt                 string
		onWire                  map[string]int64
		truth                   Usage
	}{
		{
			Chat, "/v1/chat/completions", "/v1/chat/completions", `"tools":[{"function":{"name":"weather","parameters":` + schema + `}}]`,
			"usage", map[string]int64{
				"prompt_tokens": 100, "prompt_tokens_details.cached_tokens": 30,
				"completion_tokens": 20, "completion_tokens_details.reasoning_tokens": 5, "total_tokens": 120,
			}, Usage{Input: 100, Output: 20, CacheRead: 30, Reasoning: 5},
		},
		{
			Responses, "/v1/responses", "/v1/responses", `"tools":[{"name":"weather","parameters":` + schema + `}]`,
			"[usage,response.usage].0", map[string]int64{
				"input_tokens": 100, "input_tokens_details.cached_tokens": 30,
				"output_tokens": 20, "output_tokens_details.reasoning_tokens": 5, "total_tokens": 120,
			}, Usage{Input: 100, Output: 20, CacheRead: 30, Reasoning: 5},
		},
		{
			Anthropic, "/v1/messages", "/v1/messages", `"tools":[{"name":"weather","input_schema":` + schema + `}]`,
			"usage", map[string]int64{"input_tokens": 60, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 10, "output_tokens": 20},
			turn.Usage,
		},
		{
			Gemini, "/v1beta/models/m:generateContent", "/v1beta/models/m:streamGenerateContent",
			`"tools":[{"functionDeclarations":[{"name":"weather","parameters":` + schema + `}]}]`,
			"usageMetadata", map[string]int64{
				"promptTokenCount": 100, "cachedContentTokenCount": 30, "candidatesTokenCount": 15, "thoughtsTokenCount": 5, "totalTokenCount": 120,
			}, Usage{Input: 100, Output: 20, CacheRead: 30, Reasoning: 5},
		},
		{
			Bedrock, "/model/m/converse", "/model/m/converse-stream",
			`"toolConfig":{"tools":[{"toolSpec":{"name":"weather","inputSchema":{"json":` + schema + `}}}]}`,
			"usage", map[string]int64{"inputTokens": 60, "cacheReadInputTokens": 30, "cacheWriteInputTokens": 10, "outputTokens": 20, "totalTokens": 120},
			Usage{Input: 100, Output: 20, CacheRead: 30, CacheWrite: 10},
		},
	} {
		t.Run(string(c.api), func(t *testing.T) {
			var m Model
			for streamed, request := range [][2]string{
				{c.path, "{" + c.tools + "}"},
				{c.streamPath, `{"stream":true,"stream_options":{"include_usage":true},` + c.tools + "}"},
			} {
				m.Play([]Turn{turn})
				w := ask(&m, request[0], request[1])
				assert.Regexp(t, `city\\?":\\?"Paris`, w.Body.String())
				var usage gjson.Result
				for _, message := range messages(t, w) {
					if found := message.Get(c.usageAt); found.IsObject() {
						usage = found
					}
				}
				for key, want := range c.onWire {
					assert.Equal(t, want, usage.Get(key).Int(), key)
				}
				want := Served{APIs: []API{c.api}, Streamed: streamed, Usage: c.truth, Calls: []ServedCall{{turn.Calls[0], "weather"}}}
				assert.Equal(t, want, m.Served())
			}
		})
	}
}

func TestBillsAChatStreamThatDoesNotAskForUsage(t *testing.T) {
	var m Model
	m.Play([]Turn{turn})
	assert.NotContains(t, ask(&m, "/chat/completions", `{"stream":true}`).Body.String(), "usage")
	assert.Equal(t, turn.Usage.Input, m.Served().Usage.Input)
}

func TestCountsNothingThatItRefuses(t *testing.T) {
	var m Model
	m.Play(nil)
	assert.Equal(t, http.StatusBadRequest, ask(&m, "/v1/responses", "{}").Code)
	m.Play([]Turn{turn})
	assert.Equal(t, http.StatusBadRequest, ask(&m, "/v1/responses", "{").Code)
	assert.Equal(t, http.StatusNotFound, ask(&m, "/v1/embeddings", "{}").Code)
	assert.Zero(t, m.Served())
}
