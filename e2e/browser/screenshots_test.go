package browser

import (
	"flag"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
)

var screenshots = flag.String("screenshots", "", "write pictures of the report to this directory; report.png is the one in docs")

func (p page) prefer(scheme string) {
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(p.t, err)
}

func TestLightAndDarkDiffer(t *testing.T) {
	p, colours := open(t, office(t)), map[string]bool{}
	for _, scheme := range []string{"light", "dark"} {
		p.prefer(scheme)
		colours[evaluate[string](p, "getComputedStyle(document.body).color")] = true
	}
	assert.Len(t, colours, 2)
}

// shoot saves the top of the page.
func (p page) shoot(name, scheme string, width, maxHeight int64) {
	p.prefer(scheme)
	p.do(chromedp.EmulateViewport(width, 100))
	p.do(chromedp.EmulateViewport(width, min(maxHeight, evaluate[int64](p, "document.documentElement.scrollHeight"))))
	p.run("document.activeElement.blur(); scrollTo(0, 0)")
	picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
	require.NoError(p.t, err)
	harness.WriteFile(p.t, *screenshots, name+".png", string(picture))
}

func (p page) shootAll(name string) {
	p.shoot(name+"-light", "light", 1280, 1500)
	p.shoot(name+"-dark", "dark", 1280, 1500)
	p.shoot(name+"-375", "light", 375, 2000)
}

func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("needs -screenshots")
	}
	p := open(t, "--prices", prices(t), office(t))
	p.press(".opener", "invoke_agent planner")
	p.shoot("report", "light", 1280, 2000)

	p = open(t, "--by", "team", "--prices", prices(t), file(t, fleet(5000)))
	p.shootAll("5000-traces")
	p.press(".tab", "Findings")
	p.shootAll("5000-traces-findings")
	p.press(".tab", "Services")
	p.shootAll("5000-traces-services")
	p.choose("outcome", "rejected")
	p.shootAll("5000-traces-rejected")

	spans, _ := longRun()
	open(t, file(t, spans)).shootAll("2000-spans")
	open(t, append([]string{"--prices", prices(t)}, doubtful...)...).shootAll("doubts")
	open(t, file(t, webRequest())).shootAll("unchecked")

	p = open(t, office(t))
	p.press(".term", "plain sum")
	p.shootAll("definition")
}
