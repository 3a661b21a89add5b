package ledgertest

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/source"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// Books is a database, and all that can be done with it.
type Books struct {
	testing.TB
	*settle.Ledger
	DB         *sqlstore.DB
	Datasource string
}

// NewBooks makes a ledger. With no datasource it is a new SQLite file.
func NewBooks(t testing.TB, datasource string) *Books {
	b := &Books{TB: t, Datasource: cmp.Or(datasource, filepath.Join(t.TempDir(), "ledger.db"))}
	var err error
	b.DB, err = sqlstore.Open(b.Datasource, sqlstore.Create)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, b.DB.Close()) })
	require.NoError(t, b.DB.Migrate(t.Context()))
	b.Ledger = settle.New(b.DB)
	return b
}

// Append stores records, and leaves them unsettled.
func (b *Books) Append(records []*record.Record) *Books {
	require.NoError(b, b.DB.Append(b.Context(), records))
	return b
}

// Send is Append for the records of some traces.
func (b *Books) Send(parts ...agenttest.Spans) *Books {
	return b.Append(NewRig(b).Send(parts...).Records)
}

// SettleAll settles the ledger.
func (b *Books) SettleAll() *Books {
	require.NoError(b, b.Settle(b.Context(), func(settle.Progress) {}))
	return b
}

// Prices returns a price file for some of OpenAI's models. With 2 and 10, the request of a Run costs $0.0003.
func Prices(input, output float64, models ...string) []price.File {
	var entries []string
	for _, model := range models {
		entries = append(entries, fmt.Sprintf(`{"id": %q, "match": {"equals": %[1]q}, "prices": {"input_mtok": %v, "output_mtok": %v}}`, model, input, output))
	}
	return []price.File{{Name: "prices.json", Text: `[{"id": "openai", "models": [` + strings.Join(entries, ",") + `]}]`}}
}

// Table loads price files.
func Table(t testing.TB, files []price.File) *price.Table {
	table, err := price.New(files)
	require.NoError(t, err)
	return table
}

// Price stores prices, and applies them.
func (b *Books) Price(files []price.File) *Books {
	require.NoError(b, b.SetPrices(b.Context(), files))
	return b.SettleAll()
}

// CloseMonth closes one of 2025, whatever is unpriced.
func (b *Books) CloseMonth(month time.Month) *Books {
	require.NoError(b, b.Close(b.Context(), Day(month, 1), time.Now(), true))
	return b
}

// Reader reads the ledger, with prices that may be nil.
func (b *Books) Reader(prices *price.Table) *settle.Reader {
	return settle.NewReader(&source.Set{Databases: []*source.Database{{DB: b.DB}}, Files: &source.Files{}}, prices)
}

// FromScratch reads records with no database.
func FromScratch(records []*record.Record, prices *price.Table) *settle.Reader {
	files := &source.Files{}
	files.AddRecords(records)
	return settle.NewReader(&source.Set{Files: files}, prices)
}

// Query parses one that is written as in a URL.
func Query(t testing.TB, text string) *query.Query {
	values, err := url.ParseQuery(text)
	require.NoError(t, err)
	q, err := query.Parse(values, time.Now())
	require.NoError(t, err)
	return q
}

// Bill answers a query.
func Bill(t testing.TB, reader *settle.Reader, text string) (bill *query.Bill) {
	require.NoError(t, reader.Read(t.Context(), func(v *settle.View) error {
		bill = Query(t, text).Bill(v)
		return nil
	}))
	return bill
}

// Calls answers a query.
func Calls(t testing.TB, reader *settle.Reader, text string) (calls []*query.Call, caveats query.Caveats) {
	require.NoError(t, reader.Read(t.Context(), func(v *settle.View) error {
		audit := Query(t, text).Audit(v)
		calls, caveats = slices.Collect(audit.Calls), audit.Caveats
		return nil
	}))
	return calls, caveats
}

// Lines sums up each row of a bill as its values, its requests, its input and output, its cost, and how many are unpriced and doubtful.
func Lines(bill *query.Bill) (lines []string) {
	rows := bill.Rows
	if len(bill.Query.By) == 0 {
		rows = []*query.Row{{Totals: bill.Total}}
	}
	for _, r := range rows {
		lines = append(lines, fmt.Sprintf("%s: %d %d/%d $%s %d? %d!",
			strings.Join(r.By.Values, ","), r.Requests, r.InputTokens, r.OutputTokens, r.Dollars(), r.UnpricedRequests, r.DoubtfulRequests))
	}
	return lines
}
