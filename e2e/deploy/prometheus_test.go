package deploy

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

var minutes = regexp.MustCompile(`\b(\d+)m\b`)

// spedUp turns the minutes of rules and queries into seconds.
func spedUp(text string) string { return minutes.ReplaceAllString(text, "${1}s") }

// prometheus scrapes one collector and agentcontract serve, and evaluates the alerts sixty times as fast as written.
type prometheus struct {
	t       *testing.T
	address string
}

func startPrometheus(t *testing.T, c *harness.Collector) *prometheus {
	dir, p := t.TempDir(), &prometheus{t, harness.FreeAddress()}
	// A dollar for each input token.
	served := harness.FreeAddress()
	budgets := harness.WriteFile(t, dir, "budgets.yaml", "[{name: search, where: {team: search}, monthly_usd: 1000}]")
	prices := harness.WriteFile(t, dir, "prices.json", ledgertest.Prices(1e6, 0, "model-1")[0].Text)
	harness.Background(t, "http://"+served+"/metrics", harness.CLI, "serve", "--listen", served, "--budgets", budgets, "--prices", prices, c.Database())
	harness.WriteFile(t, dir, "alerts.yaml", spedUp(read(t, "deploy", "prometheus", "alerts.yaml")))
	config := harness.WriteFile(t, dir, "prometheus.yaml", fmt.Sprintf(`
global: {scrape_interval: 500ms, evaluation_interval: 500ms}
rule_files: [alerts.yaml]
scrape_configs: [{job_name: gateway, static_configs: [{targets: [%q, %q, %q]}]}]`, c.Telemetry, c.Ledger, served))
	harness.Background(t, "http://"+p.address+"/-/ready", "prometheus", "--config.file", config, "--storage.tsdb.path", dir, "--web.listen-address", p.address)
	p.awaitScrapes()
	return p
}

func (p *prometheus) query(expression string) []gjson.Result {
	body, err := harness.Get("http://" + p.address + "/api/v1/query?query=" + url.QueryEscape(expression))
	require.NoError(p.t, err)
	return gjson.Get(body, "data.result").Array()
}

var placeholder = regexp.MustCompile(`\{\{\w+\}\}`)

// values returns the samples that are not zero, named as Grafana would by a legend.
func (p *prometheus) values(expression, legend string) map[string]float64 {
	values := map[string]float64{}
	for _, sample := range p.query(expression) {
		name := placeholder.ReplaceAllStringFunc(legend, func(label string) string { return sample.Get("metric." + strings.Trim(label, "{}")).Str })
		if value := sample.Get("value.1").Float(); value != 0 {
			values[name] += value
		}
	}
	return values
}

// awaitScrapes waits until every target has been scraped anew.
func (p *prometheus) awaitScrapes() {
	fresh := fmt.Sprint("up == 1 and timestamp(up) > ", time.Now().Unix()+1)
	harness.Await(p.t, "scrapes", func() bool { return len(p.query(fresh)) == 3 })
}

func TestPrometheusAnswersWithTheBill(t *testing.T) {
	t.Parallel()
	c := harness.Run(t, harness.Setup{
		Example: "gateway", Configs: []string{harness.Quick, "connectors: {agent_ledger: {new_series_delay: 0s}}"},
		Env: harness.Serve(t, func(ptrace.Traces) {}).Env(),
	})
	p := startPrometheus(t, c)
	spans, bills := harness.Corpus(t)
	// Each series gets several deltas, which the exporter must add up.
	sender := harness.Dial(t, c)
	for half := range byte(2) {
		some := slices.DeleteFunc(slices.Clone(spans), func(span pack.Span) bool { return span.TraceID()[15]%2 != half })
		require.NoError(t, sender.SendSpans(t.Context(), some, 50))
		c.Drain(t)
	}
	p.awaitScrapes()

	want := map[string]float64{}
	for team, bill := range bills {
		want[team+" input"], want[team+" output"] = float64(bill.Input), float64(bill.Output)
	}
	assert.Equal(t, want, p.values("agent_contract_tokens_total", "{{team}} {{gen_ai_token_type}}"))
}

// ofTeam puts a team on the spans' resources.
func ofTeam(team string, spans agenttest.Spans) agenttest.Spans {
	for _, span := range spans {
		span.Origin.Resource.Resource().Attributes().PutStr("team", team)
	}
	return spans
}

// run has four spans, 300 input and 30 output tokens, and one call. Unless it is healthy, the call outlives its agent.
func run(number uint64, healthy bool) agenttest.Spans {
	b := agenttest.NewBuilder(number)
	b.Origin = time.Now()
	agent := b.Add(agenttest.Root, "invoke_agent support", 0, 100, agenttest.Agent("support"))
	b.Add(agent, "chat", 10, 20, agenttest.Chat(100, 10, agenttest.Request{Name: "search", ID: "call_1"}))
	tool := b.Add(agent, "execute_tool search", 30, 40, agenttest.Tool("search", "call_1"))
	if !healthy {
		tool.SetEndTimestamp(b.At(60_000))
	}
	b.Add(agent, "chat", 50, 60, agenttest.Chat(200, 20))
	return b.Spans
}

// unfinished returns the model calls of an agent that has yet to end.
func unfinished(number uint64, calls int, input int64) agenttest.Spans {
	b := agenttest.NewBuilder(number)
	agent := b.Add(agenttest.Root, "invoke_agent research", 0, 1e6, agenttest.Agent("research"))
	for i := range calls {
		b.Add(agent, "chat", 100*i+10, 100*i+20, agenttest.Chat(input, 10))
	}
	return b.Spans[1:]
}

// patient lets finished runs leave soon, and unfinished ones wait for the whole test.
var patient = harness.Settings("window: {grace_period: 1s, idle_timeout: 10m}")
