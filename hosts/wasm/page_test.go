package wasm_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/testkit"
	"github.com/berth/berth/internal/testkit/browser"
	"github.com/berth/berth/internal/testkit/engines"
)

func TestInChromium(t *testing.T) {
	site := t.TempDir()
	testkit.CopyTree(t, "web", site)
	testkit.CopyTree(t, "js", site)
	require.NoError(t, os.WriteFile(filepath.Join(site, "berth-core.wasm"), testkit.Read(t, testkit.Module(t)), 0o644))
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.FileServer(http.Dir(site)).ServeHTTP(w, r)
	}))
	defer server.Close()
	b := browser.New(t)
	b.Open(server.URL)
	b.See("#verdict", "as you type")
	b.Look("validator-empty")
	loaded := requests.Load()

	b.Set("#examples", "A record with faults")
	b.See("#verdict", "3 errors")
	b.See("#findings", "line 7")
	b.Look("validator-faults")
	b.Click(".finding")
	assert.Equal(t, `"status": "ordered",`,
		b.Eval(`$("#text").value.slice($("#text").selectionStart, $("#text").selectionEnd)`))

	b.Set("#text", `{"name": "a", "<img src=x>": "password=madeUpPlumTree", "kind": "ssh"}`)
	b.See("#findings", "<img src=x>")
	b.See("#findings", "inline_secret")
	assert.NotContains(t, b.Eval(`$("#findings").innerHTML`), "madeUpPlumTree")
	assert.Equal(t, "null", b.Eval(`$("img")`))

	b.Set("#examples", "A 0.2 record to migrate")
	b.See("#findings", "can_migrate")
	b.Click("#migrate")
	testkit.Until(t, "the migration", func() bool {
		return b.Eval(`$("#text").value.includes('"extra": {"rack": "B2"}') && $("#migrate").hidden`) == "true"
	})

	for example, want := range map[string]string{
		"A capture":     "GPU 1: 60 of 80 GB",
		"A ledger":      "torn",
		"A server":      "4 × a100",
		"A data folder": "unknown_resource",
	} {
		b.Set("#examples", example)
		b.See("#findings", want)
	}
	b.Eval(`((d) => (d.items.add(new File([new Uint8Array([0x7b, 0xe9, 0x7d])], "latin.json")), ` +
		`document.dispatchEvent(new DragEvent("drop", {dataTransfer: d}))))(new DataTransfer())`)
	b.See("#findings", "not UTF-8")
	require.NoError(t,
		chromedp.Do(b.Context, chromedp.SetUploadFiles("#folder", []string{testkit.Root("examples", "data")})))
	b.See("#verdict", "9 files")
	b.See("#verdict", "Valid")
	b.Look("validator-folder")
	assert.Equal(t, loaded, requests.Load(), "the page sends nothing once it is loaded")

	b.Eval(`import("./berth.js").then(async ({load}) => (window.engine = await load()))`)
	engines.Conform(t, engines.Func(func(call []byte) ([]byte, error) {
		return []byte(
			b.Eval(
				`engine.exchange(new TextEncoder().encode(args[0])).then((bytes) => new TextDecoder().decode(bytes))`,
				string(call))), nil
	}))
}
