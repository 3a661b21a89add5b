package backends

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

type mlflow struct {
	server
	experiments map[string]string // ids, by project
}

func startMLflow(t *testing.T) backend {
	address := harness.FreeAddress()
	host, port, _ := net.SplitHostPort(address)
	return mlflow{start(t, address, "/health", []string{
		"MLFLOW_DISABLE_TELEMETRY=true", "MLFLOW_MODEL_CATALOG_URI=", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false",
	}, built("mlflow", "bin", "mlflow"), "server", "--host", host, "--port", port, "--workers", "1", "--backend-store-uri", "sqlite:///mlflow.db"), map[string]string{}}
}

func (m mlflow) send(t *testing.T, project string, td ptrace.Traces) {
	if m.experiments[project] == "" {
		answer := m.call(t, http.MethodPost, "/api/2.0/mlflow/experiments/create", nil, fmt.Appendf(nil, `{"name":%q}`, project))
		m.experiments[project] = gjson.GetBytes(answer, "experiment_id").Str
	}
	m.sendOTLP(t, "x-mlflow-experiment-id", m.experiments[project], td)
}

// totals need not wait: MLflow stores spans before it answers.
func (m mlflow) totals(t *testing.T, project string, _ int) map[string]agenttest.Tokens {
	totals := map[string]agenttest.Tokens{}
	for token := ""; ; {
		page := m.call(t, http.MethodPost, "/api/3.0/mlflow/traces/search", nil, fmt.Appendf(nil,
			`{"locations":[{"type":"MLFLOW_EXPERIMENT","mlflow_experiment":{"experiment_id":%q}}],"max_results":500,"page_token":%q}`, m.experiments[project], token))
		for _, trace := range gjson.GetBytes(page, "traces").Array() {
			usage := gjson.Parse(trace.Get(`trace_metadata.mlflow\.trace\.tokenUsage`).Str)
			totals[strings.TrimPrefix(trace.Get("trace_id").Str, "tr-")] = agenttest.Tokens{Input: usage.Get("input_tokens").Int(), Output: usage.Get("output_tokens").Int()}
		}
		if token = gjson.GetBytes(page, "next_page_token").Str; token == "" {
			return totals
		}
	}
}

func (m mlflow) export(t *testing.T, project string) (all []byte) {
	for id := range m.totals(t, project, 0) {
		all = append(all, m.call(t, http.MethodGet, "/ajax-api/3.0/mlflow/get-trace-artifact?request_id=tr-"+id, nil, nil)...)
	}
	return all
}
