package browser

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

func TestFiltersSurviveReloadAndGoingBack(t *testing.T) {
	p := open(t, office(t))
	p.choose("service", "travel-planner")
	p.press(".tab", "Findings")
	p.press("#view .link", "outlives_agent")
	both := map[string]string{"service": "travel-planner", "rule": "outlives_agent"}
	p.do(chromedp.Reload())
	assert.Equal(t, both, p.filters())
	assert.Equal(t, []string{"travel-planner"}, p.column("Service"))

	p.search("no such name")
	assert.Contains(t, p.text("#view"), "Nothing matches")
	p.travel(-1)
	assert.Equal(t, both, p.filters(), "one step undoes the whole search")
	p.travel(-1)
	assert.Equal(t, map[string]string{"service": "travel-planner"}, p.filters())
	assert.Len(t, p.column("Rule"), 3)
	p.travel(1)
	p.do(chromedp.Navigate("about:blank"), chromedp.NavigateBack())
	assert.Equal(t, both, p.filters())

	p.press("#clear", "Clear")
	assert.Empty(t, p.filters())
	assert.Len(t, p.column("Service"), 3)
}

func TestAnAddressFromAnotherReportShowsItsFilters(t *testing.T) {
	p := open(t, office(t))
	p.run(`location.hash = "service=gone&doubt=constructor&view=x&sort.traces=-y"`)
	p.do(chromedp.Reload())
	assert.Equal(t, map[string]string{"service": "gone", "doubt": "constructor"}, p.filters())
	p.press("#view .link", "Clear them")
	assert.Len(t, p.column("Service"), 3)
}

func TestCountsFollowTheFilters(t *testing.T) {
	p := open(t, "--by", "team", office(t))
	cards := func() []string { return p.texts("#input strong, #errors strong, #calls strong") }
	assert.Equal(t, []string{"8,640", "3", "5"}, cards())
	assert.Equal(t, []string{"Traces 3", "Tool calls 5", "Findings 3", "Services 4", "By team 2"}, p.texts(".tab"))

	p.choose("service", "billing")
	assert.Equal(t, []string{"7,090", "0", "3"}, cards())
	assert.Equal(t, []string{"Traces 2", "Tool calls 3", "Findings 0", "Services 1", "By team 2"}, p.texts(".tab"))
	assert.Equal(t, "2 of 3 traces, 9 spans, 3 tool calls: 2 clean", p.text("#scope"))
	p.press(".tab", "By team")
	p.press("#view .link", "finance")
	assert.Equal(t, []string{"90", "0", "3"}, cards())

	p.press("#clear", "Clear")
	p.choose("rule", "call_id_reused")
	assert.Equal(t, []string{"1,350", "1", "2"}, cards())
}

func TestServicesAddUpAsInTheJSONReport(t *testing.T) {
	recordings := harness.Path("testdata", "corpus")
	var want struct {
		Services []struct {
			Name                    string
			Input                   int `json:"input_tokens"`
			Plain                   int `json:"plain_input_tokens"`
			Calls, Errors, Warnings int
		}
	}
	require.NoError(t, json.Unmarshal([]byte(check(t, "--format", "json", recordings)), &want))
	p := open(t, recordings)
	p.press(".tab", "Services")
	got := map[string][]int{}
	names := p.column("Service")
	for _, title := range []string{"Input", "Plain input sum", "Tool calls", "Errors", "Warnings"} {
		for i, n := range numbers(t, p.column(title)) {
			got[names[i]] = append(got[names[i]], n)
		}
	}
	require.NotEmpty(t, want.Services)
	for _, s := range want.Services {
		assert.Equal(t, []int{s.Input, s.Plain, s.Calls, s.Errors, s.Warnings}, got[s.Name], s.Name)
	}
}

func numbers(t *testing.T, texts []string) (list []int) {
	for _, text := range texts {
		n, err := strconv.Atoi(strings.ReplaceAll(text, ",", ""))
		require.NoError(t, err)
		list = append(list, n)
	}
	return list
}

func TestATraceIsFoundUnderEachOfItsServices(t *testing.T) {
	p := open(t, file(t, incident("travel-planner", "search_flights"), delegation()))
	for service, input := range map[string]string{"edge": "0", "concierge": "200", "billing": "7,000"} {
		p.choose("service", service)
		assert.Equal(t, []string{"invoke_agent concierge"}, p.texts(".opener"), service)
		assert.Equal(t, []string{input}, p.column("Input"), service)
	}
}

func TestCallsOfCleanTracesAreListedByOutcome(t *testing.T) {
	p := open(t, office(t))
	p.press("#calls .link", "1 rejected")
	assert.Equal(t, []string{"wire_money"}, p.column("Tool"))
	p.search("read_balance")
	assert.Empty(t, p.column("Tool"), "that call ran, though another of its trace was rejected")
	p.press("#clear", "Clear")
	p.press(".tab", "Traces")
	p.choose("outcome", "cancelled")
	assert.Equal(t, []string{"close_account"}, p.column("Tool"))
	p.press("#view .link", denied()[0].TraceID().String())
	assert.Equal(t, []string{"clean"}, p.column("Verdict"))
	assert.Contains(t, p.text(".waterfall"), "execute_tool close_account")
}

func TestSearchFindsSpansAndTools(t *testing.T) {
	p := open(t, office(t))
	query := denied()[5]
	for text, trace := range map[string]string{
		"select BAL": "invoke_agent clerk", "WIRE_money": "invoke_agent clerk", "call_b": "invoke_agent clerk",
		"refund": "invoke_agent planner", "auditor": "invoke_agent concierge",
	} {
		p.search(text)
		assert.Equal(t, []string{trace}, p.texts(".opener"), text)
	}
	p.search(query.SpanID().String())
	assert.Equal(t, []string{"invoke_agent clerk"}, p.texts(".opener"))
	assert.Equal(t, []string{query.Name()}, p.texts(".sought .span-name"))
	assert.Equal(t, []string{query.SpanID().String()}, p.texts(".sought code"))
}

func TestTablesSort(t *testing.T) {
	p := open(t, office(t))
	assert.Equal(t, []string{"violated", "clean", "clean"}, p.column("Verdict"))
	p.press(".sort", "Input")
	assert.Equal(t, []string{"7,200", "1,350", "90"}, p.column("Input"))
	p.do(chromedp.KeyEvent(kb.Enter), chromedp.Reload())
	assert.Equal(t, []string{"90", "1,350", "7,200"}, p.column("Input"))
	assert.Equal(t, []string{"Input"}, p.texts("[aria-sort=ascending]"))

	for _, view := range []struct{ tab, column, first, last string }{
		{"Tool calls", "Tool", "close_account", "wire_money"},
		{"Findings", "Rule", "call_id_reused", "outlives_agent"},
		{"Services", "Service", "billing", "travel-planner"},
	} {
		p.press(".tab", view.tab)
		p.press(".sort", view.column)
		assert.Equal(t, view.first, p.column(view.column)[0])
		p.press(".sort", view.column)
		assert.Equal(t, view.last, p.column(view.column)[0])
	}
}

func TestFiveThousandTracesByKeyboard(t *testing.T) {
	spans := fleet(5000)
	p := open(t, file(t, spans))
	t.Logf("%d spans, %d characters of data, loaded in %.0f ms", len(spans), evaluate[int](p, "document.getElementById('report').textContent.length"),
		evaluate[float64](p, "performance.getEntriesByType('navigation')[0].domComplete"))
	t.Logf("redrawn in %.0f ms", evaluate[float64](p, "{ const start = performance.now(); draw(); document.body.offsetHeight; performance.now() - start }"))
	assert.Contains(t, p.text("#scope"), "5,000 traces")
	assert.Less(t, evaluate[int](p, "document.querySelectorAll('*').length"), 5000, "only one page of traces is drawn")
	p.press(".more", "Show more")
	assert.Len(t, p.texts(".opener"), 100)

	p.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter), chromedp.Reload())
	p.press(".more", "Show more")
	assert.Equal(t, 50, evaluate[int](p, `%s.findIndex((e) => e.ariaExpanded === "true")`, visible(".opener")), "the first of the new page was opened")

	wanted := spans[len(spans)-1].TraceID().String()
	p.search(wanted)
	assert.Equal(t, []string{wanted}, p.texts(".opener + code"))
	assert.Contains(t, p.text(".waterfall"), spans[len(spans)-1].SpanID().String())
}
