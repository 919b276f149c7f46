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
)

const (
	// workersGrace is for workers that are on their way out with the command.
	workersGrace = 200 * time.Millisecond
	// storeGrace is how long the user is kept waiting for a store that is slow or away.
	storeGrace = 2 * time.Second
)

// settle releases an allocation whose command has ended. What cannot be done at once is left to a courier.
func (d *desk) settle(allocID, outcome string) {
	note := machine.Note{Outcome: outcome}
	survivor := survivorOf(allocID)
	for began := time.Now(); survivor != 0 && time.Since(began) < workersGrace; survivor = survivorOf(allocID) {
		time.Sleep(workersGrace / 10)
	}
	ctx, cancel := context.WithTimeout(context.Background(), storeGrace)
	defer cancel()

	if survivor != 0 {
		say("%s stays held until process %d, which the command started, has ended", allocID, survivor)
		// Linked, the courier keeps the GPUs even in the eyes of one who cannot see the workers.
		_ = d.link(ctx, allocID, d.dispatch(allocID, note))
		return
	}
	note.EndedAt = ledger.Seconds(time.Now())
	err := d.release(ctx, placement.ReleaseRequest{Alloc: allocID, Outcome: outcome})
	switch {
	case isFinal(err) && err != nil:
		say("warning: %s could not be recorded: %s", outcome, err)
	case err != nil:
		say("warning: %s; %s will be released as %s once the store answers", err, allocID, outcome)
		d.dispatch(allocID, note)
	}
}

var errNoStore = errors.New("the store is not there")

func (d *desk) release(ctx context.Context, req placement.ReleaseRequest) error {
	_, err := service.Do(ctx, d.service, d.caller, core.Release, req)
	if req.EndedAt != 0 && reason.Of(err).Has(reason.InvalidField) {
		// The store's clock differs from this machine's. The outcome matters more than its time.
		req.EndedAt = 0
		return d.release(ctx, req)
	}
	return d.unlessMissing(ctx, err)
}

// unlessMissing tells an allocation that was released from one in a folder that is not mounted just now.
func (d *desk) unlessMissing(ctx context.Context, err error) error {
	if reason.Of(err).Has(placement.CodeNotOpen) {
		servers, _ := service.Do(ctx, d.service, d.caller, core.List, core.Nothing{})
		if len(servers.Result) == 0 {
			return errNoStore
		}
	}
	return err
}

// isFinal reports whether another try would change nothing.
func isFinal(err error) bool {
	return err == nil || reason.Of(err).Has(placement.CodeNotOpen) || reason.Of(err).Has(placement.CodeNotOwner)
}
