package reconcile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	. "github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reconcile"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
)

var prices = []price.File{{Text: `[
	{"id": "openai", "models": [{"id": "g", "match": {"starts_with": "gpt-5"}, "prices": {"input_mtok": 2, "output_mtok": 10}}]},
	{"id": "anthropic", "models": [{"id": "c", "match": {"starts_with": "claude"}, "prices": {"input_mtok": 3, "output_mtok": 10}}]}]`}}

func request(number uint64, at time.Time, provider, model string, more agenttest.Attributes) agenttest.Spans {
	return Run(number, at, "a", more.With(agenttest.Attributes{attr.Provider: provider, attr.Model: model, "gen_ai.response.id": fmt.Sprint("response_", number)}))
}

var noon = Day(11, 3).Add(12 * time.Hour)

// usual has a request of $0.003 to OpenAI, one of $0.04 to Anthropic, one that OpenRouter charged $0.25 for, and one of another day.
func usual(t *testing.T) *settle.Reader {
	return FromScratch(NewRig(t).Send(
		request(1, noon, "openai", "gpt-5", agenttest.Usage(1000, 100).With(agenttest.Attributes{"gen_ai.usage.cache_read.input_tokens": 400})),
		request(2, noon, "anthropic", "claude-sonnet-4-5", agenttest.Usage(10_000, 1000).With(agenttest.Attributes{
			"gen_ai.usage.cache_read.input_tokens": 6000, "gen_ai.usage.cache_write.input_tokens": 3000,
		})),
		request(3, noon, "openrouter", "meta/llama-4", agenttest.Usage(50, 7).With(agenttest.Attributes{"gen_ai.usage.total_cost": 0.25})),
		request(4, Day(11, 9), "openai", "gpt-5", agenttest.Usage(7000, 700)),
	).Records, Table(t, prices))
}

func sample(t testing.TB, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(text)
}

func compare(t *testing.T, reader *settle.Reader, reports ...string) (answer *reconcile.Answer, err error) {
	var paths []string
	for i, text := range reports {
		paths = append(paths, filepath.Join(t.TempDir(), strconv.Itoa(i)))
		require.NoError(t, os.WriteFile(paths[i], []byte(text), 0o600))
	}
	report, err := reconcile.Read(paths)
	if err != nil {
		return nil, err
	}
	err = reader.Read(t.Context(), func(v *settle.View) error {
		answer, err = report.Compare(&query.Query{}, v, price.NewAmount(1, -2))
		return err
	})
	return answer, err
}

func gaps(t *testing.T, reader *settle.Reader, reports ...string) string {
	answer, err := compare(t, reader, reports...)
	require.NoError(t, err)
	var list []string
	for _, row := range answer.Rows {
		list = append(list, row.Unit+" "+row.Gap.String())
	}
	return strings.Join(slices.Concat(list, answer.OnlyInReport, answer.OnlyInLedger), ", ")
}

func TestEachFormat(t *testing.T) {
	for names, want := range map[string]string{
		"openai-usage.json openai-usage.csv":                                   "requests 1, input_tokens 200",
		"openai-costs.json openai-costs.csv":                                   "cost 0.0005",
		"anthropic-usage.json anthropic-analytics.json anthropic-usage.csv":    "input_tokens 500, web_searches 3",
		"anthropic-cost.json anthropic-cost-analytics.json anthropic-cost.csv": "cost 0.01",
		"litellm.json":                   "cost 0.0004, requests 1, input_tokens 200, response_9",
		"openrouter.json openrouter.csv": "output_tokens 2",
	} {
		for name := range strings.FieldsSeq(names) {
			assert.Equal(t, want, gaps(t, usual(t), sample(t, name)), name)
			assert.Equal(t, want, gaps(t, usual(t), sample(t, name), sample(t, name)), "%s twice", name)
		}
	}
}

func TestACSVThatASpreadsheetHasSaved(t *testing.T) {
	original := sample(t, "anthropic-usage.csv")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(original, ",", "\t"))
	require.NoError(t, err)
	for _, saved := range []string{
		"\ufeff" + strings.ReplaceAll(original, "\n", "\r\n"), utf16, "sep=;\n" + strings.ReplaceAll(original, ",", ";"),
		"Usage for November\n\n" + original + ",,,,,,,,,,\n", strings.Replace(original, "usage_date_utc", " Usage_Date_UTC ", 1),
	} {
		assert.Equal(t, gaps(t, usual(t), original), gaps(t, usual(t), saved))
	}
	spaced := strings.ReplaceAll(original, "claude-sonnet-4-5-20250929", "Claude Sonnet 4.5")
	assert.Equal(t, gaps(t, usual(t), spaced), gaps(t, usual(t), strings.Replace(spaced, "Claude ", "Claude\u00a0", 1)))
	_, err = compare(t, usual(t), strings.ReplaceAll(original, "\n", "\r"))
	require.ErrorContains(t, err, "carriage return")
	for replacement, want := range map[[2]string]string{
		{"2025-11-03", "03/11/2025"}: `line 2: usage_date_utc is "03/11/2025"`,
		{",6000,", `,"6,000",`}:      `usage_input_tokens_cache_read is "6,000"`,
		{",6000,", ",6.000,"}:        `is "6.000"`,
		{",6000,", ",6.1E+03,"}:      "as it was downloaded",
		{",500,0,0,0,0,0", ",500"}:   "line 3: it has 6 cells",
	} {
		_, err := compare(t, usual(t), strings.Replace(original, replacement[0], replacement[1], 1))
		require.ErrorContains(t, err, want)
	}
}

func TestReportsThatAreRefused(t *testing.T) {
	usage := sample(t, "openai-usage.json")
	first := strings.Replace(usage, `"has_more": false`, `"has_more": true`, 1)
	third := strings.NewReplacer("1762128000", "1762473600", "1762214400", "1762560000", "1762300800", "1762646400").Replace(usage)
	for want, reports := range map[string][]string{
		"it is empty": {" "},
		"no report that is known: those are OpenAI's": {"a,b\n1,2\n"},
		"no report that is known":                     {`{"resourceSpans": []}`},
		"an API's error":                              {`{"error": {"message": "no"}}`},
		"cut short at byte":                           {usage[:200]},
		"there are more pages":                        {first},
		"says that there are more pages":              {first, third},
		"page 2 is not given":                         {strings.Replace(sample(t, "litellm.json"), `"total_pages": 1`, `"total_pages": 2`, 1)},
		"both cover 2025-11-03":                       {sample(t, "anthropic-usage.json"), sample(t, "anthropic-usage.csv")},
		"it must be USD":                              {strings.Replace(sample(t, "openai-costs.csv"), "usd", "eur", 1)},
	} {
		_, err := compare(t, usual(t), reports...)
		require.ErrorContains(t, err, want)
	}
	_, err := compare(t, usual(t), usage, sample(t, "openai-usage.csv"))
	require.ErrorContains(t, err, "both cover", "the same report in two forms")
	_, err = compare(t, FromScratch(nil, nil), sample(t, "openai-costs.json"))
	assert.ErrorContains(t, err, "there are no prices")
}

func TestLikelyCauses(t *testing.T) {
	const header = "start_time,end_time,num_model_requests,model,input_tokens,output_tokens\n"
	const third, fourth = "1762128000,1762214400,", "1762214400,1762300800,"
	unread := agenttest.Usage(1000, 100).With(agenttest.Attributes{"acme.warm_tokens": 70})
	doubtful := FromScratch(NewRig(t).Send(request(1, noon, "openai", "gpt-5", unread)).Records, nil)
	for want, c := range map[string]struct {
		reader  *settle.Reader
		reports []string
	}{
		"a model that we never saw":    {usual(t), []string{header + third + "1,gpt-5,1000,100\n" + third + "1,o9,5,5"}},
		"the next day cancels it":      {usual(t), []string{header + third + ",,,\n" + fourth + "1,gpt-5,1000,100"}},
		"usage_unread":                 {doubtful, []string{header + third + "1,gpt-5,1070,100"}},
		"equal tokens at another rate": {usual(t), []string{header + third + "1,gpt-5,1000,100", sample(t, "openai-costs.csv")}},
		"requests that we never saw":   {usual(t), []string{sample(t, "openai-usage.csv")}},
	} {
		answer, err := compare(t, c.reader, c.reports...)
		require.NoError(t, err)
		assert.Contains(t, answer.Rows[0].Cause, want)
	}
}

func TestASplitThatSpansDoNotStateIsToldOf(t *testing.T) {
	answer, err := compare(t, usual(t), sample(t, "anthropic-usage.json"))
	require.NoError(t, err)
	assert.Equal(t, []string{"the report has 2000 cache_write_1h_tokens that our spans do not state, so the ledger prices them as their parent"}, answer.Warnings)
}

func TestLateUseOfAClosedMonthCountsOnItsOwnDay(t *testing.T) {
	books := NewBooks(t, "").Price(prices).CloseMonth(time.November).Send(request(1, noon, "openai", "gpt-5", agenttest.Usage(1000, 100))).SettleAll()
	assert.Equal(t, "cost 0.0005", gaps(t, books.Reader(nil), sample(t, "openai-costs.json")))
}

func FuzzRead(f *testing.F) {
	entries, err := os.ReadDir("testdata")
	require.NoError(f, err)
	for _, entry := range entries {
		f.Add(sample(f, entry.Name()))
	}
	f.Fuzz(func(t *testing.T, text string) {
		answer, err := compare(t, FromScratch(nil, Table(t, prices)), text)
		if err != nil {
			return
		}
		for _, row := range answer.Rows {
			require.Zero(t, row.Gap.Cmp(row.Report), "against an empty ledger, all is a gap")
		}
	})
}
