package browser

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

var screenshots = flag.String("screenshots", "", "write the report in light and dark to this directory")

// open shows the report on the files, and returns the browser's context.
func open(t *testing.T, paths ...string) context.Context {
	check := exec.CommandContext(t.Context(), harness.CLI, append([]string{"check", "--format", "html"}, paths...)...)
	page, _ := check.Output()
	require.Equal(t, 1, check.ProcessState.ExitCode(), "the traces have errors")
	path := harness.WriteFile(t, t.TempDir(), "report.html", string(page))

	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WindowSize(1200, 900), chromedp.WSURLReadTimeout(time.Minute))...)
	t.Cleanup(stopAllocator)
	browser, stopBrowser := chromedp.NewContext(allocator)
	t.Cleanup(stopBrowser)
	ctx, cancel := context.WithTimeout(browser, 2*time.Minute)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate("file://"+path), chromedp.WaitVisible(chromedp.CSS(".waterfall"))))
	return ctx
}

func evaluate[T any](ctx context.Context, t *testing.T, expression string) T {
	t.Helper()
	result, err := chromedp.Run(ctx, chromedp.Evaluate[T](expression))
	require.NoError(t, err)
	return result
}

func file(t *testing.T, spans agenttest.Spans) string {
	text, err := (&ptrace.JSONMarshaler{}).MarshalTraces(spans.Traces())
	require.NoError(t, err)
	return harness.WriteFile(t, t.TempDir(), "traces.json", string(text))
}

// incident has an overrun, a retry and a call that vanished.
func incident(service, tool string) agenttest.Spans {
	b := agenttest.NewBuilder(1)
	b.Service, b.Origin = service, time.Date(2026, time.March, 2, 9, 30, 0, 0, time.UTC)
	agent := b.Add(agenttest.Root, "invoke_agent planner", 0, 1000, agenttest.Agent("planner").With(agenttest.Usage(1350, 250)))
	b.Add(agent, "chat", 10, 300, agenttest.Chat(500, 90, agenttest.Request{Name: tool, ID: "call_1"}, agenttest.Request{Name: "refund", ID: "call_2"}))
	agenttest.Fail(b.Add(agent, "execute_tool "+tool, 310, 420, agenttest.Tool(tool, "call_1")))
	b.Add(agent, "execute_tool "+tool, 430, 1340, agenttest.Tool(tool, "call_1"))
	b.Add(agent, "chat", 700, 980, agenttest.Chat(850, 160))
	return b.Spans
}

func TestMarkupInNamesStaysText(t *testing.T) {
	const markup = `</script><img src=x onerror="document.title='run'"><!--`
	ctx := open(t, file(t, incident(markup, markup)))
	assert.Equal(t, "Agent trace report", evaluate[string](ctx, t, "document.title"))
	assert.Zero(t, evaluate[int](ctx, t, "document.images.length + performance.getEntriesByType('resource').length"))
	for _, part := range []string{"#services", ".waterfall", "#traces table"} {
		assert.Contains(t, evaluate[string](ctx, t, fmt.Sprintf("document.querySelector(%q).innerText", part)), markup)
	}
}

func TestRepairIsVisibleInLightAndDark(t *testing.T) {
	ctx := open(t, file(t, incident("travel-planner", "search_flights")))
	const widths = "[...document.querySelectorAll('.waterfall')].map(w => [...w.querySelectorAll(%q)].filter(bar => bar.offsetWidth > 0).length)"
	assert.Equal(t, []int{1, 0}, evaluate[[]int](ctx, t, fmt.Sprintf(widths, ".bar.overrun")))
	assert.Equal(t, []int{0, 2}, evaluate[[]int](ctx, t, fmt.Sprintf(widths, ".bar.added")))

	colours := map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		require.NoError(t, err)
		colours[evaluate[string](ctx, t, "getComputedStyle(document.body).color")] = true
		if *screenshots != "" {
			picture, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
			require.NoError(t, err)
			harness.WriteFile(t, *screenshots, "report-"+scheme+".png", string(picture))
		}
	}
	assert.Len(t, colours, 2)
}

func TestTenThousandTracesByKeyboard(t *testing.T) {
	var spans agenttest.Spans
	for n := range uint64(10_000) {
		spans = append(spans, agenttest.Generate(n, agenttest.Options{Faults: true}).Spans...)
	}
	ctx := open(t, file(t, spans))
	t.Logf("loaded in %.0f ms", evaluate[float64](ctx, t, "performance.getEntriesByType('navigation')[0].domComplete"))
	assert.Contains(t, evaluate[string](ctx, t, "document.getElementById('count').innerText"), "of 10,000 traces")
	assert.Less(t, evaluate[int](ctx, t, "document.querySelectorAll('*').length"), 5000, "only one page of traces is drawn")

	wanted := spans[len(spans)-1].TraceID().String()
	require.NoError(t, chromedp.Do(ctx,
		chromedp.SendKeys(chromedp.CSS("input[name=text]"), wanted), chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter),
		chromedp.WaitVisible(chromedp.CSS("details[open] > div"))))
	assert.Contains(t, evaluate[string](ctx, t, "document.activeElement.innerText"), wanted)
	assert.Equal(t, 1, evaluate[int](ctx, t, "document.querySelectorAll('details').length"))
}
