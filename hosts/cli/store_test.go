package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/internal/testkit"
)

func TestDamageStopsWritesUntilRepaired(t *testing.T) {
	lab := labWith(t, 2)
	testkit.JSON[any](lab, allocate()...)
	sound := string(testkit.Read(t, lab.Resource("allocations.jsonl")))
	testkit.Write(t, lab.Resource("allocations.jsonl"), "<<<<<<< HEAD\n"+sound)
	got := lab.Run(allocate()...)
	assert.Equal(t, 3, got.Exit)
	assert.Contains(t, got.Stderr, "line 1")
	assert.Equal(t, 1, lab.Run("verify").Exit)
	got = lab.Run("repair")
	assert.Equal(t, 1, got.Exit)
	assert.Contains(t, got.Stdout, "<<<<<<< HEAD")
	assert.Len(t, testkit.Tree(t, lab.Dir), 2)

	require.Zero(t, lab.Run("repair", "--yes").Exit)
	assert.Equal(t, sound, string(testkit.Read(t, lab.Resource("allocations.jsonl"))))
	originals, _ := filepath.Glob(lab.Resource("allocations.jsonl.original-*"))
	require.Len(t, originals, 1)
	assert.Equal(t, "<<<<<<< HEAD\n"+sound, string(testkit.Read(t, originals[0])))
	assert.Equal(t, []string{"1"}, testkit.JSON[ledger.Entry](lab, allocate()...).GPUIDs)
}

func TestTheCheckpointNeverOutlivesAChangeOfTheLedger(t *testing.T) {
	lab := labWith(t, 4)
	path := lab.Resource("allocations.jsonl")
	held := func() (ids []string) {
		for _, entry := range testkit.JSON[placement.Status](lab, "status").Open {
			ids = append(ids, entry.GPUIDs...)
		}
		return ids
	}
	first := `{"op": "allocate", "alloc_id": "a-1", "server": "box", "gpu_ids": ["0"], "t": 1}` + "\n"
	filler := `{"op": "link", "alloc_id": "a-0", "text": "` + strings.Repeat("x", 200) + `"}` + "\n"
	backup := first + strings.Repeat(filler, 2000)
	testkit.Write(t, path, backup)
	require.Equal(t, []string{"0"}, held())
	checkpoint := testkit.Read(t, lab.Resource(".checkpoint"))
	testkit.JSON[any](lab, allocate()...)
	require.Equal(t, []string{"0", "1"}, held())
	require.Equal(t, checkpoint, testkit.Read(t, lab.Resource(".checkpoint")),
		"berth's own append keeps the checkpoint good")

	info, err := os.Stat(path)
	require.NoError(t, err)
	testkit.Write(t, path, strings.Replace(string(testkit.Read(t, path)), `["0"]`, `["3"]`, 1))
	require.NoError(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
	assert.Equal(t, []string{"3", "1"}, held(), "edited in place, with its size and mtime kept")

	testkit.Write(t, path, backup)
	assert.Equal(t, []string{"0"}, held(), "restored")
	testkit.Write(t, lab.Resource(".checkpoint"),
		strings.Replace(string(testkit.Read(t, lab.Resource(".checkpoint"))), `[\"0\"]`, `[\"2\"]`, 1))
	assert.Equal(t, []string{"0"}, held(), "with the checkpoint itself changed")
}

func TestAHeldLockTimesOutAndStopsNoReader(t *testing.T) {
	lab := labWith(t, 1).With("BERTH_LOCK_TIMEOUT=0.2s")
	f, err := os.Open(lab.Resource("allocations.jsonl"))
	require.NoError(t, err)
	require.NoError(t, syscall.Flock(int(f.Fd()), syscall.LOCK_EX))
	got := lab.Run(allocate()...)
	assert.Equal(t, 3, got.Exit)
	assert.Contains(t, got.Stderr, "nothing was written")
	assert.Zero(t, lab.Run("status").Exit)

	var stdout strings.Builder
	blocked := lab.With("BERTH_LOCK_TIMEOUT=600s").Command(allocate("--format", "env")...)
	blocked.Stdout = &stdout
	testkit.Start(t, blocked)
	testkit.Until(t, "it to open the store", func() bool {
		caught, err := strconv.ParseUint(testkit.ProcessFact(t, blocked.Process.Pid, "SigCgt"), 16, 64)
		return err == nil && caught&(1<<(syscall.SIGTSTP-1)) != 0
	})
	require.NoError(t, blocked.Process.Signal(syscall.SIGTERM))
	require.Error(t, blocked.Wait())
	assert.True(t, strings.HasSuffix(stdout.String(), "\nfalse\n"), "a signal stops a launch script too")

	require.NoError(t, f.Close())
	assert.Zero(t, lab.Run(allocate()...).Exit)
}

func TestAGroupSharesAStoreWhateverItsUmask(t *testing.T) {
	if os.Getuid() != 0 {
		testkit.Missing(t, "root, to act as several users")
	}
	const group = 61000
	dir := testkit.OpenDir(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "berth"), testkit.Read(t, testkit.Berth(t)), 0o755))
	require.NoError(t, os.Chown(dir, 0, group))
	require.NoError(t, os.Chmod(dir, 0o775))
	as := func(uid uint32, groups []uint32, script string) testkit.Result {
		cmd := exec.Command("sh", "-ec", "umask 077; "+script)
		cmd.Dir, cmd.Env = dir, testkit.Env("USER=")
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid, Groups: groups}}
		return testkit.Run(cmd)
	}
	for _, uid := range []uint32{61001, 61002, 61001} {
		got := as(uid, []uint32{group},
			`echo '{"name": "box", "kind": "local", "gpus": [{"type": "t4", "count": 4}]}' | ./berth register
			echo '0, 0, 16000, 0' | ./berth snapshot --server box --from -;
			./berth allocate --pkg p --exp e; ./berth verify`)
		require.Zero(t, got.Exit, got.Stderr)
	}
	assert.Contains(t, as(61003, nil, "./berth status").Stdout, `"user": "uid-61002"`, "an outsider can read")
	assert.Equal(t, 3, as(61003, nil, "./berth allocate --pkg p --exp e").Exit)
}

func TestInputPastALimitIsRefusedUnderACap(t *testing.T) {
	lab := labWith(t, 1)
	for _, script := range []string{
		`truncate -s 2G big; berth snapshot --server box --from big`, `yes | berth register`,
		`berth inventory import - </dev/zero`,
		`head -c 1000000 /dev/zero | tr '\0' '[' | berth register`,
		`echo '{"name": "a", "kind": "ssh", "gpus": [{"type": "t", "count": 2000000000}]}' | berth register`,
		`echo '{"name": "a", "kind": "ssh", "gpus": [{"type": "t", "count": 1, "mem_gb": NaN}]}' | berth register`,
		`echo '0, NaN, 100, 0' | berth snapshot --server box --from -`,
		`echo 'n[1-999999999]|idle|gpu:1' | berth snapshot --server box --from -`,
	} {
		// The cap is on data, in KiB: Go reserves far more address space than it uses.
		got := lab.Shell("sh", "ulimit -d 400000; ulimit -t 20; "+script)
		assert.Equal(t, 1, got.Exit, "%s: %.300s", script, got.Stderr)
		assert.Regexp(t, `^REJECTED: .{20,400}\n$`, got.Stderr, script)
	}
}
