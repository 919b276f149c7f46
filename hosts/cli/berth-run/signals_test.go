//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
)

// listener adds a line to the file "heard" for each signal, until the file "up" is removed.
const listener = `import os, signal, sys, time
for s in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
    signal.signal(s, lambda s, _: open("heard", "a").write(f"{sys.argv[1]} {s}\n"))
if sys.argv[1] == "apart":
    os.setsid()
open(sys.argv[1], "w")
while os.path.exists("up"):
    time.sleep(0.001)`

// listeners is a script with one child in its own process group, and one in a session apart.
const listeners = `trap : TERM INT HUP
python3 listener.py beside &
python3 listener.py apart &
while [ -e up ]; do wait; done`

func (b box) startListeners(args ...string) *exec.Cmd {
	testkit.Need(b.t, "python3")
	for name, content := range map[string]string{"listener.py": listener, "job.sh": listeners, "up": "", "heard": ""} {
		testkit.Write(b.t, b.path(name), content)
	}
	cmd := b.run.Command(args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	testkit.Start(b.t, cmd)
	b.t.Cleanup(func() { _ = os.Remove(b.path("up")) })
	b.await("beside")
	b.await("apart")
	return cmd
}

func (b box) heard() []string {
	return slices.Sorted(strings.Lines(string(testkit.Read(b.t, b.path("heard")))))
}

func TestEachSignalReachesAllOfTheWorkOnce(t *testing.T) {
	wrapper := testkit.Berth(t) + "-run"
	for name, args := range map[string][]string{
		"a command": {"sh", "job.sh"},
		"a sweep":   {"--each", "sweep"},
		"nested":    {wrapper, "sh", "job.sh"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBox(t, 1)
			testkit.Write(t, b.path("sweep"), "exec sh job.sh")
			cmd := b.startListeners(args...)
			var want []string
			pid := cmd.Process.Pid
			for _, sent := range []struct {
				to     int
				signal syscall.Signal
			}{
				{pid, syscall.SIGUSR1}, {-pid, syscall.SIGTERM}, {pid, syscall.SIGTERM}, {-pid, syscall.SIGHUP},
			} {
				require.NoError(t, syscall.Kill(sent.to, sent.signal))
				want = append(want, fmt.Sprintf("apart %d\n", sent.signal), fmt.Sprintf("beside %d\n", sent.signal))
				testkit.Until(t, "both to hear it", func() bool { return len(b.heard()) >= len(want) })
			}
			b.endLingering()
			_ = cmd.Wait()
			assert.ElementsMatch(t, want, b.heard())
		})
	}
}

func TestTheKeysReachWorkInAnotherGroup(t *testing.T) {
	testkit.Need(t, "setsid")
	b := newBox(t, 1)
	testkit.Write(t, b.path("job.sh"), `setsid -w sh -c 'echo $$ >next; mv next pid; exec sleep 600'; exit 1`)
	term := b.Terminal()
	term.Type("berth-run sh job.sh\n")
	b.await("pid")
	term.Type(ctrlZ)
	term.Shows("Stopped")
	testkit.Until(t, "it to stop", func() bool { return b.jobState() == "T" })
	term.Type("fg\n")
	testkit.Until(t, "it to go on", func() bool { return b.jobState() == "S" })
	term.Type(ctrlC)
	b.awaitRelease()
	assert.Equal(t, []string{ledger.RunHalted}, b.outcomes())
}

func TestAPagerBesideTheWrapperKeepsTheTerminal(t *testing.T) {
	term := newBox(t, 1).Terminal()
	term.Type(`berth-run sh -c '` + lingers + `' | sh -c 'until [ -e up ]; do sleep 0.02; done; echo as$0; ` +
		`read answer </dev/tty; rm up; echo got $answer' ked` + "\n")
	term.Shows("asked\n")
	term.Type("yes\n")
	term.Shows("got yes")
	term.Type("echo all $((1+1)) ended\n")
	term.Shows("all 2 ended")
}
