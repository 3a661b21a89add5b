package backends

import (
	"bytes"
	"net"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

type phoenix struct{ server }

func startPhoenix(t *testing.T) backend {
	address := harness.FreeAddress()
	host, port, _ := net.SplitHostPort(address)
	return phoenix{start(t, address, "/healthz", []string{
		"PHOENIX_HOST=" + host, "PHOENIX_PORT=" + port, "PHOENIX_TELEMETRY_ENABLED=false", "PHOENIX_ALLOW_EXTERNAL_RESOURCES=false",
		"PHOENIX_DISABLE_AGENT_ASSISTANT=true", "PHOENIX_ALLOWED_SANDBOX_PROVIDERS=NONE", "PHOENIX_ENABLE_MCP_SERVER=false",
	}, built("phoenix", "bin", "phoenix"), "serve")}
}

func (p phoenix) send(t *testing.T, project string, td ptrace.Traces) {
	for _, resource := range td.ResourceSpans().All() {
		resource.Resource().Attributes().PutStr("openinference.project.name", project)
	}
	p.sendOTLP(t, "x-project-name", project, td)
}

func (p phoenix) totals(t *testing.T, project string, spans int) map[string]agenttest.Tokens {
	totals := map[string]agenttest.Tokens{}
	// Phoenix answers before it has stored anything.
	harness.Await(t, "Phoenix to store the spans", func() bool {
		time.Sleep(time.Second)
		if !bytes.Contains(p.call(t, http.MethodGet, "/v1/projects", nil, nil), []byte(`"`+project+`"`)) {
			return false
		}
		stored := 0
		for _, page := range p.pages(t, "/v1/projects/"+project+"/traces?include_spans=true&limit=1000") {
			for _, trace := range gjson.GetBytes(page, "data").Array() {
				stored += int(trace.Get("spans.#").Int())
				totals[trace.Get("trace_id").Str] = agenttest.Tokens{Input: trace.Get("token_count_prompt").Int(), Output: trace.Get("token_count_completion").Int()}
			}
		}
		return stored >= spans
	})
	return totals
}

func (p phoenix) export(t *testing.T, project string) []byte {
	return bytes.Join(p.pages(t, "/v1/projects/"+project+"/spans?limit=1000"), []byte("\n"))
}

func (p phoenix) pages(t *testing.T, path string) (pages [][]byte) {
	for cursor := ""; ; {
		page := p.call(t, http.MethodGet, path+cursor, nil, nil)
		pages = append(pages, page)
		next := gjson.GetBytes(page, "next_cursor").Str
		if next == "" {
			return pages
		}
		cursor = "&cursor=" + url.QueryEscape(next)
	}
}
