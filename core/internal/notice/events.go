package notice

import (
	"fmt"

	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// An event is over as soon as it happens. It counts as a cause for toldWithin seconds, so that a sender finds it.
const toldWithin = 24 * 3600

// AddLapses tells of the reservations that nothing drew on in time.
func AddLapses(c *placement.Causes, all []ledger.Reservation) {
	told := map[string]bool{}
	for _, r := range all {
		ago := c.AsOf - r.Lapses()
		if r.Drawn || ago < 0 || ago >= toldWithin || told[r.WholeID()] {
			continue
		}
		told[r.WholeID()] = true
		add(c, reservationLapsed, r.User,
			fmt.Sprintf("Reservation %s of %s, for %s of %s, has lapsed: nothing drew on it.",
				r.WholeID(), r.User, phrase.GPUs(len(r.GPUIDs)), r.Server), r.WholeID())
	}
}

// AddEnd tells of a job that has ended, or is lost.
func AddEnd(c *placement.Causes, j placement.Job) {
	how := "has ended as " + j.Outcome
	switch {
	case j.State == placement.JobWaiting || j.State == placement.JobRunning:
		return
	case j.EndedAt > 0 && c.AsOf-j.EndedAt >= toldWithin:
		return
	case j.State == placement.JobLost:
		how = "is lost"
	}
	if j.Sweep != nil {
		how += fmt.Sprintf(", with %d of its %d lines completed", j.Sweep.Completed, j.Sweep.Lines)
	}
	if j.Reason != "" {
		how += ": " + j.Reason
	}
	sentence := fmt.Sprintf("Job %s of %s (%s/%s) on %s %s.", j.ID, j.User, j.Pkg, j.Exp, j.Server, how)
	add(c, jobEnded, j.User, sentence, j.ID, string(j.State))
}

// KeepEnd keeps what has been told of a job that cannot be judged now from being told again.
func KeepEnd(c *placement.Causes, jobID string) { cannotJudge(c, jobEnded, jobID) }
