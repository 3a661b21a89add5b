package ledger

import (
	"bufio"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
)

var keep = flag.String("keep", "", "leave the SQLite ledgers in this directory")

var march = []string{"--from", "2025-03", "--to", "2025-04"}

func BenchmarkLedger(b *testing.B) {
	for _, database := range []string{"SQLite", "PostgreSQL"} {
		for _, requests := range []int{200_000, 2_000_000} {
			b.Run(fmt.Sprint(database, "/", requests), func(b *testing.B) {
				datasource := filepath.Join(cmp.Or(*keep, b.TempDir()), fmt.Sprint(requests, ".db"))
				if database == "PostgreSQL" {
					datasource = harness.RunPostgres(b).URL
				}
				books, q := ledgertest.NewBooks(b, datasource), newQuarter(requests)
				q.load(books.Price(ledgertest.Prices(1, 0, models...)))
				measureDisk(books, q)
				measureQueries(b, datasource, q)
				measureServer(b, datasource, q)
				measureReconcile(books, requests/2)
				measurePricing(books)
				measureSettling(books, q)
			})
		}
	}
}

func measureDisk(books *ledgertest.Books, q *quarter) {
	size := "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
	if books.DB.IsRemote() {
		// The server would get to this by itself within minutes.
		harness.Query(books, books.Datasource, "VACUUM ANALYZE")
		size = "SELECT pg_database_size(current_database())"
	}
	bytes, err := strconv.Atoi(harness.Query(books, books.Datasource, size)[0])
	require.NoError(books, err)
	fmt.Printf("\n  %d requests, %d spans, %d MiB, %d bytes a span\n", harness.Bill(books, books.Datasource).Requests, q.spans, bytes>>20, bytes/q.spans)
	assert.LessOrEqual(books, bytes/q.spans, 700, "bytes a span")
}

func measureQueries(b *testing.B, ledger string, q *quarter) {
	bill := limit{500 * time.Millisecond, 100}.ask(b, "a month's bill --by team --by model", append([]string{"bill", "--by", "team", "--by", "model", ledger}, march...)...)
	got := map[string]int64{}
	for _, row := range bill.Get("rows").Array() {
		got[row.Get("by.team").Str+" "+row.Get("by.model").Str] = row.Get("input_tokens").Int()
		assert.InEpsilon(b, row.Get("input_tokens").Float()/1e6, row.Get("cost").Float(), 1e-12)
	}
	assert.Equal(b, q.inMarch, got)
	assert.Empty(b, bill.Get("doubts").Array())

	top := limit{wall: time.Second}.ask(b, "a month's bill --by trace --top 10", append([]string{"bill", "--by", "trace", "--top", "10", ledger}, march...)...)
	slices.Sort(q.ofRuns)
	assert.Equal(b, []int64{q.ofRuns[len(q.ofRuns)-1], q.ofRuns[len(q.ofRuns)-10]}, []int64{top.Get("rows.0.input_tokens").Int(), top.Get("rows.9.input_tokens").Int()})

	calls := limit{wall: time.Second}.ask(b, "a week's calls --outcome rejected", "calls", "--outcome", "rejected", "--from", "2025-01-08", "--to", "2025-01-15", ledger)
	rejected := 0
	for _, count := range q.rejected[7:14] {
		rejected += count
	}
	assert.EqualValues(b, rejected, calls.Get("calls.#").Int())

	one := limit{wall: 100 * time.Millisecond}.ask(b, "one trace", "check", "--where", "trace="+traceID(q.runs/2).String(), ledger)
	assert.Positive(b, one.Get("summary.requests").Int())
}

func measurePricing(books *ledgertest.Books) {
	b := books.TB.(*testing.B)
	books.CloseMonth(time.February)
	before := ledgertest.Bill(b, books.Reader(nil), "from=2025-03").Total.Dollars()
	_, spent := run(b, harness.CLI, "ledger", "prices", "--prices", harness.WriteFile(b, b.TempDir(), "prices.json", ledgertest.Prices(2, 0, models...)[0].Text), books.Datasource)
	limit{wall: 30 * time.Second}.report(b, "pricing an open month again", spent)
	assert.Equal(b, before.Add(before).String(), ledgertest.Bill(b, books.Reader(nil), "from=2025-03").Total.Cost.String())
}

// measureSettling holds the command to one core. A server has the other.
func measureSettling(books *ledgertest.Books, q *quarter) {
	b, before := books.TB.(*testing.B), q.spans
	for batch := range q.records(ledgertest.NewRig(b), 30_000) {
		books.Append(batch)
	}
	_, spent := run(b, "taskset", "--cpu-list", "0", harness.CLI, "ledger", "settle", books.Datasource)
	rate := float64(q.spans-before) / spent.wall.Seconds()
	limit{}.report(b, fmt.Sprintf("settling, %.0f spans a second", rate), spent)
	assert.GreaterOrEqual(b, rate, 20_000.0, "spans settled a second")
}

// measureReconcile takes LiteLLM's spend logs of the first days, with a line for each request.
func measureReconcile(books *ledgertest.Books, requests int) {
	b := books.TB.(*testing.B)
	path := filepath.Join(b.TempDir(), "spend.json")
	file, err := os.Create(path)
	require.NoError(b, err)
	out, separator, lines := bufio.NewWriter(file), "[", 0
	require.NoError(b, books.Reader(nil).Read(b.Context(), func(v *settle.View) error {
		for e := range ledgertest.Query(b, "to=2025-02-15").Used(v, true) {
			fmt.Fprintf(out, `%s{"request_id": %q, "call_type": "acompletion", "model": %q, "custom_llm_provider": "openai", "startTime": %q, "spend": %s, "prompt_tokens": %d, "completion_tokens": %d}`,
				separator, cmp.Or(e.Request.ResponseID, fmt.Sprint("other-", lines)), e.Group.Model, e.Time.AsTime().Format(time.RFC3339Nano),
				e.Class.Tariff.Cost(e.Use), e.Tokens[usage.Input], e.Tokens[usage.Output])
			separator, lines = ",\n", lines+1
		}
		return nil
	}))
	out.WriteString("]")
	require.NoError(b, errors.Join(out.Flush(), file.Close()))
	require.InEpsilon(b, requests, lines, 0.05)
	output, spent := run(b, harness.CLI, "reconcile", "--report", path, "--format", "json", books.Datasource)
	limit{30 * time.Second, 500}.report(b, fmt.Sprintf("reconcile, %d lines", lines), spent)
	assert.Equal(b, `[]`, gjson.GetBytes(output, `rows.#(gap!="0")#`).Raw)
	assert.Empty(b, gjson.GetBytes(output, "only_in_ledger").Array())
}
