package budget_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/budget"
	. "github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
)

func read(t *testing.T, text string) ([]budget.Budget, error) {
	path := filepath.Join(t.TempDir(), "budgets.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return budget.Read(path)
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		"name: a":                 "must be a list",
		"- {name: a, monthly: 5}": "field monthly not found",
		"- {monthly_usd: 5}":      "a name of its own",
		"- {name: a, monthly_usd: 5}\n- {name: a, monthly_usd: 6}": "budget 2: name",
		"- {name: a, monthly_usd: $5}":                             `monthly_usd is "$5"`,
		"- {name: a}":                                              "a number above 0",
		"- {name: a, monthly_usd: 5, where: {day: 1}}":             `the key "day"`,
	} {
		_, err := read(t, text)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "struct")
	}
}

var claude = price.File{Name: "claude", Text: `[{"id": "anthropic", "models": [{"match": {"equals": "claude-1"}, "prices": {"input_mtok": 1, "output_mtok": 1}}]}]`}

func TestStandings(t *testing.T) {
	budgets, err := read(t, "\ufeff- {name: a, where: {team: a, provider: OpenAI}, monthly_usd: 50}\r\n- {name: all, monthly_usd: 1e3}\r\n- {name: typo, where: {team: x}, monthly_usd: 1}")
	require.NoError(t, err)
	rig := NewRig(t)
	// A dollar a day from the end of March until the tenth of April, and one more from a log.
	for day := -5; day <= 10; day++ {
		rig.Send(Run(uint64(day+6), Day(4, day), "a", agenttest.Usage(1e6, 0)))
	}
	rig.Emit(query.Timestamp(Day(4, 1)), "claude_code.api_request", agenttest.Attributes{"model": "claude-1", "input_tokens": 1e6, "output_tokens": 0})
	require.NoError(t, FromScratch(rig.Records, Table(t, append(Prices(1, 1, "model-1"), claude))).Read(t.Context(), func(v *settle.View) error {
		var got []string
		for _, s := range budget.Standings(budgets, nil, v, Day(4, 11)) {
			got = append(got, fmt.Sprint(s.Name, " ", s.Spent, s.Forecast, len(s.Warnings)))
		}
		assert.Equal(t, []string{"a 10 30 0", "all 11 31 0", "typo 0 0 1"}, got)
		assert.Len(t, budget.Standings(budgets, []facts.Attribute{{Key: "team", Value: "a"}}, v, Day(4, 11)), 1, "a limited token sees only its own")
		return nil
	}))
}

func TestAWeeklyJobIsForecastOverWholeWeeks(t *testing.T) {
	budgets, err := read(t, "- {name: weekly, where: {team: weekly}, monthly_usd: 50}\n- {name: new, where: {team: new}, monthly_usd: 50}")
	require.NoError(t, err)
	rig := NewRig(t).Send(
		Run(1, Day(4, 2), "weekly", agenttest.Usage(7e6, 0)),
		Run(2, Day(4, 9), "weekly", agenttest.Usage(7e6, 0)),
		Run(3, Day(4, 9), "new", agenttest.Usage(7e6, 0)),
	)
	require.NoError(t, FromScratch(rig.Records, Table(t, Prices(1, 1, "model-1"))).Read(t.Context(), func(v *settle.View) error {
		standings := budget.Standings(budgets, nil, v, Day(4, 10))
		assert.Equal(t, "35", standings[0].Forecast.String(), "14 spent, and 1 on each of 21 days")
		assert.Equal(t, "154", standings[1].Forecast.String(), "7 spent, and 7 on each of 21 days")
		return nil
	}))
}
