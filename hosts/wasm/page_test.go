package wasm_test

import (
	"archive/zip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/testkit"
	"github.com/berth/berth/internal/testkit/browser"
	"github.com/berth/berth/internal/testkit/engines"
)

// openValidator also gives the count of the page's requests.
func openValidator(t *testing.T) (*browser.Browser, *atomic.Int64) {
	site := t.TempDir()
	testkit.CopyTree(t, "web", site)
	testkit.CopyTree(t, "js", site)
	require.NoError(t, os.WriteFile(filepath.Join(site, "berth-core.wasm"), testkit.Read(t, testkit.Module(t)), 0o644))
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.FileServer(http.Dir(site)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	b := browser.New(t)
	b.Open(server.URL)
	b.See("#verdict", "as you type")
	return b, &requests
}

func TestInChromium(t *testing.T) {
	b, requests := openValidator(t)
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
	b.Upload("#folder", testkit.Root("examples", "data"))
	b.See("#verdict", "10 files")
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

func paste(b *browser.Browser, text string) {
	b.Eval(`($("#text").focus(), $("#text").select())`)
	b.Paste(text)
}

func TestTheValidatorJudgesATextByItsContentAndNeverLosesIt(t *testing.T) {
	b, _ := openValidator(t)
	b.Set("#examples", "A ledger")
	b.See("#verdict", "Read as a ledger")
	const record = `{"schema_version": "0.3", "resource_id": "db", "description": "password=madeUpPlumTree"}`
	paste(b, record)
	b.See("#verdict", "errors", "Read as a record")
	b.Press("Download")
	assert.Equal(t, record, b.Downloaded("db.json"))

	b.Eval(`$("#examples").focus()`)
	b.Type(kb.ArrowDown + kb.ArrowDown)
	b.See("#verdict", "Valid")
	b.Click("#undo")
	assert.Equal(t, record, b.Eval(`$("#text").value`))
	b.Press("Clear")
	b.Click("#undo")
	assert.Equal(t, record, b.Eval(`$("#text").value`))

	paste(b, strings.Replace(record, `"description"`, strings.Repeat("\n", 200)+`"description"`, 1))
	b.See("#findings", "line 201")
	b.Eval(`[...document.querySelectorAll(".finding")].at(-1).click()`)
	assert.Equal(t, "true", b.Eval(`$("#text").scrollTop > 3000`))

	const held = `{"op": "allocate", "alloc_id": "a-%d", "server": "s", "gpu_count": 1, "gpu_ids": ["0"], "t": 1}`
	paste(b, fmt.Sprintf(held+"\n"+held, 1, 2))
	b.See("#findings", "held more than once")
	paste(b, "JobID|State\n7|COMPLETED\n")
	b.See("#verdict", "Read as the output of sacct")
	paste(b, "schema_version: '0.3'\nresource_id: db\n")
	b.See("#findings", "this is YAML")
}

func TestTheValidatorTakesOneFolderAndGivesAllOfItBack(t *testing.T) {
	b, _ := openValidator(t)
	both := t.TempDir()
	testkit.CopyTree(t, testkit.Root("examples", "data"), filepath.Join(both, "new"))
	testkit.CopyTree(t, testkit.Root("examples", "data-0.2"), filepath.Join(both, "old"))
	b.Upload("#folder", both)
	b.See("#verdict", "2 data folders")

	testkit.Write(t, filepath.Join(both, "new", "servers.json"), `{"name": "s", "kind": "ssh", "resource_id": "gone"}`)
	b.Upload("#folder", filepath.Join(both, "new"))
	b.See("#findings", "unknown_resource")
	b.Eval(`$("#tabs button:last-child").focus()`)
	b.Type(kb.Enter)
	b.Until(`document.activeElement.matches("#tabs [aria-current=true]")`)

	for _, path := range []string{"budgets.json", "rates.csv", "bills/2026-09.json", "closed/2026-09.json",
		"notes/a.txt"} {
		testkit.Write(t, filepath.Join(both, "old", path), "[{")
	}
	b.Upload("#folder", filepath.Join(both, "old"))
	b.See("#verdict", "4 errors")
	b.Press("Migrate to 0.3")
	b.SeeNo("#findings", "can_migrate")
	b.Click("#save")
	saved := b.Downloaded("data.zip")
	archive, err := zip.NewReader(strings.NewReader(saved), int64(len(saved)))
	require.NoError(t, err)
	unpacked := t.TempDir()
	require.NoError(t, os.CopyFS(unpacked, archive))
	testkit.JSON[any](testkit.NewLab(t), "--data", filepath.Join(both, "old"), "inventory", "migrate", "--write")
	assert.Equal(t, testkit.Tree(t, filepath.Join(both, "old")), testkit.Tree(t, unpacked))
}
