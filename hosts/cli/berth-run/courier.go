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

// A courier is this program again, detached from the terminal. It waits for the last of an allocation's work,
// and then for the store. Its note tells `berth reconcile` the outcome, should the courier itself die.
const courierFlag = "--courier"

// An errand is a courier's stdin. Any user can read a process's arguments, and a store's URL may hold a password.
type errand struct {
	Places connect.Settings
	machine.Work
	// Starters are the wrapper and its ancestors.
	Starters []int
	Note     machine.Note
	// IsNoted is false if the note could not be saved.
	IsNoted bool
}

// dispatch returns the courier's pid, or 0.
func (d *desk) dispatch(e errand) (pid int) {
	closeInheritedOnExec()
	self, _ := os.Executable()
	cmd := exec.Command(self, courierFlag)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		// Marked as part of the work, it keeps other users from releasing that with a vaguer outcome.
		_, err = machine.StartCommand(e.AllocID, cmd)
	}
	if err == nil {
		e.Note.Courier = cmd.Process.Pid
		go cmd.Wait() //nolint:errcheck // only so that a long sweep gathers no zombies
	}
	e.Places, e.Starters, e.IsNoted = d.places, machine.Ancestors(), e.Note.Save(e.AllocID) == nil
	if err == nil {
		err = errors.Join(json.NewEncoder(stdin).Encode(e), stdin.Close())
	}
	if err != nil {
		say("warning: %s; run `berth reconcile --apply` once the work has ended", err)
	}
	return e.Note.Courier
}

// closeInheritedOnExec keeps a courier from holding open the pipes and locks of the wrapper's caller.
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
	// askEvery is how often a courier that waits for workers asks whether the allocation is still open.
	askEvery = time.Minute
	// mostAway is how long it tries a store that is away. Its note lasts longer.
	mostAway = 7 * 24 * time.Hour
)

func runCourier() {
	var e errand
	if json.NewDecoder(os.Stdin).Decode(&e) != nil {
		return
	}
	d := &desk{}
	var err error
	d.service, d.caller, err = connect.Service(e.Places, time.Minute)
	if err == nil && e.awaitWorkers(d) {
		e.deliver(d)
	}
}

// isOwn is false once the note has been dropped, or a later run on the same allocation has replaced it.
func (e *errand) isOwn() bool {
	return !e.IsNoted || machine.ReadNote(e.AllocID).Courier == os.Getpid()
}

// awaitWorkers reports whether there is still anything to deliver.
func (e *errand) awaitWorkers(d *desk) bool {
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
			if e.wasReleased(d) {
				machine.DropNote(e.AllocID)
				return false
			}
		}
	}
	e.noteEnd(cmp.Or(e.Note.EndedAt, ledger.Seconds(time.Now())))
	return true
}

func (e *errand) wasReleased(d *desk) bool {
	ctx, cancel := context.WithTimeout(context.Background(), storeGrace)
	defer cancel()
	_, err := service.Do(ctx, d.service, d.caller, core.Find, placement.FindRequest{ID: e.AllocID})
	return isReleased(d.unlessMissing(ctx, err))
}

// deliver stands aside for a store that turns it down, as when its token is revoked. The allocation is then free for
// the machine's own reconcile, and the note stays for its user's.
func (e *errand) deliver(d *desk) {
	began := time.Now()
	for answered := began; time.Since(answered) < mostAway && e.isOwn(); {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		req := placement.ReleaseRequest{Alloc: e.AllocID, Outcome: e.Note.Outcome, EndedAt: e.Note.EndedAt}
		err := d.release(ctx, req, e.Starters...)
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
func (e *errand) noteEnd(t float64) {
	if t != e.Note.EndedAt {
		e.Note.EndedAt = t
		_ = e.Note.Save(e.AllocID)
	}
}
