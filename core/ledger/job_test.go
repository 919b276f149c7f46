package ledger

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

// runOf is the lines of one attempt at a job.
func runOf(user, job, line string, end End) []byte {
	header := Header{AllocID: "a-1", User: user}
	opening := Allocate{
		Header: header, Booking: Booking{Server: "s"}, Work: Work{Runner: Runner{Job: job}}, Try: Try{Line: line},
	}
	return slices.Concat(NewEntry(opening, 1).Line(), NewEntry(Release{Header: header, End: end}, 2).Line())
}

func TestWhatARunLeavesOfALine(t *testing.T) {
	sweep := State{}.Feed(NewEntry(JobChange{Header: Header{AllocID: "j"}, Sweep: &Sweep{Lines: 1}}, 1).Line())
	line := Digest("j", "true")
	for name, c := range map[string]struct {
		end  End
		next Try
	}{
		"completed":               {End{Outcome: Completed}, Try{}},
		"failed":                  {End{Outcome: RunFailed}, Try{}},
		"halted":                  {End{Outcome: RunHalted}, Try{}},
		"forced off while it ran": {End{Outcome: Ended, StillRunning: "it runs"}, Try{}},
		"to be retried":           {End{Outcome: RunFailed, Again: true}, Try{line, 2, 1}},
		"handed back":             {End{Outcome: RunHalted, Again: true}, Try{line, 2, 0}},
		"proved dead":             {End{Outcome: Ended, Evidence: "it is gone"}, Try{line, 2, 0}},
		"never started":           {End{Outcome: Skipped}, Try{line, 1, 0}},
	} {
		next, isOver := sweep.Feed(runOf("u", "j", line, c.end)).Job("j").Lines.NextTry(line)
		assert.Equal(t, c.next, next, name)
		assert.Equal(t, c.next == Try{}, isOver, name)
	}
	assert.Empty(t, sweep.Job("j").Lines, "a state is never changed")
}

func TestOneUsersJobsPushOutTheirOwn(t *testing.T) {
	entries := runOf("rare", "kept", "", End{Outcome: Completed})
	for n := range endedJobs {
		entries = append(entries, runOf("busy", strconv.Itoa(n), "", End{Outcome: Completed})...)
	}
	whole, inChunks := State{}.Feed(entries), State{}
	for chunk := range slices.Chunk(entries, 333) {
		inChunks = inChunks.Feed(chunk)
	}

	assert.Equal(t, whole, inChunks)
	assert.Len(t, whole.Jobs, 1+endedJobsEach)
	assert.NotNil(t, whole.Job("kept"))
	assert.Nil(t, whole.Job("0"))
	assert.NotNil(t, State{Search: &Search{Job: "0"}}.Feed(entries).Job("0"))
}
