// Package browser drives a real Chromium for tests.
package browser

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	devtools "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/testkit"
)

// Browser is a tab of a real Chromium, which can resolve no name. An uncaught exception fails the test.
type Browser struct {
	context   context.Context
	t         testing.TB
	downloads string
}

// New starts one.
func New(t testing.TB) *Browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testkit.Need(t, "chromium")),
		chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("disable-component-update", true))
	downloads := t.TempDir()
	ctx, stop := context.WithTimeout(context.Background(), 10*time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(func() { closeBrowser(); stop() })

	b := (&Browser{ctx, t, downloads}).Tab()
	_, err := chromedp.CallBrowser(b.context, devtools.SetDownloadBehavior, devtools.SetDownloadBehaviorParams{
		Behavior: devtools.SetDownloadBehaviorBehaviorAllow, DownloadPath: downloads,
	})
	require.NoError(t, err)
	return b
}

// Tab opens another, with the same cookies.
func (b *Browser) Tab() *Browser {
	b.t.Helper()
	ctx, closeTab := chromedp.NewContext(b.context, chromedp.WithListener(func(event any) {
		if thrown, ok := event.(*runtime.EventExceptionThrown); ok {
			details, _ := json.Marshal(thrown.ExceptionDetails)
			b.t.Errorf("the page threw %s", details)
		}
	}))
	b.t.Cleanup(closeTab)
	tab := &Browser{ctx, b.t, b.downloads}
	tab.Resize(Wide)
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled,
		emulation.SetFocusEmulationEnabledParams{Enabled: true})
	require.NoError(b.t, err)
	return tab
}

func (b *Browser) do(action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.context, action))
}

// Open loads a page.
func (b *Browser) Open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
}

// Reload loads the page again.
func (b *Browser) Reload() {
	b.t.Helper()
	b.do(chromedp.Reload())
}

// Eval runs a script, and gives its value as text. The arguments are in args.
func (b *Browser) Eval(script string, args ...string) string {
	b.t.Helper()
	encoded, _ := json.Marshal(args)
	wrapped := "(async (args, $) => String(await (" + script + ")))(" + string(encoded) +
		", (s) => document.querySelector(s))"
	value, err := chromedp.Run(b.context, chromedp.Evaluate[string](wrapped, chromedp.EvalAwaitPromise))
	require.NoError(b.t, err)
	return value
}

// Until waits until a script gives true. If it never does, the test's log has the page's text.
func (b *Browser) Until(script string, args ...string) {
	b.t.Helper()
	holds := false
	defer func() {
		if !holds {
			b.t.Logf("the page shows %.2000q", b.Text("dialog[open]")+b.Text("#notice")+b.Text("body"))
		}
	}()
	testkit.Until(b.t, script+" "+strings.Join(args, ", "), func() bool {
		holds = b.Eval(script, args...) == "true"
		return holds
	})
}

// Text is what an element shows.
func (b *Browser) Text(selector string) string {
	b.t.Helper()
	return b.Eval(`$(args[0])?.innerText ?? ""`, selector)
}

// See waits until an element shows some texts.
func (b *Browser) See(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.Until("$(args[0])?.innerText.includes(args[1])", selector, text)
	}
}

// SeeNo waits until an element does not show a text.
func (b *Browser) SeeNo(selector, text string) {
	b.t.Helper()
	b.Until("!$(args[0]).innerText.includes(args[1])", selector, text)
}

// Set gives an input a value, as typing or choosing would.
func (b *Browser) Set(selector, value string) {
	b.t.Helper()
	b.Until("$(args[0]) !== null", selector)
	b.Eval(`($(args[0]).value = args[1], ["input", "change"].map((type) => $(args[0]).dispatchEvent(new Event(type, `+
		`{bubbles: true}))))`, selector, value)
}

// Type presses keys.
func (b *Browser) Type(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// Paste puts a text in the place of the selection.
func (b *Browser) Paste(text string) {
	b.t.Helper()
	_, err := chromedp.Call(b.context, input.InsertText, input.InsertTextParams{Text: text})
	require.NoError(b.t, err)
}

// Click clicks an element with the mouse.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	b.click("$(args[0])", selector)
}

// Press clicks the button or link with a name, in the dialog if one is open.
func (b *Browser) Press(name string) {
	b.t.Helper()
	b.click(`[...($("dialog[open]") ?? document).querySelectorAll("button, a")]
		.find((e) => (e.ariaLabel ?? e.textContent).trim() === args[0])`, name)
}

// click waits until nothing covers the element that a script finds.
func (b *Browser) click(find, arg string) {
	b.t.Helper()
	b.Until(`((e) => {
		e?.scrollIntoView({block: "center"});
		const box = e?.getClientRects()[0];
		if (!box) return false;
		window.aim = [box.x + box.width / 2, box.y + box.height / 2];
		return e.contains(document.elementFromPoint(...aim));
	})(`+find+`)`, arg)
	b.do(chromedp.MouseClickXY(b.number("aim[0]"), b.number("aim[1]")))
}

func (b *Browser) number(script string) float64 {
	b.t.Helper()
	n, err := strconv.ParseFloat(b.Eval(script), 64)
	require.NoError(b.t, err)
	return n
}

// Upload chooses files, or a folder, in an input.
func (b *Browser) Upload(selector string, paths ...string) {
	b.t.Helper()
	b.do(chromedp.SetUploadFiles(selector, paths))
}

// Downloaded waits for a download, and gives its content.
func (b *Browser) Downloaded(name string) string {
	b.t.Helper()
	path := filepath.Join(b.downloads, name)
	testkit.Until(b.t, "the download of "+name, func() bool {
		info, err := os.Stat(path)
		return err == nil && info.Size() > 0
	})
	return string(testkit.Read(b.t, path))
}
