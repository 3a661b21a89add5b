package browser

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

func TestRepairIsVisible(t *testing.T) {
	p := open(t, file(t, incident("travel-planner", "search_flights")))
	const bars = "[...document.querySelectorAll('.waterfall')].map(w => [...w.querySelectorAll(%q)].filter(bar => bar.offsetWidth > 0).length)"
	assert.Equal(t, []int{1, 0}, evaluate[[]int](p, bars, ".bar.overrun"))
	assert.Equal(t, []int{0, 2}, evaluate[[]int](p, bars, ".bar.added"))
}

// assertParents checks, by its indentation, that each span as emitted is drawn under its parent, and that each
// span is either drawn or counted in a fold. It returns how many are drawn.
func assertParents(p page, spans agenttest.Spans) (drawn int) {
	p.t.Helper()
	parents := map[string]string{}
	for _, span := range spans {
		parents[span.SpanID().String()] = span.ParentSpanID().String()
	}
	type row struct {
		ID, Text string
		Indent   float64
	}
	rows := evaluate[[]row](p, `[...document.querySelector(".waterfall").querySelectorAll(".row")].map((row) =>
		({ID: row.querySelector("code")?.innerText, Text: row.innerText, Indent: parseFloat(getComputedStyle(row.firstChild).paddingLeft)}))`)
	path, folded := []row{{Indent: -1}}, 0
	for _, r := range rows {
		for path[len(path)-1].Indent >= r.Indent {
			path = path[:len(path)-1]
		}
		if r.ID == "" {
			folded += numbers(p.t, strings.Fields(r.Text)[:1])[0]
			continue
		}
		require.Equal(p.t, parents[r.ID], path[len(path)-1].ID, r.Text)
		path, drawn = append(path, r), drawn+1
	}
	assert.Equal(p.t, len(spans), drawn+folded)
	return drawn
}

func TestALargeTraceShowsThePathToItsFinding(t *testing.T) {
	spans, fault := longRun()
	require.Len(t, spans, 2000)
	p := open(t, file(t, spans))
	atFirst := assertParents(p, spans)
	assert.Less(t, atFirst, 50)
	p.press(".findings .link", fault.SpanID().String())
	assert.Contains(t, p.focused(), "outlives_agent")
	assert.Contains(t, p.focused(), fault.SpanID().String())

	p.search(spans[1000].SpanID().String())
	assert.Contains(t, p.text(".sought"), spans[1000].Name())
	assert.Greater(t, assertParents(p, spans), atFirst)

	for drawn := 0; drawn < len(spans); {
		p.press(".fold .link", "")
		before := drawn
		drawn = assertParents(p, spans)
		require.Greater(t, drawn, before)
	}
}

func TestDepthIsToldWhereIndentationEnds(t *testing.T) {
	b := newBuilder(1, "research")
	parent := b.Add(agenttest.Root, "invoke_agent", 0, 1000, agenttest.Agent("lead"))
	for depth := 1; depth < 30; depth++ {
		parent = b.Add(parent, "level "+strconv.Itoa(depth), depth, 1000-depth, nil)
	}
	labels := open(t, file(t, b.Spans)).texts(".waterfall .label")
	for depth := 11; depth < 30; depth++ {
		assert.Equal(t, fmt.Sprintf("depth %d level %[1]d", depth), labels[depth])
	}
}
