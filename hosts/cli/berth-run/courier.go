//go:build unix

package main

import (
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
	Places  connect.Settings
	AllocID string
	Note    machine.Note
	// IsNoted is false if the note could not be saved.
	IsNoted bool
}

// dispatch returns the courier's pid, or 0.
func (d *desk) dispatch(allocID string, note machine.Note) (pid int) {
	closeInheritedOnExec()
	self, _ := os.Executable()
	cmd := exec.Command(self, courierFlag)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		// Marked as part of the work, it keeps other users from releasing that with a vaguer outcome.
		err = machine.Marked(allocID, cmd.Start)
	}
	if err == nil {
		note.Courier = cmd.Process.Pid
		go cmd.Wait() //nolint:errcheck // only so that a long sweep gathers no zombies
	}
	unsaved := note.Save(allocID)
	if err == nil {
		err = errors.Join(json.NewEncoder(stdin).Encode(errand{d.places, allocID, note, unsaved == nil}), stdin.Close())
	}
	if err != nil {
		say("warning: %s; run `berth reconcile --apply` once the work has ended", err)
	}
	return note.Courier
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
	for pid := survivorOf(e.AllocID); pid != 0 && e.Note.EndedAt == 0; {
		time.Sleep(glanceEvery)
		if !e.isOwn() {
			return false
		}
		isDue := time.Since(asked) > askEvery
		if isDue || machine.Sight(pid).Gone {
			pid = survivorOf(e.AllocID)
		}
		if isDue {
			asked = time.Now()
			if e.wasReleased(d) {
				machine.DropNote(e.AllocID)
				return false
			}
		}
	}
	if e.Note.EndedAt == 0 {
		e.Note.EndedAt = ledger.Seconds(time.Now())
		_ = e.Note.Save(e.AllocID)
	}
	return true
}

func (e *errand) wasReleased(d *desk) bool {
	ctx, cancel := context.WithTimeout(context.Background(), storeGrace)
	defer cancel()
	_, err := service.Do(ctx, d.service, d.caller, core.Find, placement.FindRequest{ID: e.AllocID})
	return err != nil && isFinal(d.unlessMissing(ctx, err))
}

func (e *errand) deliver(d *desk) {
	req := placement.ReleaseRequest{Alloc: e.AllocID, Outcome: e.Note.Outcome, EndedAt: e.Note.EndedAt}
	for began := time.Now(); time.Since(began) < mostAway && e.isOwn(); {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		err := d.release(ctx, req)
		cancel()
		if isFinal(err) {
			machine.DropNote(e.AllocID)
			return
		}
		time.Sleep(min(glanceEvery+time.Since(began)/10, 10*time.Second))
	}
}
