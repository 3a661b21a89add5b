// Package browser tests the served pages and the HTML report in real browsers.
package browser

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

var screenshots = flag.String("screenshots", "", "write pictures of the pages to this directory")

type browser interface {
	// navigate need not wait for the page.
	navigate(url string)
	// evaluate returns the text that an expression, or its promise, gives.
	evaluate(expression string) (string, error)
	typeKeys(keys string)
	resize(width, height int64)
	screenshot() []byte
}

const (
	tab   = "\t"
	enter = "\r"
)

// page is what a browser shows.
type page struct {
	*testing.T
	browser
}

// inEachBrowser runs the test with a colour scheme, which is light or dark.
func inEachBrowser(t *testing.T, scheme string, test func(page)) {
	for name, start := range map[string]func(*testing.T, string) browser{"chromium": startChromium, "firefox": startFirefox} {
		t.Run(name, func(t *testing.T) {
			p := page{t, start(t, scheme)}
			p.resize(1280, 900)
			test(p)
		})
	}
}

func evaluate[T any](p page, format string, arguments ...any) (result T) {
	p.Helper()
	text, err := p.evaluate("Promise.resolve(" + fmt.Sprintf(format, arguments...) + ").then((result) => JSON.stringify(result ?? null))")
	require.NoError(p, err)
	require.NoError(p, json.Unmarshal([]byte(text), &result))
	return result
}

func (p page) run(format string, arguments ...any) {
	p.Helper()
	evaluate[bool](p, "(() => {"+format+"})()", arguments...)
}

// visible is an expression for the elements that match a selector, and can be seen.
func visible(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility())", selector)
}

func (p page) texts(selector string) []string {
	p.Helper()
	return evaluate[[]string](p, "%s.map((e) => e.textContent.trim())", visible(selector))
}

func (p page) text(selector string) string {
	p.Helper()
	return strings.Join(p.texts(selector), "\n")
}

// column returns the exact values in the visible rows of a table.
func (p page) column(table, title string) []string {
	p.Helper()
	within := fmt.Sprintf("[data-table=%s] ", table)
	position := slices.Index(p.texts(within+"th"), title)
	require.GreaterOrEqual(p, position, 0, title)
	return evaluate[[]string](p, "%s.map((row) => row.cells[%d]).map((cell) => cell.dataset.value ?? cell.textContent)", visible(within+"tbody tr"), position)
}

// focus takes the first element that matches, and whose text or label has the words.
func (p page) focus(selector, words string) {
	p.Helper()
	p.run("%s.find((e) => (e.ariaLabel ?? e.textContent).includes(%q)).focus()", visible(selector), words)
}

func (p page) press(selector, words string) {
	p.Helper()
	p.focus(selector, words)
	p.typeKeys(enter)
}

// loading waits for the new page that the action leads to.
func (p page) loading(action func()) {
	p.Helper()
	p.run("window.isLeft = true")
	action()
	harness.Await(p, "the next page", func() bool {
		// Firefox says that a page is complete before it has finished with it. This fails while the page changes.
		loaded, _ := p.evaluate(`String(!window.isLeft && performance.getEntriesByType("navigation")[0]?.loadEventEnd > 0)`)
		return loaded == "true"
	})
}

// visit opens another page. It does its own waiting, since Firefox at times never says that one has loaded.
func (p page) visit(url string) {
	p.Helper()
	p.loading(func() { p.navigate(url) })
}

// awaitTarget waits for the one element that the address points at, which a browser marks after loading.
func (p page) awaitTarget(selector string) {
	p.Helper()
	harness.Await(p, "the target "+selector, func() bool { return len(p.texts(selector+":target")) == 1 })
}

func (p page) follow(selector, words string) {
	p.Helper()
	p.loading(func() { p.press(selector, words) })
}

func (p page) focused() string { return evaluate[string](p, "document.activeElement.textContent") }

// assertFits checks that nothing is cut off, but for what scrolls by itself.
func (p page) assertFits(name string, width int64) {
	p.Helper()
	p.resize(width, 1100)
	assert.LessOrEqual(p, evaluate[int64](p, "document.documentElement.scrollWidth"), width, name)
	assert.Zero(p, evaluate[int](p, "performance.getEntriesByType('resource').length"), "%s loads nothing", name)
	if *screenshots != "" {
		harness.WriteFile(p, *screenshots, fmt.Sprintf("%s-%s-%d.png", strings.ReplaceAll(p.Name(), "/", "-"), name, width), string(p.screenshot()))
	}
}

// isDark reports whether the text is light.
func (p page) isDark() bool {
	return evaluate[bool](p, `Number(getComputedStyle(document.body).color.match(/\d+/)[0]) > 128`)
}
