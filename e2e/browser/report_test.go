package browser

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

const markup = `</script><img src=x onerror="document.title='run'"><!--`

// open shows the report that check writes with the arguments.
func (p page) open(arguments ...string) {
	command := exec.CommandContext(p.Context(), harness.CLI, append([]string{"check", "--format", "html"}, arguments...)...)
	command.Stderr = p.Output()
	out, _ := command.Output()
	require.Contains(p, []int{0, 1}, command.ProcessState.ExitCode())
	p.visit("file://" + harness.WriteFile(p, p.TempDir(), "report.html", string(out)))
	require.NotEmpty(p, p.text("#shown"), "the script ran")
}

func (p page) search(text string) {
	p.run(`const field = document.querySelector("[name=text]"); field.focus(); field.select()`)
	p.typeKeys(text)
}

func (p page) goBack() {
	evaluate[bool](p, `new Promise((done) => { addEventListener("popstate", () => done(true)); history.back() })`)
}

func TestAReportKeepsItsPlace(t *testing.T) {
	traces := file(t, fleet(200))
	inEachBrowser(t, "light", func(p page) {
		p.open(traces)
		p.run("%s[70].focus()", visible("[data-table=traces] td a"))
		link := evaluate[string](p, "document.activeElement.href")
		p.typeKeys(enter)
		opened := p.text("article")
		require.NotEmpty(p, opened)
		p.goBack()
		assert.Equal(p, link, evaluate[string](p, "document.activeElement.href"))
		assert.Len(p, p.column("traces", "Verdict"), 200)

		p.typeKeys(enter)
		p.loading(func() { p.run("location.reload()") })
		assert.Equal(p, opened, p.text("article"))
		p.press(".back", "")
		errors := p.column("services", "Errors")
		assert.True(p, slices.IsSortedFunc(errors, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(b, a)) }), errors)
	})
}

func TestAReportIsFilteredSortedAndSearched(t *testing.T) {
	inEachBrowser(t, "light", func(p page) {
		p.open("--prices", prices(t), office(t), file(t, webRequest()))
		p.press("[data-table=traces] th button", "Cost")
		assert.Equal(p, []string{"0.0189009", "0.0058775", "0.00031509", "–"}, p.column("traces", "Cost"))
		p.press(".cards a", "1 violated")
		assert.Equal(p, []string{"violated"}, p.column("traces", "Verdict"))
		p.press(".cards a", "1 rejected")
		p.focus("[value=cancelled]", "")
		p.typeKeys(" ")
		p.loading(func() { p.run("location.reload()") })
		assert.Equal(p, []string{"wire_money", "close_account"}, p.column("calls", "Tool"))

		p.press("[type=reset]", "")
		p.press("#lists button", "Traces")
		id := webRequest()[0].TraceID().String()
		for _, pasted := range []string{"0x" + strings.ToUpper(id), `"` + id[:8] + "-" + id[8:] + `"`} {
			p.search(pasted)
			assert.Equal(p, []string{"not checked"}, p.column("traces", "Verdict"), pasted)
		}
		p.search("SELECT balances")
		assert.Equal(p, []string{"billing"}, p.column("traces", "Service"))
	})
}

func TestALargeTraceShowsWhatALinkLeadsTo(t *testing.T) {
	spans, fault := longRun()
	// One of its calls, deep in a fold, is rejected.
	rejected := spans[slices.IndexFunc(spans[900:], func(s pack.Span) bool { return s.Name() == "execute_tool fetch_page" })+900]
	rejected.Attributes().PutStr(attr.ToolOutcome, "rejected")
	b := newBuilder(2, "careless")
	agent := b.Add(agenttest.Root, "agent", 0, 10, agenttest.Agent("planner"))
	for i := range 999 {
		b.Add(agent, "tool", 1, 5000+i, agenttest.Tool("search", fmt.Sprint("call_", i)))
	}
	inEachBrowser(t, "light", func(p page) {
		p.open(file(t, spans, b.Spans))
		p.press(".cards a", "1 rejected")
		p.press("[data-table=calls] td a", "")
		assert.Contains(p, evaluate[string](p, "document.activeElement.checkVisibility() && document.activeElement.id"), rejected.SpanID().String())
		assert.Less(p, len(p.texts(".span")), 1000)
		p.press("[data-table=findings] td a", "outlives_agent")
		assert.Contains(p, evaluate[string](p, "document.activeElement.id"), fault.SpanID().String())

		p.run("location.hash = 'trace=%s'", b.ID)
		harness.Await(p, "the other trace", func() bool { return strings.Contains(p.text("article code"), b.ID.String()) })
		assert.Less(p, evaluate[int](p, "document.documentElement.scrollHeight"), 5000)
	})
}

func TestAReportWithMarkupAndDoubtsOnAPhoneInTheDark(t *testing.T) {
	long := strings.Repeat("a_very_long_name_", 5)
	inEachBrowser(t, "dark", func(p page) {
		p.open(append([]string{"--by", markup, "--prices", prices(t), file(t, incident(markup, long), denied())}, doubtful...)...)
		assert.True(p, p.isDark())
		assert.Contains(p, p.column("services", "Service"), markup)
		assert.Equal(p, "Agent trace report", evaluate[string](p, "document.title"))
		assert.Zero(p, evaluate[int](p, "document.images.length"))
		for _, reason := range []string{"usage_missing", "span_unread", "usage_uncertain", "join_uncertain"} {
			p.press(".notice a", reason)
			assert.NotEmpty(p, p.column("traces", "Service"), reason)
			assert.NotContains(p, p.column("traces", "Service"), "billing", reason)
		}
		p.press("[type=reset]", "")
		p.assertFits("list", 1280)
		p.assertFits("list", 375)
		p.press("[data-table=traces] td a", "invoke_agent planner")
		p.assertFits("trace", 375)
		p.assertFits("trace", 1280)
		assert.Equal(p, []int{1, 0}, evaluate[[]int](p, `%s.map((w) => w.querySelectorAll(".overrun").length)`, visible(".waterfall")), "before and after repair")

		p.open(file(t, webRequest()))
		assert.Contains(p, p.text(".notice"), "Nothing was checked")
	})
}
