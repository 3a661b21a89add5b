package deploy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

// Every series is new, and some start again after a restart with the very total that they had.
func TestEachDashboardQueryGivesTheExpectedNumber(t *testing.T) {
	t.Parallel()
	c := harness.Run(t, harness.Setup{
		Example: "gateway", Configs: []string{patient, "connectors: {agent_ledger: {new_series_delay: 6s}}"},
		Env: harness.Serve(t, func(ptrace.Traces) {}).Env(),
	})
	p, sender := startPrometheus(t, c), harness.Dial(t, c)
	began := time.Now()
	awaitTokens := func(want int) {
		harness.Await(t, "the tokens", func() bool {
			m, err := harness.Scrape(c.Ledger)
			return err == nil && m.Sum("agent_contract_tokens_total", "") == want
		})
		p.awaitScrapes()
	}

	require.NoError(t, sender.Send(t.Context(), ofTeam("search", run(1, true)).Traces()))
	awaitTokens(330)
	require.NoError(t, c.Stop())
	require.NoError(t, c.Start())
	p.awaitScrapes()
	twice := run(2, true)
	spans := slices.Concat(ofTeam("search", twice), twice.Clone()[:1], ofTeam("support", run(3, false)), unfinished(4, 5, 990))
	require.NoError(t, sender.Send(t.Context(), spans.Traces()))
	awaitTokens(660)
	p.awaitScrapes()

	tokens := map[string]float64{"search input": 600, "search output": 60, "support input": 300, "support output": 30}
	own := c.Metrics(t)
	want := map[string]map[string]float64{
		"Dollars this month":                              {"spent": 900},
		"Dollars this month, by model":                    {"openai model-1": 900},
		"Budgets in dollars":                              {"search spent": 600, "search limit": 1000},
		"Forecast as a share of each budget":              {"search": p.values("agent_budget_forecast_usd", "")[""] / 1000},
		"Tokens in this time range, by team":              tokens,
		"Tokens of the costliest trace that still waits":  {c.Telemetry: 5000},
		"Tokens a second, by team":                        tokens,
		"Tokens a second, by model and class":             {"model-1 standard": 990},
		"Tool calls a second, by outcome":                 {"executed": 3},
		"Findings that remain a second, by team and rule": {"support outlives_agent": 1},
		"Traces a second, by verdict":                     {"clean": 2, "violated": 1},
		"Traces a second, by why they left":               {"complete": 3},
		"Spans a second":                                  {"accepted": 18, "sent": 12, "removed: duplicate": 1},
		"Spans held":                                      {c.Telemetry + " held": 5},
		"Buffer in use (traces leave early above 60%)":    {c.Telemetry + " agent_contract": float64(own.Ours("buffer_bytes")) / (256 << 20)},
		"Storage faults a second":                         {},
	}

	// Over the whole test, a rate times the window is a count.
	seconds := int(time.Since(began).Seconds()) + 10
	variables := strings.NewReplacer("$__rate_interval", fmt.Sprint(seconds, "s"), "$__range", fmt.Sprint(seconds, "s"))
	panels := gjson.Get(read(t, "deploy", "grafana", "dashboard.json"), "panels").Array()
	require.Len(t, panels, len(want))
	for _, panel := range panels {
		title, got, tolerance := panel.Get("title").Str, map[string]float64{}, 0.0
		require.Contains(t, want, title)
		for _, target := range panel.Get("targets").Array() {
			expression := variables.Replace(spedUp(target.Get("expr").Str))
			switch {
			case strings.Contains(expression, "rate("):
				// Prometheus extrapolates by up to a scrape at each end. A first value that it missed is a third or more.
				expression, tolerance = fmt.Sprint(seconds, " * ", expression), 0.15
			case strings.Contains(expression, "forecast"):
				tolerance = 0.05 // It falls as time passes.
			case strings.Contains(expression, "buffer_bytes"):
				tolerance = 0.5 // Waiting spans may be packed between the two readings.
			}
			assert.NotEmpty(t, p.query(expression), expression)
			maps.Copy(got, p.values(expression, target.Get("legendFormat").Str))
		}
		assert.ElementsMatch(t, slices.Collect(maps.Keys(want[title])), slices.Collect(maps.Keys(got)), title)
		for name, value := range want[title] {
			assert.InDelta(t, value, got[name], tolerance*value, "%s: %s", title, name)
		}
	}
}
