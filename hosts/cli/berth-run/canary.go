//go:build unix

package main

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/berth/berth/hosts/internal/machine"
)

// A canary tells a signal that was sent to the wrapper's whole process group from one that was sent to the wrapper
// alone. The command is in that group, so it has had the first kind already, and no system call tells the two apart.
//
// It is a cat in the same group, which any such signal kills. While it lives, it echoes what it is sent.
type canary struct {
	cmd  *exec.Cmd
	feed io.WriteCloser
	echo *os.File
}

// canaryScript leaves no core, and does not stop with the group.
const canaryScript = `ulimit -c 0; trap '' TSTP TTIN TTOU; PATH=/usr/bin:/bin:$PATH; exec cat`

const (
	// spread is how long a signal may take to reach the whole group. timeout(1) signals its child first.
	spread = 20 * time.Millisecond
	// echoWithin is for a canary that has been stopped.
	echoWithin = 2 * time.Second
)

// newCanary starts one. It is nil where there is no shell, as in some containers.
func newCanary() *canary {
	c := &canary{cmd: exec.Command(shell, "-c", canaryScript)}
	feed, err := c.cmd.StdinPipe()
	if err != nil {
		return nil
	}
	echo, output, err := os.Pipe()
	if err != nil {
		return nil
	}
	defer output.Close() //nolint:errcheck // the canary has its own copy
	c.feed, c.echo, c.cmd.Stdout = feed, echo, output
	if _, err := machine.StartCommand("", c.cmd); err != nil {
		return nil
	}
	return c
}

// wasKilled is for when the wrapper has just had a signal. A canary that it is true of is of no more use.
func (c *canary) wasKilled() bool {
	if c == nil || c.cmd.ProcessState != nil {
		return false
	}
	time.Sleep(spread)
	_ = c.echo.SetReadDeadline(time.Now().Add(echoWithin))
	_, _ = c.feed.Write([]byte{'\n'})
	if _, err := c.echo.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		return false
	}
	_, _ = c.cmd.Wait(), c.echo.Close()
	return c.cmd.ProcessState != nil && !c.cmd.ProcessState.Exited()
}
