//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/service"
)

// resolveAfter makes whole ids of those that --after gives. It refuses one that names no job.
func (b *booker) resolveAfter(ctx context.Context) error {
	for i, id := range b.after {
		earlier, err := insist(ctx, b, core.JobFind, placement.JobRequest{Job: id})
		if err != nil {
			return err
		}
		b.after[i] = earlier.ID
	}
	return nil
}

// lostFor is how long a job must look lost before one that waits for it gives up. After an outage of the store,
// a wrapper that is alive takes a few seconds to be heard again.
const lostFor = 15 * time.Second

// awaitEarlierJobs returns an error as soon as any of them is known not to complete.
func (b *booker) awaitEarlierJobs(ctx context.Context) error {
	left, lostSince := slices.Clone(b.after), map[string]time.Time{}
	for wait := glanceEvery; ; wait = min(wait+glanceEvery/4, checkInEvery) {
		for _, id := range slices.Clone(left) {
			a, err := service.Do(ctx, b.service, b.caller, core.JobFind, placement.JobRequest{Job: id})
			earlier := a.Result
			if earlier.State != placement.JobLost {
				lostSince[id] = time.Now()
			}
			lostSince[id] = cmp.Or(lostSince[id], time.Now())

			switch {
			case isFinal(err) && !b.service.HasVanished(ctx, b.caller):
				return fmt.Errorf("it was to run after %s, but %w", id, err)
			case earlier.Outcome == ledger.Completed:
				left = slices.DeleteFunc(left, func(other string) bool { return other == id })
			case earlier.Outcome != "":
				return fmt.Errorf("it was to run after %s, which ended as %s", id, earlier.Outcome)
			case time.Since(lostSince[id]) > lostFor:
				return fmt.Errorf("it was to run after %s, which is lost: %s", id, earlier.Reason)
			}
		}
		if len(left) == 0 {
			return nil
		}
		if wait == glanceEvery {
			say("waiting for %s to complete", strings.Join(left, " and "))
		}
		if !pause(ctx, wait) {
			return fmt.Errorf("interrupted while waiting for %s", left[0])
		}
	}
}
