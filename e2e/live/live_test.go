package live

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

// model answers chat completions. On the first turn it asks for tools, and it counts what it serves.
type model struct {
	mu       sync.Mutex
	requests int64
	served   agenttest.Tokens
}

// The planner also asks for a tool that does not exist, which leaves no span.
var toolsOf = map[string][]string{"planner": {"weather", "research", "teleport"}, "researcher": {"weather"}}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests++
	used := agenttest.Tokens{Input: 100 + 13*m.requests, Output: m.requests}
	m.served.Add(used)

	name, message, finish := gjson.GetBytes(body, "model").Str, `"content":"Done."`, "stop"
	if gjson.GetBytes(body, "messages.#").Int() == 1 {
		var calls []string
		for i, tool := range toolsOf[name] {
			calls = append(calls, fmt.Sprintf(`{"id":"call_%d_%d","type":"function","function":{"name":%q,"arguments":"{}"}}`, m.requests, i, tool))
		}
		message, finish = `"tool_calls":[`+strings.Join(calls, ",")+`]`, "tool_calls"
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"id":"reply_%d","model":%q,"choices":[{"index":0,"finish_reason":%q,"message":{"role":"assistant",%s}}],`+
		`"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, m.requests, name, finish, message, used.Input, used.Output)
}

func TestBillEqualsTheModelsCounter(t *testing.T) {
	const runs = 10
	for _, telemetry := range []string{"conventions", "legacy"} {
		t.Run(telemetry, func(t *testing.T) {
			var mock model
			server := httptest.NewServer(&mock)
			var sink harness.Sink
			c := harness.Run(t, harness.Setup{Example: "repair", Configs: []string{harness.Quick}, Env: harness.Serve(t, sink.Add).Env()})
			harness.Command(t, "agent", []string{
				"MODEL_URL=" + server.URL, "TRACES_URL=http://" + c.HTTP + "/v1/traces", "TELEMETRY=" + telemetry, fmt.Sprint("RUNS=", runs),
			}, "node", "agent.js")
			server.Close()
			c.Drain(t)

			out := sink.Spans()
			require.EqualValues(t, 4*runs, mock.requests)
			assert.Equal(t, mock.served, out.Bill())
			assert.Equal(t, mock.served, out.PlainSum())
			assert.Empty(t, out.Findings("error"))
			outcomes := map[string]int{}
			for _, call := range out.Calls() {
				outcomes[call.Name+" "+call.Outcome]++
			}
			assert.Equal(t, map[string]int{"weather executed": 2 * runs, "research executed": runs, "teleport unknown": runs}, outcomes)
		})
	}
}
