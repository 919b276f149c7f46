//go:build linux

package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
)

const ctrlC, ctrlD, ctrlZ = "\x03", "\x04", "\x1a"

func TestAPythonPromptTakesCtrlCAndCtrlZ(t *testing.T) {
	testkit.Need(t, "python3")
	b := newBox(t, 1)
	term := b.Terminal()
	term.Type("berth-run -- python3 -q\n")
	term.Shows(">>> ")
	term.Type("import os, time; print('on', os.environ['CUDA_VISIBLE_DEVICES']); time.sleep(600)\n")
	term.Shows("on 0\n")
	term.Type(ctrlC)
	term.Shows("KeyboardInterrupt")
	term.Shows(">>> ")

	for _, stop := range []string{ctrlZ, ctrlZ, "os.kill(os.getpid(), 19)\n"} {
		term.Type(stop)
		term.Shows("Stopped")
		term.Shows("ready> ")
		assert.Len(t, b.status().Open, 1)
		assert.Empty(t, b.status().Leaks)
		term.Type("fg\n")
		term.Shows("python3 -q\n")
		term.Type("6 * 7\n")
		term.Shows("42\n")
		term.Shows(">>> ")
	}
	term.Type(ctrlD)
	term.Shows("ready> ")
	assert.Equal(t, "0\n", term.Run("echo $?"))
	assert.Equal(t, []string{ledger.Completed}, b.outcomes())
}

func TestCtrlCComesOnceAndEndsAShellsLoop(t *testing.T) {
	testkit.Need(t, "python3")
	b := newBox(t, 1)
	testkit.Write(t, b.path("count.py"), `import signal, sys, time
heard = []
signal.signal(signal.SIGINT, lambda *_: heard.append(1))
print("begun")
while not heard: time.sleep(0.01)
time.sleep(0.3)
sys.exit(len(heard))`)
	term := b.Terminal()
	term.Type("berth-run python3 count.py; echo heard $?\n")
	term.Shows("begun")
	term.Type(ctrlC)
	term.Shows("heard 1\n")

	term.Type(`bash -c 'for i in 1 2; do berth-run sh -c "echo round\$0; exec sleep 600" $i; done'` + "\n")
	term.Shows("round1")
	term.Type(ctrlC)
	assert.NotContains(t, term.Shows("ready> "), "round2")
	assert.Equal(t, "130\n", term.Run("echo $?"))
	assert.Equal(t, []string{ledger.RunHalted, ledger.RunHalted}, b.outcomes())
}

func TestAWaitAndASweepTakeCtrlZAndCtrlC(t *testing.T) {
	b := newBox(t, 1)
	testkit.Write(t, b.path("sweep"), "echo $$ >next; mv next pid; exec sleep 600\ntouch ran")
	term := b.Terminal()
	term.Type("berth-run --each sweep\n")
	b.await("pid")
	term.Type(ctrlZ)
	term.Shows("Stopped")
	term.Shows("ready> ")
	testkit.Until(t, "the line to stop", func() bool { return b.jobState() == "T" })

	term.Type("berth-run touch ran\n")
	term.Shows("waiting")
	term.Type(ctrlC)
	term.Shows("nothing is held")
	term.Shows("ready> ")

	term.Type("fg\n")
	testkit.Until(t, "the line to go on", func() bool { return b.jobState() == "S" })
	term.Type(ctrlC)
	term.Shows("0 completed, 1 halted (line 1), 1 not started")
	term.Shows("ready> ")
	assert.False(t, b.has("ran"))
	assert.Equal(t, []string{ledger.RunHalted}, b.outcomes())
}
