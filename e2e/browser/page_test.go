package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

// page is a report in a browser.
type page struct {
	t   *testing.T
	ctx context.Context
}

// check returns the output of agentcontract check, whether or not the traces pass.
func check(t *testing.T, arguments ...string) string {
	command := exec.CommandContext(t.Context(), harness.CLI, append([]string{"check"}, arguments...)...)
	command.Stderr = t.Output()
	out, _ := command.Output()
	require.Contains(t, []int{0, 1}, command.ProcessState.ExitCode())
	return string(out)
}

// open shows the report that check writes with the arguments. The test fails if the page throws, or loads anything.
func open(t *testing.T, arguments ...string) page {
	path := harness.WriteFile(t, t.TempDir(), "report.html", check(t, append(arguments, "--format", "html")...))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(time.Minute))...)
	t.Cleanup(stopAllocator)
	browser, stopBrowser := chromedp.NewContext(allocator)
	t.Cleanup(stopBrowser)
	ctx, cancel := context.WithTimeout(browser, 3*time.Minute)
	t.Cleanup(cancel)

	p := page{t, ctx}
	p.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate("file://"+path))
	require.NotEmpty(t, p.text("#scope"), "the script ran")
	p.run(`window.thrown = []; addEventListener("error", (event) => thrown.push(event.message))`)
	t.Cleanup(func() {
		assert.Empty(t, evaluate[[]string](p, "window.thrown ?? []"))
		assert.Zero(t, evaluate[int](p, "performance.getEntriesByType('resource').length"))
	})
	return p
}

func evaluate[T any](p page, format string, arguments ...any) T {
	p.t.Helper()
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, arguments...)))
	require.NoError(p.t, err)
	return result
}

func (p page) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, actions...))
}

func (p page) run(format string, arguments ...any) {
	p.t.Helper()
	evaluate[bool](p, "{"+format+"}; true", arguments...)
}

// visible is an expression for the elements that match a selector, and can be seen.
func visible(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility())", selector)
}

func (p page) texts(selector string) []string {
	p.t.Helper()
	return evaluate[[]string](p, "%s.map((e) => e.innerText)", visible(selector))
}

func (p page) text(selector string) string {
	p.t.Helper()
	texts := p.texts(selector)
	require.NotEmpty(p.t, texts, selector)
	return texts[0]
}

// column returns the cells of a column of the current list.
func (p page) column(title string) []string {
	p.t.Helper()
	return p.texts(fmt.Sprintf("#view > .table > table > tbody > tr > [data-title=%q]", title))
}

// press uses the keyboard on the first element that matches, and whose text starts so.
func (p page) press(selector, text string) {
	p.t.Helper()
	p.run("%s.find((e) => e.innerText.startsWith(%q)).focus()", visible(selector), text)
	p.do(chromedp.KeyEvent("\r"))
}

// choose picks the option with the label.
func (p page) choose(filter, label string) {
	p.t.Helper()
	p.run(`const field = document.querySelector("select[name=%s]");
		field.value = [...field.options].find((option) => option.text === %q).value;
		field.dispatchEvent(new Event("input", {bubbles: true}))`, filter, label)
}

func (p page) search(text string) {
	p.t.Helper()
	p.run(`const field = document.querySelector("[name=text]"); field.focus(); field.select()`)
	p.do(chromedp.KeyEvent(text))
}

// travel goes back or forward in the history.
func (p page) travel(steps int) {
	p.t.Helper()
	_, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool](
		fmt.Sprintf(`new Promise((done) => { addEventListener("popstate", () => done(true)); history.go(%d) })`, steps), chromedp.EvalAwaitPromise))
	require.NoError(p.t, err)
}

// filters returns those that are set.
func (p page) filters() map[string]string {
	p.t.Helper()
	return evaluate[map[string]string](p, `Object.fromEntries([...new FormData(document.forms.filters)].filter(([, value]) => value))`)
}

func (p page) focused() string { return evaluate[string](p, "document.activeElement.innerText") }
