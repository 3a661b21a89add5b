package browser

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

type chromium struct {
	t   *testing.T
	ctx context.Context
}

func startChromium(t *testing.T, scheme string) browser {
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(time.Minute))...)
	t.Cleanup(stopAllocator)
	ctx, stopBrowser := chromedp.NewContext(allocator)
	t.Cleanup(stopBrowser)
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	t.Cleanup(cancel)
	_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(t, err)
	return chromium{t, ctx}
}

func (c chromium) navigate(url string) {
	require.NoError(c.t, chromedp.Do(c.ctx, chromedp.Navigate(url)))
}

func (c chromium) evaluate(expression string) (string, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
}

func (c chromium) typeKeys(keys string) {
	require.NoError(c.t, chromedp.Do(c.ctx, chromedp.KeyEvent(keys)))
}

func (c chromium) resize(width, height int64) {
	require.NoError(c.t, chromedp.Do(c.ctx, chromedp.EmulateViewport(width, height)))
}

func (c chromium) screenshot() []byte {
	picture, err := chromedp.Run(c.ctx, chromedp.CaptureScreenshot())
	require.NoError(c.t, err)
	return picture
}
