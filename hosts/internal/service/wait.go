package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/store"
)

const (
	// tryGrace lets a try that is under way at the deadline finish.
	tryGrace = 750 * time.Millisecond
	// firstContact is how long a wait with no deadline tries a store that has never answered it.
	// The store's address may simply be wrong.
	firstContact = 20 * time.Second
	// leaveTimeout is short, since a place lapses by itself. GPUs do not, so their withdrawal gets longer.
	leaveTimeout    = 500 * time.Millisecond
	withdrawTimeout = 2 * time.Second
)

// Progress is how a wait stands after a try that has to be repeated.
type Progress struct {
	// Turn is the last that the store gave.
	Turn placement.Turn
	// Failure is set if the store failed this time.
	Failure error
	// Released are the allocations in its way that it has just proved over.
	Released []ledger.Entry
	// Lines are those of a sweep that the next try offers. The listener may replace them.
	Lines *[]placement.Line
}

// Interrupted is the error of a wait whose caller cancelled it. It says what is held.
type Interrupted struct{ held string }

func (e Interrupted) Error() string { return "interrupted; " + e.held }

// Is makes it a context.Canceled.
func (Interrupted) Is(target error) bool { return target == context.Canceled }

// A waiter is one call of Wait.
type waiter struct {
	service *Service
	caller  Caller
	req     placement.WaitRequest
	started time.Time
	prober  prober

	Progress
	answered bool
	// mayHold is set while a try may have been granted GPUs that the caller has not been given.
	mayHold bool
	// nextLook is when next to look whether those in its way are over.
	nextLook time.Time
}

// Wait asks until the request is granted, refused for good, or the context ends. A store that fails meanwhile
// is asked again. Unless it returns an allocation, it gives up its place, and undoes what it alone has booked.
func (s *Service) Wait(
	ctx context.Context, caller Caller, req placement.AllocateRequest, report func(Progress),
) (Answer[ledger.Entry], error) {
	w := &waiter{service: s, caller: caller, started: time.Now()}
	w.req = placement.WaitRequest{AllocateRequest: req, Ticket: Nonce()}
	w.Lines = &w.req.Lines
	// A try whose answer was lost is repeated, and must find what it booked.
	if req.RequestID == "" {
		w.req.RequestID = w.req.Ticket
	}
	w.prober = prober{service: s, caller: caller, server: req.Server, booksHere: req.Here != nil}
	for {
		a, err := w.try(ctx)
		interrupted := errors.Is(ctx.Err(), context.Canceled)
		switch {
		case a.Result.Entry != nil && !interrupted:
			warnings := slices.Concat(w.prober.warnings, a.Warnings)
			return Answer[ledger.Entry]{Result: *a.Result.Entry, Warnings: warnings, Notes: a.Notes}, nil
		case interrupted:
			return Answer[ledger.Entry]{}, w.giveUp(ctx, ctx.Err())
		case err != nil && !w.shouldRetry(ctx, err):
			return Answer[ledger.Entry]{}, w.giveUp(ctx, err)
		}
		w.Released = w.releaseLeaks(ctx)
		report(w.Progress)
		select {
		case <-time.After(w.pause()):
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return Answer[ledger.Entry]{}, w.giveUp(ctx, w.whyOver(ctx))
		}
	}
}

// withGrace is for work that is under way as a wait ends. An interruption stops it at once, and a deadline soon after.
func withGrace(wait context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(wait))
	detach := context.AfterFunc(wait, func() {
		if errors.Is(wait.Err(), context.Canceled) {
			cancel()
		}
	})
	stop := func() {}
	if deadline, ok := wait.Deadline(); ok {
		ctx, stop = context.WithTimeout(ctx, max(0, time.Until(deadline))+tryGrace)
	}
	return ctx, func() {
		detach()
		stop()
		cancel()
	}
}

func (w *waiter) try(wait context.Context) (Answer[placement.Turn], error) {
	isProbed := true
	var unprobed error
	asksForNoGPU := w.req.GPUCount != nil && *w.req.GPUCount == 0
	if w.caller.Probes && !asksForNoGPU {
		isProbed, unprobed = w.prober.refresh(wait)
	}
	req := w.prober.addTo(w.req)
	req.Probing = !isProbed
	ctx, cancel := withGrace(wait)
	defer cancel()
	caller := w.caller
	caller.renewsLease = w.pause() == longestPause
	a, err := Do(ctx, w.service, caller, core.Wait, req)
	w.Failure = cmp.Or(err, unprobed)
	if err == nil {
		w.Turn, w.answered = a.Result, true
		w.service.hasAnswered.Store(true)
	}
	w.mayHold = w.mayHold || store.IsUnsure(err) || a.Result.Entry != nil
	return a, err
}

// releaseLeaks releases the allocations in the waiter's way that it can prove over, and may release.
// It spends at most a twentieth of its time on evidence, which may mean asking a busy Slurm.
func (w *waiter) releaseLeaks(ctx context.Context) []ledger.Entry {
	started := time.Now()
	if w.Failure != nil || len(w.Turn.Holders) == 0 || started.Before(w.nextLook) {
		return nil
	}
	released := w.service.ReleaseLeaks(ctx, w.caller, w.Turn.Holders)
	least := time.Duration(min(w.Turn.Place, 30)) * time.Second
	w.nextLook = time.Now().Add(max(least, 20*time.Since(started)))
	return released
}

// ReleaseLeaks releases those among some allocations that the caller can prove over, and may release.
func (s *Service) ReleaseLeaks(ctx context.Context, caller Caller, allocIDs []string) []ledger.Entry {
	req := placement.ReconcileRequest{Allocs: allocIDs}
	found, _ := Do(ctx, s, caller, core.Reconcile, req)
	if len(found.Result.Releases) > 0 {
		req.Apply = true // only this takes the lock
		found, _ = Do(ctx, s, caller, core.Reconcile, req)
	}
	return found.Result.Releases
}

func (w *waiter) shouldRetry(ctx context.Context, err error) bool {
	_, hasDeadline := ctx.Deadline()
	hasAnswered := w.service.hasAnswered.Load()
	switch {
	case reason.Of(err) != nil:
		if !hasAnswered {
			return false
		}
		return isOutage(err) || w.service.HasVanished(ctx, w.caller)
	case hasAnswered || w.mayHold || store.IsLocked(err):
		return true
	}
	isPatient := hasDeadline || time.Since(w.started) < firstContact
	return store.IsUnavailable(err) && isPatient
}

// longestPause leaves a waiter time for a second try within its lease, which is due for renewal by then.
const longestPause = 4 * time.Second

// pause is longer for one who is further back, so that a long queue costs the store little more than a short one.
func (w *waiter) pause() time.Duration {
	if w.Failure != nil {
		return 500 * time.Millisecond
	}
	return min(longestPause, time.Duration(w.Turn.Place)*100*time.Millisecond)
}

func (w *waiter) whyOver(ctx context.Context) error {
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case w.Failure != nil:
		// It is only quoted, since whether anything was written is settled by what follows.
		return errors.New("the wait timed out while the store was failing: " + w.Failure.Error())
	}
	start := placement.Start{ExpectedStart: w.Turn.ExpectedStart, Basis: w.Turn.Basis}
	why := reason.New(placement.CodeCapacity, "the wait timed out at place %d in the queue: %s",
		w.Turn.Place, strings.Join(w.Turn.Reasons, "; "))
	why.Args = w.Turn.Args
	return start.AddTo(why, ledger.Seconds(time.Now())).Refusal()
}

// giveUp tidies up, and returns the error that the wait ends with.
func (w *waiter) giveUp(wait context.Context, cause error) error {
	held, err := w.tidy(context.WithoutCancel(wait))
	switch {
	case errors.Is(cause, context.Canceled):
		return Interrupted{held}
	case err != nil:
		return store.Unsure(errors.New(cause.Error()))
	case held != nothingHeld:
		return fmt.Errorf("%s; %s", cause.Error(), held)
	}
	return cause
}

const nothingHeld = "nothing is held"

func (w *waiter) tidy(ctx context.Context) (held string, err error) {
	if !w.mayHold {
		if w.answered {
			ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
			defer cancel()
			_, _ = Do(ctx, w.service, w.caller, core.Leave, placement.LeaveRequest{Ticket: w.req.Ticket})
		}
		return nothingHeld, nil
	}
	ctx, cancel := context.WithTimeout(ctx, withdrawTimeout)
	defer cancel()
	req := placement.WithdrawRequest{Ticket: w.req.Ticket, RequestID: w.req.RequestID}
	a, err := Do(ctx, w.service, w.caller, core.Withdraw, req)
	switch {
	case err != nil:
		return "the store did not confirm that nothing is held, so check with `berth status`", err
	case a.Result.Kept != "":
		return a.Result.Kept + " stays open, since another call with this request id may be using it", nil
	}
	return nothingHeld, nil
}

// HasVanished reports whether the store has no server, which is how a folder looks that is not mounted just now.
func (s *Service) HasVanished(ctx context.Context, caller Caller) bool {
	servers, err := Do(ctx, s, caller, core.List, core.Nothing{})
	return err == nil && len(servers.Result) == 0
}
