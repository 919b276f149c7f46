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
	loan *borrowedGPUs
	// allocID is the allocation that the flags name, or the start of its id. adopted is that, once it has been found.
	allocID string
	adopted ledger.Entry

	// job is nil where there is a loan, and starter unless the wrapper is detached.
	job     *identity
	starter *starter
	watcher *watcher
	terms
	// warned has the warnings that were printed, which a sweep would otherwise repeat for each line.
	warned sync.Map
}

// terms are when a job runs, how often, and for how long.
type terms struct {
	after    []string
	retries  int
	notifies bool
	// timeLimit is for each attempt, or 0. grace is how long work that is stopped has between TERM and KILL.
	timeLimit, grace time.Duration
}

// A booking is the GPUs of one job.
type booking struct {
	entry ledger.Entry
	// giveBack is set if they are borrowed from the berth-run that this one runs in.
	giveBack func()
}

func (held booking) isBorrowed() bool { return held.giveBack != nil }

func newBooker(in *option.Reader, signals *signalRelay) (*booker, error) {
	b := &booker{places: in.Places(), request: in.Booking(), waits: !in.Bool("no-wait")}
	if in.IsSet("wait-timeout") {
		b.patience = new(in.Duration("wait-timeout"))
	}
	b.request.Preemptible = in.Bool("preemptible")
	b.allocID, b.terms, b.starter = in.String("alloc"), readTerms(in), findStarter()
	b.request.For = cmp.Or(b.request.For, b.timeLimit.Seconds())
	b.watcher = newWatcher(b, signals)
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

// nameWork names the package and the experiment, unless the flags or a reservation have.
func (b *booker) nameWork(exp string) {
	if b.request.Reservation == "" {
		b.request.Pkg = cmp.Or(b.request.Pkg, os.Getenv("BERTH_PKG"), projectName())
		b.request.Exp = cmp.Or(b.request.Exp, exp)
	}
}

// jobID is "" for a wrapper that borrows its GPUs.
func (b *booker) jobID() string {
	if b.job == nil {
		return ""
	}
	return b.job.ID
}

// book gets the GPUs for one start. For a sweep, the store says which of some lines they are for.
func (b *booker) book(
	ctx context.Context, before past, lines []placement.Line, report func(service.Progress),
) (booking, error) {
	req := b.request
	req.FirstAsked, req.Lines = before.firstAsked, lines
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
	if b.waits || before.attempt > 1 {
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

// findToAdopt finds the allocation that the flags name, if nothing runs on it.
func (b *booker) findToAdopt(ctx context.Context) (ledger.Entry, error) {
	e, err := b.findToRun(ctx, placement.FindRequest{ID: b.allocID})
	if isReleased(err) {
		return e, fmt.Errorf("%w; one that was booked with --format ssh lapses after five minutes", err)
	}
	if err != nil {
		return e, err
	}
	if pid := survivorOf(e.AllocID); pid != 0 {
		return e, fmt.Errorf("%s is in use by process %d; wait for that to end, or book other GPUs", e.AllocID, pid)
	}
	return e, nil
}

// adopt links this process to the allocation that the flags name.
func (b *booker) adopt(ctx context.Context) (booking, error) {
	if b.loan != nil {
		return b.loan.take(ctx, b.waits)
	}
	if b.adopted.TakeBy > 0 {
		b.watcher.watchConnection()
	}
	req := placement.LinkRequest{Alloc: b.adopted.AllocID, PID: os.Getpid(), Job: &b.job.JobRef}
	return booking{entry: b.adopted}, b.link(ctx, req)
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
func (b *booker) link(ctx context.Context, req placement.LinkRequest) error {
	req.Process = machine.Sight(req.PID).Seen
	if req.Process == nil {
		return nil
	}
	_, err := service.Do(ctx, b.service, b.caller, core.Link, req)
	return err
}

// survivorOf is the pid of a live process of an allocation's work, or 0.
func survivorOf(allocID string) int { return survivorAmong(machine.Work{AllocID: allocID}) }

func survivorAmong(w machine.Work) int { return machine.Survivors([]machine.Work{w})[0] }
