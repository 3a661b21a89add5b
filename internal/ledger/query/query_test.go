package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	. "github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
)

var prices = Prices(2, 10, "model-1")

func TestBadQuestionsNameTheirParameter(t *testing.T) {
	for text, want := range map[string]string{
		"from=soon":                `from is "soon"`,
		"from=2026-11&to=2026-11":  `to is "2026-11"; it must be after`,
		"from=1d&from=2d":          "from is given 2 times",
		"by=team&by=team":          `by has "team" twice`,
		"by=gen_ai.input.messages": "may hold prompts",
		"where=team":               "it must be KEY=VALUE",
		"where=%3Da":               "which is empty",
		"top=3":                    "needs a key",
		"top=-1&by=team":           `top is "-1"`,
		"trace=xyz":                "hexadecimal",
		"outcome=rejected,denied":  `outcome is "denied"`,
		"decided-by=alice":         `decided-by is "alice"`,
		"finding=outlives_agent":   `finding is "outlives_agent"`,
	} {
		values, err := url.ParseQuery(text)
		require.NoError(t, err)
		_, err = query.Parse(values, time.Now())
		assert.ErrorContains(t, err, want)
	}
}

func TestATraceIDMayBePastedInAnyForm(t *testing.T) {
	const id = "4bf92f3577b34da6a3ce929d0e0e4736"
	for _, pasted := range []string{id, ` "` + id + `"`, "0x" + strings.ToUpper(id), "4bf92f35-77b3-4da6-a3ce-929d0e0e4736", "00-" + id + "-00f067aa0ba902b7-01"} {
		assert.Equal(t, id, query.TraceID(pasted))
	}
}

func add(sums map[string]int64, t *query.Totals) {
	for name, count := range map[string]int64{
		"requests": t.Requests, "input": t.InputTokens, "output": t.OutputTokens, "unpriced": t.UnpricedRequests, "doubtful": t.DoubtfulRequests,
		"cost": int64(math.Round(t.Dollars().Float() * 1e9)),
	} {
		sums[name] += count
	}
}

func sumOf(totals ...*query.Totals) map[string]int64 {
	sums := map[string]int64{}
	for _, t := range append(totals, &query.Totals{}) {
		add(sums, t)
	}
	return sums
}

// Part of each ledger is settled, part is not, and January may be closed.
func TestPeriodsAndGroupsAddUp(t *testing.T) {
	for seed := range uint64(12) {
		rng, batches := rand.New(rand.NewPCG(seed, 1)), World(t, seed)
		books := NewBooks(t, "").Append(slices.Concat(batches[:len(batches)/2]...)).Price(prices)
		if seed%2 == 0 {
			books.CloseMonth(time.January)
		}
		reader := books.Append(slices.Concat(batches[len(batches)/2:]...)).Reader(nil)
		whole := sumOf(&Bill(t, reader, "").Total)
		for range 4 {
			cut := Day(time.Month(2+rng.IntN(2)), 1).Add(time.Duration(rng.IntN(7)-3) * []time.Duration{time.Second, 24 * time.Hour}[rng.IntN(2)]).Format(time.RFC3339)
			assert.Equal(t, whole, sumOf(&Bill(t, reader, "to="+cut).Total, &Bill(t, reader, "from="+cut).Total), "seed %d, at %s", seed, cut)
		}
		for _, key := range append(slices.Clone(query.BuiltInKeys), "team") {
			var rows []*query.Totals
			for i, row := range Bill(t, reader, "by="+key).Rows {
				if rows = append(rows, &row.Totals); i < 2 && key != query.Unit {
					alone := Bill(t, reader, url.Values{"where": {key + "=" + row.By.Get(key)}}.Encode())
					assert.Equal(t, sumOf(&row.Totals), sumOf(&alone.Total), "seed %d, %v", seed, row.By)
				}
			}
			assert.Equal(t, whole, sumOf(rows...), "seed %d, by %s", seed, key)
		}
		all, top := Bill(t, reader, "by=trace"), Bill(t, reader, "by=trace&top=2")
		assert.Equal(t, Lines(all)[:2], Lines(top), "seed %d", seed)
		assert.Equal(t, len(all.Rows)-2, top.OtherRows, "seed %d", seed)
	}
}

func TestTheCostliestOfManySettledTraces(t *testing.T) {
	var runs []agenttest.Spans
	for n := range 400 {
		// Each day gets runs from each of the batches below.
		start := Day(1, 1).Add(time.Duration(n*37%400) * time.Hour)
		runs = append(runs, Run(uint64(n+1), start, []string{"a", "b"}[n%2], agenttest.Usage(int64(1+n*7919%1009), 1)))
	}
	reader := NewBooks(t, "").Send(runs[:200]...).SettleAll().Send(runs[200:390]...).Price(prices).Send(runs[390:]...).Reader(nil)
	for _, text := range []string{"by=trace", "by=trace&where=team%3Db&from=2025-01-03T12:00", "by=trace&where=user.id%3D", "by=trace&from=2025-01-05&to=2025-01-08"} {
		all, top := Bill(t, reader, text), Bill(t, reader, text+"&top=5")
		assert.Equal(t, Lines(all)[:5], Lines(top))
		assert.Equal(t, len(all.Rows)-5, top.OtherRows)
		assert.Equal(t, all.Total, top.Total)
	}
}

func TestLinesSayHowEachDollarCameAbout(t *testing.T) {
	table := Table(t, []price.File{{Name: "list.json", Text: `[{"id": "openai", "models": [{"id": "m", "match": {"equals": "model-1"},
	"prices": {"input_mtok": 2, "cache_read_mtok": 0.5, "output_mtok": 10, "web_searches_kcount": 10}}]}]`}})
	reader := FromScratch(NewRig(t).Send(Run(1, Day(1, 1), "a", agenttest.Attributes{
		"gen_ai.usage.cache_read.input_tokens": 60, "gen_ai.usage.reasoning.output_tokens": 4, "gen_ai.usage.web_searches": 2,
	})).Records, table)
	assert.Equal(t, []string{
		"web_searches: 0 0/0 $0.02 0? 0!", "output_tokens: 0 0/10 $0.0001 0? 0!", "input_tokens: 1 40/0 $0.00008 0? 0!", "cache_read_tokens: 0 60/0 $0.00003 0? 0!",
	}, Lines(Bill(t, reader, "by=unit")))
	assert.Equal(t, []string{": 0 0/0 $0.02 0? 0!"}, Lines(Bill(t, reader, "where=unit%3Dweb_searches")))
	line := Bill(t, reader, "by=request").Rows[0].Lines[0]
	assert.Equal(t, "input_tokens 40 2 1000000 list.json: openai/m", fmt.Sprint(line.Unit, " ", line.Quantity, line.Rate, line.Per, " ", line.Source))
}

func TestAKeyThatNothingHasIsWarnedOf(t *testing.T) {
	reader := NewBooks(t, "").Send(Run(1, Day(1, 1), "a", nil)).SettleAll().Reader(nil)
	for text, isWarned := range map[string]bool{"by=tem": true, "where=tem%3Da": true, "where=tem%3D": true, "by=team": false, "where=team%3Dnobody": false} {
		assert.Equal(t, isWarned, len(Bill(t, reader, text).Warnings) > 0, text)
	}
}

func TestASampleGivesAnEstimateOfTheWhole(t *testing.T) {
	run := Run(1, Day(1, 1), "a", nil)
	for _, span := range run {
		span.TraceState().FromRaw("ot=th:c")
	}
	bill := Bill(t, FromScratch(NewRig(t).Send(run).Records, nil), "")
	assert.EqualValues(t, 1, bill.Total.Requests)
	assert.Contains(t, bill.Doubts[0].Message, "about 4 requests and 440 tokens")
}

func TestPagesOfCallsAreTheWholeList(t *testing.T) {
	batches := World(t, 3)
	reader := NewBooks(t, "").Append(slices.Concat(batches[:len(batches)/2]...)).SettleAll().Append(slices.Concat(batches[len(batches)/2:]...)).Reader(nil)
	require.NoError(t, reader.Read(t.Context(), func(v *settle.View) error {
		audit := new(query.Query).Audit(v)
		var paged []*query.Call
		for cursor, more := "", true; more; more = cursor != "" {
			page, next, err := audit.Page(cursor, 3)
			require.NoError(t, err)
			paged, cursor = append(paged, page...), next
		}
		assert.Greater(t, len(paged), 6)
		assert.Equal(t, slices.Collect(audit.Calls), paged)
		_, _, err := audit.Page("nonsense", 3)
		assert.ErrorIs(t, err, query.ErrBadCursor)
		return nil
	}))
}
