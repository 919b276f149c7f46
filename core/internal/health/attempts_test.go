package health

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/core/ledger"
)

func TestALargeArrayKeepsEachDaysTotalInFewRuns(t *testing.T) {
	const day, start = 86400, 1790000000
	r := rand.New(rand.NewPCG(1, 1))
	end := End{attempts: map[attempt]ledger.Run{}}
	var all []ledger.Run
	for i := range 5000 {
		run := ledger.Run{From: start + float64(r.IntN(3*day))}
		run.To = run.From + float64(r.IntN(day))
		end.attempts[attempt{id: strconv.Itoa(i)}], all = run, append(all, run)
	}
	_, _, runs := end.Times(&ledger.Allocation{T: start}, start+9*day)
	assert.LessOrEqual(t, len(runs), 10)
	for midnight := float64(start / day * day); midnight < start+5*day; midnight += day {
		total := func(runs []ledger.Run) (seconds float64) {
			for _, run := range runs {
				seconds += max(0, min(run.To, midnight+day)-max(run.From, midnight)) * float64(max(1, run.Times))
			}
			return seconds
		}
		assert.InDelta(t, total(all), total(runs), 0)
	}
}
