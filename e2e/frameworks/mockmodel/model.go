// Package mockmodel is a scripted model that speaks the APIs of OpenAI, Anthropic, Gemini and Bedrock.
// It counts tokens as each provider does, and keeps the true totals.
package mockmodel

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// API names a provider's wire format.
type API string

// The APIs that a Model speaks.
const (
	Chat      API = "chat"
	Responses API = "responses"
	Anthropic API = "anthropic"
	Gemini    API = "gemini"
	Bedrock   API = "bedrock"
)

// Usage is what is billed: Input holds both cache counts, and Output holds Reasoning.
type Usage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_tokens"`
	CacheWrite int64 `json:"cache_write_tokens"`
	Reasoning  int64 `json:"reasoning_tokens"`
}

// Add adds another request's usage.
func (u *Usage) Add(other Usage) {
	u.Input += other.Input
	u.Output += other.Output
	u.CacheRead += other.CacheRead
	u.CacheWrite += other.CacheWrite
	u.Reasoning += other.Reasoning
}

func (u Usage) uncached() int64 { return u.Input - u.CacheRead - u.CacheWrite }

// Call is a request for a tool. Value fills each parameter that the tool requires.
type Call struct{ ID, Name, Value string }

// Turn is one scripted reply. Without calls it is the final answer.
type Turn struct {
	Usage Usage
	Calls []Call
}

// Served is what a Model has answered since its script began.
type Served struct {
	APIs     []API // Of each request.
	Streamed int
	Usage    Usage
	Calls    []ServedCall
}

// ServedCall is a scripted call, and the name under which it was asked for.
type ServedCall struct {
	Call
	SentName string
}

// FinalAnswer is the tool through which some frameworks want every answer. A Model uses it when it is offered.
const FinalAnswer = "final_answer"

const (
	answer  = "It is sunny."
	thought = "Let me think."
)

// Model is an http.Handler that answers the nth request with the nth turn, whatever its API.
type Model struct {
	mu      sync.Mutex
	script  []Turn
	served  Served
	replies int // Never reset, so that no two replies share an id.
}

// Play begins a script, and resets the counters.
func (m *Model) Play(script []Turn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script, m.served = script, Served{}
}

// Served returns the counters.
func (m *Model) Served() Served {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.served
}

// reply is a turn that has been fitted to its request.
type reply struct {
	id, model string
	usage     Usage
	calls     []toolUse
	request   gjson.Result
}

type toolUse struct {
	id, name  string
	arguments map[string]string
}

// byEnding picks what an API says of a reply that asks for tools, or of one that ends the turn.
func (r reply) byEnding(tools, done string) string {
	if len(r.calls) > 0 {
		return tools
	}
	return done
}

// protocol writes replies in one API.
type protocol struct {
	// countable drops the classes of token that the provider gives no count for.
	countable func(Usage) Usage
	whole     func(reply) object
	stream    func(http.ResponseWriter, reply)
}

var protocols = map[API]protocol{
	Chat:      {withoutCacheWrites, chatCompletion, streamChat},
	Responses: {withoutCacheWrites, response, streamResponse},
	Anthropic: {func(u Usage) Usage { return u }, anthropicMessage, streamAnthropic},
	Gemini:    {withoutCacheWrites, geminiContent, streamGemini},
	Bedrock:   {func(u Usage) Usage { u.Reasoning = 0; return u }, converse, streamConverse},
}

func withoutCacheWrites(u Usage) Usage {
	u.CacheWrite = 0
	return u
}

// route tells a request's API, its model and whether it wants a stream. The API is empty if the path is unknown.
func route(path string, body gjson.Result) (api API, model string, streams bool) {
	model, streams = body.Get("model").Str, body.Get("stream").Bool()
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		api = Chat
	case strings.HasSuffix(path, "/responses"):
		api = Responses
	case strings.HasSuffix(path, "/messages"):
		api = Anthropic
	case strings.HasSuffix(path, ":generateContent"), strings.HasSuffix(path, ":streamGenerateContent"):
		name, method, _ := strings.Cut(path[strings.LastIndex(path, "/")+1:], ":")
		return Gemini, name, method != "generateContent"
	case strings.HasSuffix(path, "/converse"), strings.HasSuffix(path, "/converse-stream"):
		name, method, _ := strings.Cut(strings.TrimPrefix(path, "/model/"), "/")
		return Bedrock, name, method != "converse"
	}
	return api, model, streams
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	text, err := io.ReadAll(r.Body)
	if err != nil || !gjson.ValidBytes(text) {
		http.Error(w, "the body is not JSON", http.StatusBadRequest)
		return
	}
	body := gjson.ParseBytes(text)
	api, model, streams := route(r.URL.Path, body)
	if api == "" {
		http.NotFound(w, r)
		return
	}
	next, ok := m.next(api, model, streams, body)
	switch {
	case !ok: // No client retries this status.
		http.Error(w, "the script has ended", http.StatusBadRequest)
	case streams:
		protocols[api].stream(w, next)
	default:
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, encode(protocols[api].whole(next)))
	}
}

// next takes a turn from the script, and counts it.
func (m *Model) next(api API, model string, streams bool, request gjson.Result) (reply, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.served.APIs) == len(m.script) {
		return reply{}, false
	}
	turn := m.script[len(m.served.APIs)]
	m.replies++
	if len(turn.Calls) == 0 && offered(request, FinalAnswer).Exists() {
		turn.Calls = []Call{{ID: fmt.Sprint("call_f", m.replies), Name: FinalAnswer, Value: answer}}
	}
	next := reply{id: fmt.Sprint("mock", m.replies), model: model, usage: protocols[api].countable(turn.Usage), request: request}
	for _, call := range turn.Calls {
		tool := offered(request, call.Name)
		name := cmp.Or(tool.Get("name").Str, call.Name)
		next.calls = append(next.calls, toolUse{call.ID, name, argumentsOf(call, tool)})
		m.served.Calls = append(m.served.Calls, ServedCall{call, name})
	}
	m.served.APIs = append(m.served.APIs, api)
	m.served.Usage.Add(next.usage)
	if streams {
		m.served.Streamed++
	}
	return next, true
}
