package browser

import (
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/testkit"
)

// The widths of a phone and of a laptop.
const (
	Narrow = 360
	Wide   = 1280
)

// Resize sets the window's width.
func (b *Browser) Resize(width int64) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, 860))
}

const (
	// offScreen lists what would need a scroll to the side.
	offScreen = `[...document.querySelectorAll("html, button, a, input, select, td")]
		.filter((e) => Math.max(e.getBoundingClientRect().right, e.scrollWidth * (e.tagName === "HTML")) > innerWidth)
		.map((e) => e.outerHTML.slice(0, 100)).join("\n")`
	// tooSmall lists what a finger could miss.
	tooSmall = `[...document.querySelectorAll("button, a, input, select, summary")]
		.filter((e) => e.checkVisibility() && Math.min(e.offsetWidth, e.offsetHeight) < 32)
		.map((e) => e.outerHTML.slice(0, 100)).join("\n")`
	seriousFaults = `axe.run({resultTypes: ["violations"]}).then(({violations}) => violations
		.filter((v) => v.impact === "serious" || v.impact === "critical")
		.map((v) => v.id + ": " + v.nodes[0].html + " " + v.nodes[0].failureSummary).join("\n"))`
)

// Look checks that the page fits a phone and a laptop, and that axe-core finds no serious fault, dark or light.
// With BERTH_SHOTS set, it saves the pictures there.
func (b *Browser) Look(name string) {
	b.t.Helper()
	b.Until(`$("[aria-busy]") === null`)
	b.loadAxe()

	b.Resize(Narrow)
	b.colour("dark")
	assert.Empty(b.t, b.Eval(offScreen), "%s on a phone", name)
	assert.Empty(b.t, b.Eval(tooSmall), "%s on a phone", name)
	assert.Empty(b.t, b.Eval(seriousFaults), "%s on a phone", name)
	b.shoot(name + "-narrow")

	b.Resize(Wide)
	b.colour("light")
	assert.Empty(b.t, b.Eval(offScreen), name)
	assert.Empty(b.t, b.Eval(seriousFaults), name)
	b.shoot(name + "-wide")
}

func (b *Browser) loadAxe() {
	b.t.Helper()
	if b.Eval("typeof axe") != "undefined" {
		return
	}
	source, err := os.ReadFile(testkit.Root("node_modules", "axe-core", "axe.min.js"))
	if err != nil {
		testkit.Missing(b.t, "axe-core, from npm ci")
	}
	_, err = chromedp.Run(b.context, chromedp.Evaluate[bool](string(source)+"; true"))
	require.NoError(b.t, err)
}

func (b *Browser) colour(scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.context, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(b.t, err)
	b.Eval("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")
}

func (b *Browser) shoot(name string) {
	b.t.Helper()
	if dir := os.Getenv("BERTH_SHOTS"); dir != "" {
		picture, err := chromedp.Run(b.context, chromedp.FullScreenshot(100))
		require.NoError(b.t, err)
		testkit.Write(b.t, filepath.Join(dir, name+".png"), string(picture))
	}
}
