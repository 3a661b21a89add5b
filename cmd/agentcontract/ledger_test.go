package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
)

// succeed returns what a command that must work has written.
func succeed(t *testing.T, arguments ...string) string {
	done := cli("", arguments...)
	require.Zero(t, done.status, done.stderr)
	return done.stdout
}

func assertRefused(t *testing.T, cause string, arguments ...string) {
	done := cli("", arguments...)
	assert.Equal(t, exitUnusable, done.status, arguments)
	assert.Contains(t, done.stderr, cause)
}

func TestAMonthEnd(t *testing.T) {
	ledger := sourcesOf(t, autumn())[3]
	november := []string{"--from", "2025-11", "--to", "2025-12", ledger}
	assert.Contains(t, succeed(t, "ledger", "prices", "--prices", write(t, modelPrice), ledger), "5 requests, cost 0.028 USD")
	assertRefused(t, "no price for 1 request", "ledger", "close", "--month", "2025-11", ledger)
	assertRefused(t, "no price", append([]string{"bill", "--format", "focus"}, november...)...)

	succeed(t, "ledger", "prices", "--prices", write(t, modelPrice), "--prices", write(t, strings.NewReplacer("model-1", "unlisted", `"m"`, `"u"`).Replace(modelPrice)), ledger)
	assert.Contains(t, succeed(t, "ledger", "close", "--month", "2025-11", ledger), "2025-11 is closed: 3 requests, cost 0.021 USD")
	assert.Contains(t, succeed(t, "ledger", "close", "--month", "2025-11", ledger), "closed already")
	assert.Contains(t, succeed(t, "ledger", "status", ledger), "2025-11")
	invoice := succeed(t, append([]string{"bill", "--format", "focus"}, november...)...)

	ledgertest.NewBooks(t, ledger).Send(ledgertest.Run(9, ledgertest.Day(time.November, 20), "payments", nil))
	assert.Equal(t, invoice, succeed(t, append([]string{"bill", "--format", "focus"}, november...)...))
	december := billOf(t, "--from", "2025-12", "--by", "usage_month", ledger).Rows
	require.Len(t, december, 2)
	assert.Equal(t, []string{"2025-11", "0.0003"}, []string{december[0].By["usage_month"], december[0].Cost})

	before := billOf(t, ledger).Total
	succeed(t, "ledger", "erase", "--where", "team=payments", ledger)
	assert.Equal(t, before, billOf(t, ledger).Total)
	assert.EqualValues(t, 5, billOf(t, "--where", "team=erased", ledger).Total.Requests)
	assert.Zero(t, gjson.Get(succeed(t, "ledger", "status", "--format", "json", ledger), "unsettled").Int())
}

func TestSettlingMigratesAReleasedLedger(t *testing.T) {
	released, err := os.ReadFile("../../testdata/released/ledger-v1.db")
	require.NoError(t, err)
	ledger := write(t, string(released))
	before := billOf(t, "--by", "team", ledger).Rows
	require.NotEmpty(t, before)
	assert.Contains(t, succeed(t, "ledger", "settle", ledger), "Migrating from schema 1 to 2")
	assert.Equal(t, before, billOf(t, "--by", "team", ledger).Rows)
}

func TestLedgerCommandsThatAreRefused(t *testing.T) {
	ledger := ledgertest.NewBooks(t, "").Datasource
	for cause, arguments := range map[string][]string{
		"needs one ledger":      {"settle"},
		"absent.db":             {"settle", filepath.Join(t.TempDir(), "absent.db")},
		"needs --prices":        {"prices", ledger},
		"--prices: ":            {"prices", "--prices", write(t, "{"), ledger},
		"like 2026-11":          {"close", "--month", "November", ledger},
		"has not ended":         {"close", "--month", time.Now().UTC().Format("2006-01"), ledger},
		"needs one --where":     {"erase", ledger},
		"must name a dimension": {"erase", "--where", "model=m", ledger},
	} {
		assertRefused(t, cause, append([]string{"ledger"}, arguments...)...)
	}
}
