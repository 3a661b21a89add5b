package deploy

import (
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
)

func TestAlerts(t *testing.T) {
	harness.Command(t, harness.Path("deploy", "prometheus"), nil, "promtool", "test", "rules", "alerts_test.yaml")
	rules, runbook := read(t, "deploy", "prometheus", "alerts.yaml"), read(t, "docs", "runbook.md")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(rules, -1) {
		assert.Contains(t, runbook, "## "+alert[1])
	}
}

func read(t *testing.T, path ...string) string {
	text, err := os.ReadFile(harness.Path(path...))
	require.NoError(t, err)
	return string(text)
}

func TestManifestsBuildAndFitTheirConfigurations(t *testing.T) {
	for _, name := range []string{"gateway", "sidecar"} {
		built := harness.Command(t, "", nil, "kustomize", "build", harness.Path("deploy", "kubernetes", name))
		config := read(t, "examples", name+".yaml")
		number := func(text, pattern string) int {
			match := regexp.MustCompile(pattern).FindStringSubmatch(strings.ReplaceAll(text, "1Gi", "1024Mi"))
			require.NotNil(t, match, pattern)
			n, err := strconv.Atoi(match[1])
			require.NoError(t, err)
			return n
		}
		limit := number(built, `limits:\s+memory: (\d+)Mi`)
		assert.Greater(t, limit, 2*number(config, `max_buffer_mib: (\d+)`)+100)
		assert.Greater(t, limit, number(config, ` limit_mib: (\d+)`))
		assert.Greater(t, number(built, `terminationGracePeriodSeconds: (\d+)`), number(config, `shutdown_timeout: (\d+)s`))
		assert.Contains(t, built, "runAsNonRoot: true")
		assert.Regexp(t, `configMap:\s+name: [a-z-]+-config-\w+`, built, "the volume names the generated ConfigMap")
	}
}

func TestPrometheusAnswersWithTheBill(t *testing.T) {
	c := harness.Run(t, harness.Setup{Example: "gateway", Configs: []string{harness.Quick}, Env: harness.Serve(t, func(ptrace.Traces) {}).Env()})
	dir, address := t.TempDir(), harness.FreeAddress()
	config := harness.WriteFile(t, dir, "prometheus.yaml", fmt.Sprintf(
		"{global: {scrape_interval: 500ms}, scrape_configs: [{job_name: gateway, static_configs: [{targets: [%q, %q]}]}]}", c.Telemetry, c.Ledger))
	harness.Background(t, "http://"+address+"/-/ready", "prometheus", "--config.file", config, "--storage.tsdb.path", dir, "--web.listen-address", address)
	query := func(expression string) []gjson.Result {
		body, err := harness.Get("http://" + address + "/api/v1/query?query=" + url.QueryEscape(expression))
		require.NoError(t, err)
		return gjson.Get(body, "data.result").Array()
	}

	spans, want := harness.Corpus(t)
	// Each series gets several deltas, which the exporter must add up.
	sender := harness.Dial(t, c)
	for half := range byte(2) {
		some := slices.DeleteFunc(slices.Clone(spans), func(span pack.Span) bool { return span.TraceID()[15]%2 != half })
		require.NoError(t, sender.SendSpans(t.Context(), some, 50))
		c.Drain(t)
	}
	drained := time.Now().Add(time.Second).Unix() + 1
	harness.Await(t, "scrapes after the last span", func() bool { return len(query(fmt.Sprint("timestamp(up == 1) and timestamp(up) > ", drained))) == 2 })

	got := map[string]agenttest.Tokens{}
	for _, sample := range query("sum by (team, gen_ai_token_type) (agent_contract_tokens_total)") {
		team, tokens := sample.Get("metric.team").Str, agenttest.Tokens{Input: sample.Get("value.1").Int()}
		if sample.Get("metric.gen_ai_token_type").Str == "output" {
			tokens = agenttest.Tokens{Output: tokens.Input}
		}
		tokens.Add(got[team])
		got[team] = tokens
	}
	assert.Equal(t, want, got)

	expressions := gjson.Get(read(t, "deploy", "grafana", "dashboard.json"), "panels.#.targets.#.expr|@flatten").Array()
	require.NotEmpty(t, expressions)
	for _, expression := range expressions {
		harness.Await(t, expression.Str, func() bool { return len(query(strings.ReplaceAll(expression.Str, "$__rate_interval", "1m"))) > 0 })
	}
}
