package render_test

import (
	"bytes"
	"encoding/csv"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	. "github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

const formula = "=HYPERLINK(1);=2\x1b[31m"

// february has a request of its own with a web search, and a late one of January.
func february(t *testing.T) *settle.Reader {
	rates := []price.File{{Name: "list.json", Text: `[{"id": "openai", "models": [{"id": "m", "match": {"equals": "model-1"},
	"prices": {"input_mtok": 2, "output_mtok": 10, "web_searches_kcount": 10}}]}]`}}
	return NewBooks(t, "").Price(rates).CloseMonth(time.January).
		Send(Run(1, Day(1, 31), formula, nil), Run(2, Day(2, 3), "b", agenttest.Attributes{"gen_ai.usage.web_searches": 2})).Reader(nil)
}

func table(t *testing.T, write func(io.Writer) error) (rows []map[string]string) {
	var out bytes.Buffer
	require.NoError(t, write(&out))
	lines, err := csv.NewReader(&out).ReadAll()
	require.NoError(t, err)
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, name := range lines[0] {
			row[name] = line[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestTheTextSaysWhatBearsOnABill(t *testing.T) {
	for text, wanted := range map[string][]string{
		"from=2025-01&to=2025-02": {"No request", "The months through 2025-01 were closed on"},
		"from=2025-02&by=team":    {`=HYPERLINK(1);=2\x1b[31m`, "adjustments to closed months: 1 request, cost 0.0003", "Also used: 2 web_searches"},
		"by=unit":                 {"web_searches   list.json: openai/m         2       10.00      1,000"},
		"by=request":              {"100 input_tokens at $2.00 per 1,000,000 = $0.0002 (list.json: openai/m)"},
		"by=tem":                  {`Warning: no request has a value for "tem"`},
	} {
		var out strings.Builder
		require.NoError(t, render.BillText(&out, Bill(t, february(t), text)))
		for _, want := range wanted {
			assert.Contains(t, out.String(), want)
		}
		assert.NotContains(t, out.String(), "\x1b")
	}
}

func TestCSVHasEveryUnitAndNoFormula(t *testing.T) {
	rows := table(t, func(w io.Writer) error { return render.BillCSV(w, Bill(t, february(t), "by=team&by=request")) })
	assert.Subset(t, rows[0], map[string]string{"team": "b", "web_searches": "2", "cost": "0.0203", "time": "2025-02-03T00:00:00Z"})
	assert.Equal(t, `'=HYPERLINK(1);'=2\x1b[31m`, rows[1]["team"])
}

func TestFocus(t *testing.T) {
	focus := func(reader *settle.Reader) (bill *query.Bill) {
		q, err := render.FocusQuery(Query(t, "from=2025-02&to=2025-03"))
		require.NoError(t, err)
		require.NoError(t, reader.Read(t.Context(), func(v *settle.View) error {
			bill = q.Bill(v)
			return nil
		}))
		return bill
	}
	rows := table(t, func(w io.Writer) error { return render.Focus(w, focus(february(t))) })
	require.Len(t, rows, 5)
	assert.Subset(t, rows[0], map[string]string{
		"ChargeClass": "Correction", "BillingPeriodStart": "2025-02-01T00:00:00Z", "ChargePeriodStart": "2025-01-01T00:00:00Z",
		"BilledCost": "0.0002", "PricingQuantity": "0.0001", "PricingUnit": "1000000 Tokens",
	})
	assert.Equal(t, formula, gjson.Get(rows[0]["Tags"], "team").Str)
	assert.Subset(t, rows[2], map[string]string{"ChargeClass": "", "ChargePeriodEnd": "2025-02-04T00:00:00Z", "PricingUnit": "1000 Searches", "BilledCost": "0.02"})

	unpriced := FromScratch(NewRig(t).Send(Run(1, Day(2, 1), "a", nil)).Records, nil)
	require.ErrorContains(t, render.Focus(io.Discard, focus(unpriced)), "no price")
	_, err := render.FocusQuery(Query(t, "from=2025-02"))
	assert.ErrorContains(t, err, "--from and --to")
}

func TestEachDimensionOfACallHasAColumn(t *testing.T) {
	b := agenttest.NewBuilder(1)
	b.Add(agenttest.Root, "tool", 0, 1, agenttest.Tool("mcp__bank__refund", "c1").With(agenttest.Attributes{"team": "a"}))
	b.Add(agenttest.Root, "tool", 5, 6, agenttest.Tool("search", "c2").With(agenttest.Attributes{"user.id": "7"}))
	require.NoError(t, FromScratch(NewRig(t).Send(b.Spans).Records, nil).Read(t.Context(), func(v *settle.View) error {
		rows := table(t, func(w io.Writer) error { return render.CallsCSV(w, new(query.Query).Audit(v)) })
		assert.Subset(t, rows[0], map[string]string{"name": "refund", "mcp_server": "bank", "team": "a", "user.id": ""})
		assert.Subset(t, rows[1], map[string]string{"team": "", "user.id": "7"})
		return nil
	}))
}
