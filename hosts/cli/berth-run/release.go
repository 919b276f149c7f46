//go:build unix

package main

import (
	"context"
	"errors"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/store"
)

const (
	// workersGrace is for workers that are on their way out with the command.
	workersGrace = 200 * time.Millisecond
	// storeGrace is how long the user is kept waiting for a store that is slow or away.
	storeGrace = 2 * time.Second
)

// settle releases the GPUs of a job whose command has ended. What cannot be done at once is left to a retrier.
func (b *booker) settle(j *job, end ending) {
	if j.isBorrowed() {
		j.giveBack()
		return
	}
	allocID, outcome := j.entry.AllocID, end.outcome
	e := pendingRelease{Note: machine.Note{Outcome: outcome}, Again: end.runsAgain || end.isHandedBack}
	var survivor int
	for began := time.Now(); ; time.Sleep(workersGrace / 10) {
		e.Work = machine.Adopted(allocID, j.Child)
		survivor = survivorAmong(e.Work)
		if survivor == 0 || time.Since(began) > workersGrace {
			break
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), storeGrace)
	defer cancel()
	if survivor != 0 {
		say("%s stays held until process %d, which the command started, has ended", allocID, survivor)
		// Linked, the retrier keeps the GPUs even in the eyes of one who cannot see the workers.
		_ = b.link(ctx, placement.LinkRequest{Alloc: allocID, PID: b.startRetrier(e)})
		return
	}
	ended := ledger.Seconds(time.Now())
	switch err := b.release(ctx, placement.ReleaseRequest{Alloc: allocID, Outcome: outcome, Again: e.Again}); {
	case err == nil:
	case isStillRunning(err):
		say("%s; it will be released as %s after that", reason.Of(err)[0].Message, outcome)
		b.startRetrier(e)
	case isFinal(err):
		say("warning: %s could not be recorded: %s", outcome, err)
	default:
		say("warning: %s; %s will be released as %s once the store answers", err, allocID, outcome)
		e.Note.EndedAt = ended
		b.startRetrier(e)
	}
}

var errNoStore = errors.New("the store is not there")

// release leaves some processes out of the work that must have ended: those that started the wrapper.
func (b *booker) release(ctx context.Context, req placement.ReleaseRequest, starters ...int) error {
	caller := b.caller
	caller.Starters = starters
	_, err := service.Do(ctx, b.service, caller, core.Release, req)
	if req.EndedAt != 0 && reason.Of(err).Has(reason.InvalidField) {
		// The store's clock differs from this machine's. The outcome matters more than its time.
		req.EndedAt = 0
		return b.release(ctx, req, starters...)
	}
	return b.unlessMissing(ctx, req.Alloc, err)
}

// unlessMissing tells an allocation that was released from one in a folder that is not mounted just now.
func (b *booker) unlessMissing(ctx context.Context, allocID string, err error) error {
	if !isReleased(err) {
		return err
	}
	if b.service.HasVanished(ctx, b.caller) {
		return errNoStore
	}
	// The folder may have come back only since that answer.
	if _, again := service.Do(ctx, b.service, b.caller, core.Find, placement.FindRequest{ID: allocID}); again == nil {
		return errNoStore
	}
	return err
}

func isReleased(err error) bool { return reason.Of(err).Has(placement.CodeNotOpen) }

func isStillRunning(err error) bool { return reason.Of(err).Has(placement.CodeStillRunning) }

// isFinal reports whether the store has turned a request down, so that another try would change nothing.
func isFinal(err error) bool {
	refusal := reason.Of(err)
	isOfRequest := refusal != nil && !core.IsStoreFault(refusal)
	return isOfRequest || store.IsDenied(err)
}
