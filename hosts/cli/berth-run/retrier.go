//go:build unix

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/connect"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/service"
)

// A retrier is this program again, detached from the terminal. It waits for the last of an allocation's work,
// and then for the store. Its note tells `berth reconcile` the outcome, should the retrier itself die.
const retrierFlag = "--courier"

// A pendingRelease is what a retrier is to do, and comes on its stdin.
// Any user can read a process's arguments, and a store's URL may hold a password.
type pendingRelease struct {
	Places connect.Settings
	machine.Work
	// Starters are the wrapper and its ancestors.
	Starters []int
	Note     machine.Note
	// Again is as in a request to release.
	Again bool
	// IsNoted is false if the note could not be saved.
	IsNoted bool
}

// startRetrier returns the retrier's pid, or 0.
func (b *booker) startRetrier(e pendingRelease) (pid int) {
	closeInheritedOnExec()
	self, _ := os.Executable()
	cmd := exec.Command(self, retrierFlag)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		// Marked as part of the work, it keeps other users from releasing that with a vaguer outcome.
		_, err = machine.StartCommand(e.AllocID, cmd)
	}
	if err == nil {
		e.Note.Retrier = cmd.Process.Pid
		go cmd.Wait() //nolint:errcheck // only so that a long sweep gathers no zombies
	}
	e.Places, e.Starters, e.IsNoted = b.places, machine.Ancestors(), e.Note.Save(e.AllocID) == nil
	if err == nil {
		err = errors.Join(json.NewEncoder(stdin).Encode(e), stdin.Close())
	}
	if err != nil {
		say("warning: %s; run `berth reconcile --apply` once the work has ended", err)
	}
	return e.Note.Retrier
}

// closeInheritedOnExec keeps a retrier from holding open the pipes and locks of the wrapper's caller.
func closeInheritedOnExec() {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}

const (
	glanceEvery = 200 * time.Millisecond
	// askEvery is how often a retrier that waits for workers asks whether the allocation is still open.
	askEvery = time.Minute
	// mostAway is how long it tries a store that is away. Its note lasts longer.
	mostAway = 7 * 24 * time.Hour
)

func runReleaseRetrier() {
	var e pendingRelease
	if json.NewDecoder(os.Stdin).Decode(&e) != nil {
		return
	}
	b := &booker{}
	var err error
	b.service, b.caller, err = connect.Service(e.Places, time.Minute)
	if err == nil && e.awaitWorkers(b) {
		e.deliver(b)
	}
}

// isOwn reports whether the release is still this process's to make. It is not once the note has been dropped,
// or a later run on the same allocation has replaced it.
func (e *pendingRelease) isOwn() bool {
	return !e.IsNoted || machine.ReadNote(e.AllocID).Retrier == os.Getpid()
}

// awaitWorkers reports whether there is still anything to deliver.
func (e *pendingRelease) awaitWorkers(b *booker) bool {
	asked := time.Now()
	for pid := survivorAmong(e.Work); pid != 0 && e.Note.EndedAt == 0; {
		time.Sleep(glanceEvery)
		if !e.isOwn() {
			return false
		}
		isDue := time.Since(asked) > askEvery
		if isDue || machine.Sight(pid).Gone {
			pid = survivorAmong(e.Work)
		}
		if isDue {
			asked = time.Now()
			if e.wasReleased(b) {
				machine.DropNote(e.AllocID)
				return false
			}
		}
	}
	e.noteEnd(cmp.Or(e.Note.EndedAt, ledger.Seconds(time.Now())))
	return true
}

func (e *pendingRelease) wasReleased(b *booker) bool {
	ctx, cancel := context.WithTimeout(context.Background(), storeGrace)
	defer cancel()
	_, err := service.Do(ctx, b.service, b.caller, core.Find, placement.FindRequest{ID: e.AllocID})
	return isReleased(b.unlessMissing(ctx, e.AllocID, err))
}

// deliver stands aside for a store that turns it down, as when its token is revoked. The allocation is then free for
// the machine's own reconcile, and the note stays for its user's.
func (e *pendingRelease) deliver(b *booker) {
	began := time.Now()
	for answered := began; time.Since(answered) < mostAway && e.isOwn(); {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		req := placement.ReleaseRequest{
			Alloc: e.AllocID, Outcome: e.Note.Outcome, EndedAt: e.Note.EndedAt, Again: e.Again,
		}
		err := b.release(ctx, req, e.Starters...)
		cancel()
		switch {
		case err == nil || isReleased(err):
			machine.DropNote(e.AllocID)
			return
		case isStillRunning(err):
			answered = time.Now()
			e.noteEnd(0)
		case isFinal(err):
			return
		}
		time.Sleep(min(glanceEvery+time.Since(began)/10, 10*time.Second))
	}
}

// noteEnd takes 0 for work that turns out not to have ended.
func (e *pendingRelease) noteEnd(t float64) {
	if t != e.Note.EndedAt {
		e.Note.EndedAt = t
		_ = e.Note.Save(e.AllocID)
	}
}
