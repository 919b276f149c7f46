//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/store"
)

// An identity is which job the wrapper works on. A wrapper that borrows its GPUs is part of its parent's job,
// and has none.
type identity struct {
	placement.JobRef
	// proof is what a request to stop must come with, unless a server vouches for it. It is "" if there is no key.
	proof string
	// isRecorded is set once the store has an entry of the job's own.
	isRecorded bool
}

func newJobID() string { return "j-" + service.Nonce()[:12] }

func (b *booker) identify(id string) {
	b.job = &identity{JobRef: placement.JobRef{ID: id}}
	b.request.Job = &b.job.JobRef
	proof, err := machine.StopProof(id, true)
	if err == nil {
		b.job.proof, b.job.StopCheck = proof, placement.StopCheck(proof)
	} else if b.isDetached() && b.service.Remote == nil {
		b.warn("`berth stop` will not work on this job: " + err.Error())
	}
}

// needsRecord reports whether a single job has more to it than one place in the queue and one allocation.
func (b *booker) needsRecord() bool {
	mayRunAgain := b.retries > 0 || b.request.Preemptible
	mayWaitUnseen := b.after != nil || b.request.Reservation != ""
	return b.isDetached() || b.notifies || mayRunAgain || mayWaitUnseen
}

// record tells the store of the job. For a sweep that is running already, the wrapper is then one of that job's.
func (b *booker) record(ctx context.Context, req placement.BeginRequest) (placement.Begun, error) {
	req.AllocateRequest, req.After, req.Notify = b.request, b.after, b.notifies
	if b.isDetached() {
		req.Log = b.starter.log
	}
	begun, err := insist(ctx, b, core.JobBegin, req)
	if err != nil {
		return begun, err
	}
	if begun.ID != b.job.ID {
		b.job.ID, b.job.Wrapper = begun.ID, b.job.ID
	}
	b.job.isRecorded = true
	return begun, nil
}

// leave takes the wrapper off a job that no release of its own has ended. The cause may be nil.
// If the store is away, the job is later seen to have lost its wrapper.
func (b *booker) leave(cause error) {
	b.watcher.close()
	if b.job == nil || !b.job.isRecorded {
		return
	}
	req := placement.EndRequest{Job: b.job.JobRef}
	if cause != nil {
		req.Reason = fmt.Sprintf("%.500s", cause)
	}
	ctx, cancel := context.WithTimeout(context.Background(), storeGrace)
	defer cancel()
	_, _ = insist(ctx, b, core.JobEnd, req)
}

// outageGrace is how long a store that is away is tried for a call that cannot be put off.
const outageGrace = 20 * time.Second

// insist repeats a call while the store is locked, and for a while if it is away. The call must be safe to repeat.
func insist[Request, Result any](
	ctx context.Context, b *booker, op core.Op[Request, Result], req Request,
) (Result, error) {
	for began := time.Now(); ; {
		a, err := service.Do(ctx, b.service, b.caller, op, req)
		isAway := store.IsUnavailable(err) || store.IsUnsure(err)
		isWorthWaiting := isAway && time.Since(began) < cmp.Or(option.OrZero(b.patience), outageGrace)
		isHeldUp := store.IsLocked(err) && b.patience == nil && b.waits
		mayPass := isWorthWaiting || isHeldUp
		if !mayPass || !pause(ctx, glanceEvery) {
			return a.Result, err
		}
	}
}

// pause reports whether the whole time has passed before the context ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
