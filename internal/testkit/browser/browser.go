// Package browser drives a real Chromium for tests.
package browser

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/testkit"
)

// Browser is a tab of a real Chromium, which can resolve no name.
type Browser struct {
	Context context.Context
	t       testing.TB
}

// New starts one.
func New(t testing.TB) *Browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testkit.Need(t, "chromium")),
		chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("disable-component-update", true))
	ctx, stop := context.WithTimeout(context.Background(), 10*time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); closeBrowser(); stop() })
	return &Browser{ctx, t}
}

// Open goes to a page.
func (b *Browser) Open(url string) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.Context, chromedp.Navigate(url)))
}

// Eval runs a script, and gives its value as text. The arguments are in args.
func (b *Browser) Eval(script string, args ...string) string {
	b.t.Helper()
	encoded, _ := json.Marshal(args)
	wrapped := "(async (args, $) => String(await (" + script + ")))(" + string(encoded) +
		", (s) => document.querySelector(s))"
	value, err := chromedp.Run(b.Context, chromedp.Evaluate[string](wrapped, chromedp.EvalAwaitPromise))
	require.NoError(b.t, err)
	return value
}

// See waits until an element shows a text.
func (b *Browser) See(selector, text string) {
	b.t.Helper()
	testkit.Until(b.t, selector+" to show "+text, func() bool {
		return b.Eval("$(args[0])?.innerText.includes(args[1])", selector, text) == "true"
	})
}

// Set gives an input a value, as typing or choosing would.
func (b *Browser) Set(selector, value string) {
	b.t.Helper()
	b.Eval(`($(args[0]).value = args[1], ["input", "change"].map((type) => $(args[0]).dispatchEvent(new Event(type, `+
		`{bubbles: true}))))`, selector, value)
}

// Click clicks an element.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.Eval("$(args[0]).click()", selector)
}

// Look checks that the page fits a wide and a narrow window. With BERTH_SHOTS set it saves both pictures there.
func (b *Browser) Look(name string) {
	b.t.Helper()
	for _, window := range []struct {
		name  string
		width int64
	}{{"narrow", 390}, {"wide", 1280}} {
		require.NoError(b.t, chromedp.Do(b.Context, chromedp.EmulateViewport(window.width, 860)))
		require.Equal(b.t, "true", b.Eval("document.documentElement.scrollWidth <= innerWidth"),
			"%s overflows a %s window", name, window.name)
		if dir := os.Getenv("BERTH_SHOTS"); dir != "" {
			picture, err := chromedp.Run(b.Context, chromedp.CaptureScreenshot())
			require.NoError(b.t, err)
			testkit.Write(b.t, filepath.Join(dir, name+"-"+window.name+".png"), string(picture))
		}
	}
}
