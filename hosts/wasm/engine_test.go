package wasm_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/conformance"
	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/wasm"
	"github.com/berth/berth/internal/testkit"
	"github.com/berth/berth/internal/testkit/engines"
)

func TestUnderWazero(t *testing.T) {
	engine, err := wasm.Load(t.Context(), testkit.Read(t, testkit.Module(t)),
		wasm.Options{Deadline: 5 * time.Minute, Trusted: true})
	require.NoError(t, err)
	defer engine.Close()
	identical := engines.Func(func(call []byte) ([]byte, error) {
		got, err := engine.Call(t.Context(), call)
		if assert.NoError(t, err, "%s", call) {
			assert.Equal(t, string(core.Call(call)), string(got), "%s", call)
		}
		return got, err
	})

	t.Run("conforms, byte for byte as the native engine", func(t *testing.T) { engines.Conform(t, identical) })

	t.Run("agrees on generated sequences of operations", func(t *testing.T) {
		cases, err := conformance.Cases()
		require.NoError(t, err)
		r, calls := rand.New(rand.NewPCG(5, 5)), 0
		for range 60 {
			// The steps of nearby cases, on the store that earlier steps have left. Their expectations no longer hold.
			at := r.IntN(len(cases))
			c := cases[at]
			c.Steps, c.Chunks = nil, nil
			for range 12 {
				steps := cases[max(0, at-r.IntN(12))].Steps
				c.Steps = append(c.Steps, steps[r.IntN(len(steps))])
			}
			require.NoError(t, conformance.Play(t.Context(), engines.Func(func(call []byte) ([]byte, error) {
				calls++
				return identical(call)
			}), c))
		}
		assert.Greater(t, calls, 720)
	})

	t.Run("agrees on mutated calls, from several goroutines", func(t *testing.T) {
		calls, numbers := engines.Calls(t), regexp.MustCompile(`\d+(\.\d+)?`)
		var running sync.WaitGroup
		for seed := range uint64(4) {
			running.Go(func() {
				r := rand.New(rand.NewPCG(seed, 7))
				for range 300 {
					call := slices.Clone(calls[r.IntN(len(calls))])
					places := numbers.FindAllIndex(call, -1)
					if r.IntN(2) == 0 || places == nil {
						call[r.IntN(len(call))] = byte(r.IntN(256))
					} else {
						at := places[r.IntN(len(places))]
						call = slices.Replace(call, at[0], at[1], []byte([]string{
							"0", "-1", "3", "1e300", "0.1", "9007199254740991", strconv.Itoa(r.Int()),
						}[r.IntN(7)])...)
					}
					_, _ = identical(call)
				}
			})
		}
		running.Wait()
	})
}

// fake assembles a module whose berth_call acts on the first byte of its input: "t" traps, "h" hangs,
// "g" traps unless it can grow its memory by 128 MiB, and anything else is echoed.
func fake(version byte) []byte {
	sized := func(parts ...string) string { s := strings.Join(parts, ""); return string([]byte{byte(len(s))}) + s }
	when := func(c, code string) string {
		return "\x41\x00\x2d\x00\x00\x41" + string([]byte{c[0] | 0x80, 0}) + "\x46\x04\x40" + code + "\x0b"
	}
	body := func(code string) string { return sized("\x00", code, "\x0b") }
	return []byte("\x00asm\x01\x00\x00\x00" +
		"\x01" + sized("\x02\x60\x00\x01\x7f\x60\x01\x7f\x01\x7f") + "\x03" + sized("\x04\x00\x01\x00\x00") + "\x05" +
		sized("\x01\x00\x01") +
		"\x07" + sized("\x05", sized("memory"), "\x02\x00", sized("berth_version"), "\x00\x00", sized("berth_input"),
		"\x00\x01", sized("berth_call"), "\x00\x02", sized("berth_output"), "\x00\x03") +
		"\x0a" + sized("\x04", body("\x41"+string([]byte{version})), body("\x41\x00"),
		body(when("t", "\x00")+when("h", "\x03\x40\x0c\x00\x0b")+
			when("g", "\x41\x80\x10\x40\x00\x41\x7f\x46\x04\x40\x00\x0b")+"\x41\x01"), body("\x41\x00")))
}

func TestABadModuleIsAnErrorAndTheNextCallWorks(t *testing.T) {
	_, err := wasm.Load(t.Context(), fake(2), wasm.Options{})
	assert.ErrorContains(t, err, "version 2")
	_, err = wasm.Load(t.Context(), bytes.Replace(fake(1), []byte("berth_call"), []byte("other_call"), 1),
		wasm.Options{})
	assert.ErrorContains(t, err, "not a berth core")

	engine, err := wasm.Load(t.Context(), fake(1), wasm.Options{Deadline: 2 * time.Second, MemoryMiB: 64})
	require.NoError(t, err)
	defer engine.Close()
	for input, want := range map[string]string{"t": "trapped", "h": "in time", "g": "memory"} {
		_, err := engine.Call(t.Context(), []byte(input))
		assert.ErrorContains(t, err, want)
		echo, err := engine.Call(t.Context(), []byte("e"))
		require.NoError(t, err)
		assert.Equal(t, "e", string(echo))
	}
}

func TestTheCommandLineOnOtherEngines(t *testing.T) {
	lab := testkit.NewLab(t)
	onWasm := lab.With("BERTH_ENGINE=wasm")
	onWasm.Register(string(testkit.Read(t, testkit.Root("examples", "servers.json"))))
	require.Zero(t, onWasm.Run("allocate", "--pkg", "p", "--exp", "e").Exit)
	for _, args := range [][]string{
		{"list"},
		{"recommend"},
		{"history"},
		{"allocate", "--pkg", "p", "--exp", "e", "--gpu-count", "99"},
		{"inventory", "gaps", "--data", testkit.Root("examples", "data")},
	} {
		assert.Equal(t, lab.Run(args...), onWasm.Run(args...))
	}

	adapter := testkit.Need(t, "node") + " " + testkit.Root("hosts", "wasm", "js", "adapter.js") + " " +
		testkit.Module(t)
	got := lab.Run("conformance", "--adapter", adapter)
	assert.Zero(t, got.Exit, got)
	got = lab.Run("conformance", "--format", "table", "--adapter", `node -e '
		require("readline").createInterface(process.stdin)
			.on("line", () => console.log(JSON.stringify({ ok: true, result: { rows: [] } })))'`)
	assert.Equal(t, 1, got.Exit)
	assert.Regexp(t, `result/rows: want .*33\.34.*, got \[\]`, got.Stdout)
	assert.Equal(t, 1, lab.Run("conformance", "--adapter", "true").Exit)
}

func TestTheJavaScriptHelpersRuleOutAnEmptyLedgerAndAMissedReplay(t *testing.T) {
	got := testkit.Run(exec.Command(testkit.Need(t, "node"), "testdata/helpers.mjs", testkit.Module(t)))
	assert.Equal(t, "all held\n", got.Stdout, got.Stderr)
}

func TestTheEmbeddingExample(t *testing.T) {
	got := testkit.Run(exec.Command("go", "run", testkit.Root("examples", "embed"), testkit.Module(t),
		filepath.Join(testkit.Root("examples"), "servers.json")))
	assert.Equal(t, "read as a server; valid: true\n", got.Stdout, got.Stderr)
}

func TestACacheThatIsCutOrUnwritableOnlyCostsTime(t *testing.T) {
	cache := t.TempDir()
	load := func() {
		engine, err := wasm.Load(t.Context(), fake(1), wasm.Options{CacheDir: cache})
		require.NoError(t, err)
		defer engine.Close()
		echo, err := engine.Call(t.Context(), []byte("e"))
		require.NoError(t, err)
		require.Equal(t, "e", string(echo))
	}
	load()
	whole := testkit.Tree(t, cache)
	require.NotEmpty(t, whole)
	for name, content := range whole {
		for _, size := range []int{0, 3, 20, len(content) / 2, len(content) - 1} {
			testkit.Write(t, cache+name, content[:size])
			load()
			load()
			assert.Equal(t, whole, testkit.Tree(t, cache), "the cache is made again")
		}
		// Not even root can write a file over a folder.
		require.NoError(t, os.Remove(cache+name))
		testkit.Write(t, filepath.Join(cache+name, "in the way"), "")
		load()
	}
}
