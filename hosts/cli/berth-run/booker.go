//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/internal/connect"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/service"
)

// A booker is the wrapper's way to the store.
type booker struct {
	places  connect.Settings
	service *service.Service
	caller  service.Caller

	// request is what the flags ask for, linked to this process.
	request placement.AllocateRequest
	// patience is how long to wait for GPUs. Without one, that is for ever.
	patience *time.Duration
	waits    bool
	// loan is set inside another berth-run whose GPUs will do.
	loan    *borrowedGPUs
	watcher *watcher
	// warned has the warnings that were printed, which a sweep would otherwise repeat for each line.
	warned sync.Map
}

// A booking is the GPUs of one job.
type booking struct {
	entry ledger.Entry
	// giveBack is set if they are borrowed from the berth-run that this one runs in.
	giveBack func()
}

func (held booking) isBorrowed() bool { return held.giveBack != nil }

func newBooker(in *option.Reader) (*booker, error) {
	b := &booker{places: in.Places(), request: in.Booking(), waits: !in.Bool("no-wait")}
	if in.IsSet("wait-timeout") {
		b.patience = new(in.Duration("wait-timeout"))
	}
	b.request.Preemptible = in.Bool("preemptible")
	b.watcher = &watcher{booker: b, grace: time.Minute}
	if in.IsSet("grace") {
		b.watcher.grace = in.Duration("grace")
	}
	if b.watcher.grace > placement.MaxGrace*time.Second {
		in.Complain("--grace takes at most %dm", placement.MaxGrace/60)
	}
	lockTimeout := in.Duration("lock-timeout")
	if err := in.Misused(); err != nil {
		return nil, err
	}
	b.request.Here, b.request.NeedIDs, b.request.Inherited = machine.This(), true, machine.VisibleDevices()
	b.request.InSlurmJob = machine.InSlurmJob()
	b.request.PID, b.request.Process = os.Getpid(), machine.Sight(os.Getpid()).Seen
	if b.request.Process == nil {
		b.request.PID = 0
		say("warning: this system does not show its processes, so a crash would leave the GPUs held")
	}
	var err error
	b.service, b.caller, err = connect.Service(b.places, lockTimeout)
	b.caller.Probes = !in.Bool("no-probe")
	return b, err
}

// projectName is that of the nearest git checkout, or else of the working folder.
func projectName() string {
	here, _ := os.Getwd()
	for dir := here; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return filepath.Base(dir)
		}
	}
	return filepath.Base(here)
}

// book names the package, the experiment and the reason, unless the flags or a reservation have.
func (b *booker) book(ctx context.Context, j *job, exp, reason string, report func(service.Progress)) (booking, error) {
	req := b.request
	req.FirstAsked = j.firstAsked
	if req.Reservation == "" {
		req.Pkg = cmp.Or(req.Pkg, os.Getenv("BERTH_PKG"), projectName())
		req.Exp = cmp.Or(req.Exp, exp)
	}
	req.Reason = cmp.Or(req.Reason, reason)
	if b.patience != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, *b.patience)
		defer cancel()
	}
	if b.loan != nil {
		return b.loan.take(ctx, b.waits)
	}
	var a service.Answer[ledger.Entry]
	var err error
	if b.waits || j.attempt > 1 {
		a, err = b.service.Wait(ctx, b.caller, req, report)
	} else {
		a, err = service.Do(ctx, b.service, b.caller, core.Allocate, req)
	}
	for _, w := range a.Warnings {
		b.warn(w.String())
	}
	if a.Result.Sbatch != nil {
		b.warn(a.Result.Server + " is a Slurm cluster, so the command has GPUs only through `srun $BERTH_SBATCH`")
	}
	return booking{entry: a.Result}, err
}

func (b *booker) warn(text string) {
	if _, isRepeat := b.warned.LoadOrStore(text, true); !isRepeat {
		say("warning: %s", text)
	}
}

// adopt links this process to an allocation that exists.
func (b *booker) adopt(ctx context.Context, id string) (booking, error) {
	if b.loan != nil {
		return b.loan.take(ctx, b.waits)
	}
	e, err := b.findToRun(ctx, placement.FindRequest{ID: id})
	if err != nil {
		return booking{}, err
	}
	if pid := survivorOf(e.AllocID); pid != 0 {
		return booking{}, fmt.Errorf("%s is in use by process %d; wait for that to end, or book other GPUs",
			e.AllocID, pid)
	}
	return booking{entry: e}, b.link(ctx, e.AllocID, os.Getpid())
}

// findToRun finds one allocation, if work could start on it on this machine.
func (b *booker) findToRun(ctx context.Context, req placement.FindRequest) (ledger.Entry, error) {
	req.ToRunOn = machine.This()
	a, err := service.Do(ctx, b.service, b.caller, core.Find, req)
	if err != nil {
		return ledger.Entry{}, err
	}
	return a.Result[0], nil
}

// link does nothing for a process that has gone already.
func (b *booker) link(ctx context.Context, allocID string, pid int) error {
	req := placement.LinkRequest{Alloc: allocID, PID: pid, Process: machine.Sight(pid).Seen}
	if req.Process == nil {
		return nil
	}
	_, err := service.Do(ctx, b.service, b.caller, core.Link, req)
	return err
}

// survivorOf is the pid of a live process of an allocation's work, or 0.
func survivorOf(allocID string) int { return survivorAmong(machine.Work{AllocID: allocID}) }

func survivorAmong(w machine.Work) int { return machine.Survivors([]machine.Work{w})[0] }
