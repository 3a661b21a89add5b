package browser

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
)

func TestMarkupInNamesStaysText(t *testing.T) {
	const markup = `</script><img src=x onerror="document.title='run'"><!--`
	p := open(t, "--by", "service.name", "--by", markup, file(t, incident(markup, markup)))
	assert.Contains(t, p.text(".waterfall"), markup)
	p.choose("service", markup)
	for _, tab := range []string{"Tool calls", "Findings", "Services", "By "} {
		p.press(".tab", tab)
		assert.Contains(t, p.text("#view tbody"), markup, tab)
		assert.Zero(t, evaluate[int](p, "document.images.length"))
	}
	assert.Equal(t, "Agent trace report", evaluate[string](p, "document.title"))
}

func TestNoGenAISpanIsNoPass(t *testing.T) {
	p := open(t, file(t, webRequest()))
	assert.Contains(t, p.text("[role=alert]"), "Nothing was checked")
	assert.Equal(t, "1 trace, 1 span, 0 tool calls: 1 not checked", p.text("#scope"))
	assert.Empty(t, p.texts("#totals, #view, .clean"))

	p = open(t, harness.Path("testdata", "reported", "own_dialect.json"))
	assert.Contains(t, p.text("[role=alert]"), "Nothing was checked")
	assert.Contains(t, p.text("#unread tbody"), "acme")
}

func TestDoubtsAreToldAndLeadToTheirTraces(t *testing.T) {
	p := open(t, append([]string{file(t, denied())}, doubtful...)...)
	for _, words := range []string{"no span has the token counts", "usage_uncertain doubts", "unread span", "is missing", "another trace also bills"} {
		p.run("%s.find((e) => e.innerText.includes(%q)).querySelector('button').click()", visible("#doubts li"), words)
		assert.Len(t, p.filters(), 1)
		assert.NotContains(t, p.texts(".opener"), "invoke_agent clerk")
		if len(p.texts(".detail")) == 0 {
			p.press(".opener", "")
		}
		assert.Contains(t, p.text(".detail"), words)
		p.press("#clear", "Clear")
	}
	assert.Contains(t, p.text("#unread tbody"), "acme")
	p.choose("verdict", "not checked")
	assert.Contains(t, p.texts(".waterfall .tag"), "span_unread")

	p.press("#clear", "Clear")
	p.choose("service", "billing")
	assert.Empty(t, p.texts("#doubts"), "a right result raises no doubt")
}

func TestWordsAreExplained(t *testing.T) {
	p := open(t, append([]string{office(t)}, doubtful...)...)
	for word, meaning := range map[string]string{"plain sum": "adding the token counts", "1 undecided": "part of the trace is missing", "billed": "Counted once"} {
		p.press(".term", word)
		assert.Contains(t, p.text("#definition"), meaning)
		p.do(chromedp.KeyEvent(kb.Escape))
		assert.Empty(t, p.texts("#definition"))
	}
	p.press("#glossary summary", "")
	assert.Subset(t, p.texts("#glossary dt"), evaluate[[]string](p, `%s.flatMap((e) => [...e.options].slice(1).map((o) => o.text))`, visible("[name=verdict], [name=outcome]")))
}

func TestEverythingCanBeReadOnAPhone(t *testing.T) {
	long := strings.Repeat("a_very_long_name_", 5)
	p := open(t, append([]string{"--by", "service.name", "--prices", prices(t), file(t, incident(long, long), denied(), delegation())}, doubtful...)...)
	p.press(".opener", "invoke_agent planner")
	p.press("#glossary summary", "")
	for _, width := range []int64{375, 768, 1040, 1280} {
		p.do(chromedp.EmulateViewport(width, 800))
		for _, tab := range []string{"Tool calls", "Findings", "Services", "By ", "Traces"} {
			p.press(".tab", tab)
			assert.Empty(t, evaluate[[]string](p, "%s.filter((e) => e.getBoundingClientRect().right > %d).slice(-3).map((e) => e.outerHTML.slice(0, 100))", visible("main *"), width),
				"%s is cut off at %d px", tab, width)
			assert.Empty(t, evaluate[[]string](p, "%s.filter((e) => e.offsetWidth < 100 && e.offsetHeight > 45 && e.innerText.length > 30).map((e) => e.innerText)", visible("td, .label")),
				"%s is squeezed at %d px", tab, width)
		}
		assert.Greater(t, evaluate[int](p, "Math.min(...%s.map((e) => e.offsetWidth))", visible(".track")), 130)
	}
}

func TestCostFollowsTheFiltersAndIsNeverZeroForLackOfAPrice(t *testing.T) {
	assert.Empty(t, open(t, office(t)).texts("#cost"))

	b := newBuilder(4, "lab")
	b.Add(agenttest.Root, "chat", 0, 10, agenttest.Chat(5, 5).With(agenttest.Attributes{attr.Model: "homemade"}))
	p := open(t, "--prices", prices(t), office(t), file(t, b.Spans))
	exact := func() string { return evaluate[string](p, "document.querySelector('#cost strong span').title") }
	assert.Equal(t, "≥ $0.0251", p.text("#cost strong"))
	assert.Equal(t, "$0.02509349", exact(), "8,640 × 2.5 + 349 × 10.01 millionths")
	assert.Contains(t, p.text("#doubts"), "1 request without a price")
	assert.Contains(t, p.text("#unpriced tbody"), "homemade")
	p.press(".sort", "Cost")
	assert.Equal(t, []string{"$0.0189", "$0.0059", "$0.0003", "no price"}, p.column("Cost"))

	p.choose("service", "billing")
	assert.Equal(t, "$0.0185", p.text("#cost strong"))
	assert.Equal(t, "$0.01851579", exact(), "7,090 × 2.5 + 79 × 10.01 millionths")
	p.choose("service", "lab")
	assert.Equal(t, "no price", p.text("#cost strong"))
}

func TestAnErrorDoesNotHideThatATraceIsIncomplete(t *testing.T) {
	b := newBuilder(1, "travel-planner")
	absent := ptrace.NewSpan()
	absent.SetSpanID([8]byte{1})
	b.Add(absent, "chat", 2000, 2100, agenttest.Chat(7, 7)).SetSpanID([8]byte{2})
	p := open(t, file(t, incident("travel-planner", "search_flights"), b.Spans))
	assert.Equal(t, []string{"violated"}, p.column("Verdict"))
	assert.Contains(t, p.text("#doubts"), "part of 1 trace is missing")
}
