//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/machine"
)

// To detach, the program starts itself again in a session of its own, with a log for its output. That copy checks the
// request, and tells the first over a pipe once the job is accepted. If it ends before then, the job was refused.

// detachedVariable gives the copy its id. The pipe is its first file after stderr.
const detachedVariable, pipeDescriptor = "BERTH_DETACHED", 3

// accepted is what --detach prints.
type accepted struct {
	JobID string `json:"job_id"`
	Log   string `json:"log"`
}

// detach returns the status of a copy that has refused the job, or else 0.
func detach(signals *signalRelay) (status int, err error) {
	id := newJobID()
	log, err := createLog(id)
	if err != nil {
		return 0, fmt.Errorf("cannot make the job's log: %w; name another folder in XDG_STATE_HOME", err)
	}
	defer log.Close() //nolint:errcheck // it is the copy that writes
	wrapper, answers, err := startCopy(id, log)
	if err != nil {
		return 0, errors.Join(err, os.Remove(log.Name()))
	}
	defer context.AfterFunc(signals.running, func() { _ = wrapper.Process.Signal(syscall.SIGTERM) })()

	var job answer
	if json.NewDecoder(answers).Decode(&job) == nil {
		_, _ = io.Copy(os.Stderr, io.NewSectionReader(log, 0, job.Said))
		return 0, job.print()
	}
	_ = wrapper.Wait() // its status is passed on
	_, _ = io.Copy(os.Stderr, io.NewSectionReader(log, 0, math.MaxInt64))
	_ = os.Remove(log.Name())
	return max(exitNotStarted, wrapper.ProcessState.ExitCode()), nil
}

// An answer is the copy's word that the job is accepted.
type answer struct {
	accepted
	// Said is how many bytes of the log are its messages so far.
	Said int64
}

func createLog(id string) (*os.File, error) {
	path, err := machine.LogPath(id)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o600)
}

func startCopy(id string, log *os.File) (wrapper *exec.Cmd, answers *os.File, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	answers, pipe, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer pipe.Close() //nolint:errcheck // the copy has its own

	closeInheritedOnExec()
	wrapper = exec.Command(self, os.Args[1:]...)
	wrapper.Env = append(os.Environ(), detachedVariable+"="+id)
	wrapper.Stdout, wrapper.Stderr, wrapper.ExtraFiles = log, log, []*os.File{pipe}
	wrapper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return wrapper, answers, wrapper.Start()
}

func (a accepted) print() error {
	if !view.IsTerminal(os.Stdout) {
		return core.IndentTo(os.Stdout, a)
	}
	_, err := fmt.Println(a.JobID)
	say("see it with `berth logs %s --follow`, and end it with `berth stop %[1]s`", a.JobID)
	return err
}

// A starter is the berth-run that has detached this one, and waits to hear of the job.
type starter struct {
	wrapperID, log string
	pipe           *os.File
}

// findStarter is nil unless this is the copy.
func findStarter() *starter {
	id := os.Getenv(detachedVariable)
	if id == "" {
		return nil
	}
	_ = os.Unsetenv(detachedVariable)
	syscall.CloseOnExec(pipeDescriptor)
	log, _ := machine.LogPath(id) // the starter has made it
	return &starter{id, log, os.NewFile(pipeDescriptor, "starter")}
}

func (b *booker) isDetached() bool { return b.starter != nil }

// accept lets the starter return, if there is one that is still waiting.
func (b *booker) accept() {
	if !b.isDetached() || b.starter.pipe == nil {
		return
	}
	word := answer{accepted: accepted{b.job.ID, b.starter.log}}
	if info, err := os.Stderr.Stat(); err == nil {
		word.Said = info.Size()
	}
	_ = json.NewEncoder(b.starter.pipe).Encode(word) // the job goes on though the starter has gone
	_ = b.starter.pipe.Close()
	b.starter.pipe = nil
}
