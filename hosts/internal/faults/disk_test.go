package faults

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/datadir"
	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/store"
	"github.com/berth/berth/hosts/internal/store/files"
	"github.com/berth/berth/hosts/internal/tokens"
	"github.com/berth/berth/internal/testkit"
)

// failing fails its nth call, and if it is dead all that follow. A write that fails is half done.
type failing struct {
	n    int
	dead bool
}

func (f *failing) fails() bool { f.n--; return f.n == 0 || f.dead && f.n < 0 }

func (f *failing) unless(do func() error) error {
	if f.fails() {
		return syscall.EIO
	}
	return do()
}

func (f *failing) Write(file *os.File, p []byte) (int, error) {
	if f.fails() {
		n, _ := file.Write(p[:len(p)/2])
		return n, syscall.ENOSPC
	}
	return file.Write(p)
}

func (f *failing) Sync(file *os.File) error { return f.unless(file.Sync) }

func (f *failing) Rename(from, to string) error {
	return f.unless(func() error { return os.Rename(from, to) })
}

func (f *failing) Truncate(file *os.File, size int64) error {
	return f.unless(func() error { return file.Truncate(size) })
}

const (
	registry = `[{"name": "box", "kind": "local", "status": "ACTIVE", "gpus": [{"type": "t", "count": 4, ` +
		`"out_of_service": {"3": "x"}}]}]`
	booked = `{"op": "allocate", "alloc_id": "a-1", "server": "box", "pkg": "p", "gpu_ids": ["0"], "run_id": "r", ` +
		`"t": 1}` + "\n"
)

func call(t *testing.T, root string, d disk.Disk, name, request string) (string, error) {
	s := files.Open(root)
	s.Disk = d
	doc, err := core.ParseJSON([]byte(request))
	require.NoError(t, err)
	ops := core.Operations()
	op := ops[slices.IndexFunc(ops, func(op core.Untyped) bool { return op.Name == name })]
	a, err := service.Do(t.Context(), &service.Service{Engine: core.Native{}, Store: s}, service.Caller{User: "u"},
		op, doc)
	return string(a.Result), err
}

var varying = regexp.MustCompile(`a-\w{12}|\d{10}(\.\d+)?|\d+ s`)

// seen is what a later reader finds, less the times and ids that differ from run to run.
func seen(t *testing.T, root string) (all string) {
	for _, op := range []string{"list", "history", "recommend", "repair"} {
		result, err := call(t, root, disk.Real{}, op, "{}")
		require.NoError(t, err)
		if op == "repair" {
			result = strconv.Itoa(strings.Count(result, "not a JSON object"))
		}
		all += varying.ReplaceAllString(result, "")
	}
	return all
}

func TestEachWriteSyncAndRenameFailsInTurn(t *testing.T) {
	faults := 0
	for _, c := range []struct{ op, request, ledger string }{
		{"register", `{"servers": {"name": "new", "kind": "ssh"}}`, ""},
		{"register", `{"servers": {"name": "new", "kind": "ssh"}}`, booked},
		{"disable", `{"server": "box"}`, booked},
		{"enable", `{"server": "box", "gpu_ids": ["3"]}`, booked},
		{"snapshot", `{"server": "box", "capture": "1, 0, 16000, 0"}`, booked},
		{"allocate", `{"pkg": "p", "exp": "e"}`, booked},
		{"allocate", `{"pkg": "p", "exp": "e"}`, booked + `{"op": "rel`},
		{"allocate", `{"pkg": "p", "exp": "e"}`, strings.TrimSpace(booked)},
		{"allocate", `{"pkg": "p", "exp": "e"}`, booked + strings.Repeat(strings.Repeat(" ", 999)+"\n", 200)},
		{"wait", `{"pkg": "p", "exp": "e", "gpu_count": 3, "ticket": "t"}`, booked},
		{"link", `{"alloc": "a-1", "job_id": "7"}`, booked},
		{"release", `{"alloc": "a-1", "outcome": "ENDED"}`, booked},
		{
			"reconcile",
			`{"apply": true, "evidence": {"files": [{"path": "p/runs/r/status.json", ` +
				`"content": {"status": "FAILED"}}]}}`,
			booked,
		},
		{"repair", `{"apply": true}`, "junk\n" + booked},
	} {
		prepare := func() string {
			root := filepath.Join(t.TempDir(), "outputs")
			if c.ledger != "" {
				testkit.Write(t, filepath.Join(root, "_resources", "servers.json"), registry)
				testkit.Write(t, filepath.Join(root, "_resources", "allocations.jsonl"), c.ledger)
			}
			return root
		}
		done := prepare()
		_, err := call(t, done, disk.Real{}, c.op, c.request)
		require.NoError(t, err)
		before, after := seen(t, prepare()), seen(t, done)
		require.NotEqual(t, before, after, c.op)
		for _, dead := range []bool{false, true} {
			for n := 1; ; n++ {
				root, d := prepare(), &failing{n, dead}
				_, err := call(t, root, d, c.op, c.request)
				if d.n > 0 {
					break
				}
				faults++
				switch got := seen(t, root); {
				case err == nil:
					require.Equal(t, after, got, "%s, call %d: acknowledged", c.op, n)
				case store.IsUnsure(err):
					require.Contains(t, []string{before, after}, got, "%s, call %d: whole or absent", c.op, n)
				default:
					require.Equal(t, before, got, "%s, call %d: said that nothing was written", c.op, n)
				}
				_, err = call(t, root, disk.Real{}, "repair", `{"apply": true}`)
				if c.ledger != "" && c.op != "disable" && c.op != "wait" {
					_, err = call(t, root, disk.Real{}, "allocate", `{"pkg": "p", "exp": "next"}`)
				}
				require.NoError(t, err)
				requireSound(t, root)
			}
		}
	}
	t.Logf("%d faults", faults)
	require.Greater(t, faults, 80)
}

func requireSound(t *testing.T, root string) placement.Status {
	a, err := service.Do(t.Context(), &service.Service{Engine: core.Native{}, Store: files.Open(root)},
		service.Caller{}, core.Status, placement.StatusRequest{})
	require.NoError(t, err)
	require.Empty(t, a.Result.Conflicts)
	return a.Result
}

func TestTheLedgerCutAtEveryByteOfItsLastEntry(t *testing.T) {
	last := `{"alloc_id": "a-2", "gpu_count": 1, "gpu_ids": ["1"], "op": "allocate", "pkg": "é", ` +
		`"process": {"host": "}"}, "server": "box", "t": 1790000000.25}` + "\n"
	for cut := range len(last) + 1 {
		root := t.TempDir()
		testkit.Write(t, filepath.Join(root, "_resources", "servers.json"), registry)
		testkit.Write(t, filepath.Join(root, "_resources", "allocations.jsonl"), booked+last[:cut])
		whole := cut >= len(last)-1
		open := map[bool]int{false: 1, true: 2}[whole]
		require.Len(t, requireSound(t, root).Open, open, cut)
		_, err := call(t, root, disk.Real{}, "allocate", `{"pkg": "p", "exp": "e"}`)
		require.NoError(t, err)
		require.Len(t, requireSound(t, root).Open, open+1, cut)
		if aside, _ := filepath.Glob(filepath.Join(root, "_resources", "*.torn-*")); cut > 0 && !whole {
			require.Len(t, aside, 1)
			require.Equal(t, last[:cut], string(testkit.Read(t, aside[0])))
		}
	}
	t.Logf("%d cuts", len(last)+1)
}

func TestInventoryFilesAreWrittenAllOrNone(t *testing.T) {
	for n := 1; ; n++ {
		root, d := t.TempDir(), &failing{n: n}
		testkit.Write(t, filepath.Join(root, "resources", "a.json"), "old")
		err := datadir.Write(d, root, []inventory.File{
			{Path: "resources/a.json", Content: []byte("new")}, {Path: "resources/b.json", Content: []byte("new")},
		})
		if d.n > 0 {
			require.NoError(t, err)
			require.Equal(t, map[string]string{"/resources/a.json": "new", "/resources/b.json": "new"},
				testkit.Tree(t, root))
			t.Logf("%d faults", n-1)
			return
		}
		require.True(t, errors.Is(err, syscall.EIO) || errors.Is(err, syscall.ENOSPC), err)
		require.Equal(t, map[string]string{"/resources/a.json": "old"}, testkit.Tree(t, root), n)
	}
}

func TestATokensFileIsWholeAfterAnyFault(t *testing.T) {
	for n := 1; ; n++ {
		file, d := &tokens.File{Path: filepath.Join(t.TempDir(), "tokens.json")}, &failing{n: n}
		first, err := file.Create(tokens.Request{User: "first", Role: "user"})
		require.NoError(t, err)
		file.Disk = d
		_, failed := file.Create(tokens.Request{User: "second", Role: "user"})
		_, good, err := file.Find(first.Token)
		require.True(t, good, err)
		grants, err := file.List()
		require.NoError(t, err)
		require.Equal(t, failed == nil || store.IsUnsure(failed), len(grants) == 2)
		require.NoFileExists(t, file.Path+".lock")
		if d.n > 0 {
			t.Logf("%d faults", n-1)
			return
		}
		require.Error(t, failed)
	}
}

func TestACopyIsWholeOrSaysThatItIsNot(t *testing.T) {
	source := t.TempDir()
	for name, content := range map[string]string{
		"servers.json": registry, "allocations.jsonl": booked, "snapshots/box.json": `{"t": 1}`,
	} {
		testkit.Write(t, filepath.Join(source, "_resources", name), content)
	}
	for n := 1; ; n++ {
		target, d := files.Open(t.TempDir()), &failing{n: n}
		target.Disk = d
		_, err := store.Copy(t.Context(), files.Open(source), target)
		switch {
		case d.n > 0:
			require.NoError(t, err)
			require.Equal(t, testkit.Tree(t, source), testkit.Tree(t, target.Place()))
			t.Logf("%d faults", n-1)
			return
		case store.IsUnsure(err):
			require.ErrorContains(t, err, "may be incomplete")
		default:
			require.Error(t, err)
			require.Empty(t, requireSound(t, target.Place()).Servers)
		}
	}
}
