package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/ledger"
)

// The naive model has whole hours, and asks of each hour in turn.
const horizon = 40

type naiveHold struct{ from, until, eighths int }

// naiveHasRoom wants room beside all the holds that work of some hours would meet.
func naiveHasRoom(all []naiveHold, start, hours, eighths int) bool {
	for _, h := range all {
		for at := start; at < start+hours; at++ {
			if h.from <= at && at < h.until {
				eighths += h.eighths
				break
			}
		}
	}
	return eighths <= 8
}

func TestAGPUHasRoomWhenANaiveModelSaysSo(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		var model []naiveHold
		var all holds
		for range r.IntN(6) {
			m := naiveHold{0, 1 + r.IntN(8), 1 + r.IntN(8)}
			h := hold{kind: allocated, amount: Amount(m.eighths) / 8, until: now + float64(m.until)*hour}
			if r.IntN(2) == 0 {
				m = naiveHold{m.until, m.until + 1 + r.IntN(4), 8}
				h = (&Reservation{Reservation: &ledger.Reservation{
					Start: now + float64(m.from)*hour, End: now + float64(m.until)*hour,
				}}).hold()
			}
			model, all = append(model, m), append(all, h)
		}
		hours, eighths := 1+r.IntN(4), 1+r.IntN(8)
		d := wants(1, float64(hours))
		d.ShareGB = float64(eighths)
		server, card := &serverTimeline{holds: []holds{all}}, &cluster.GPU{MemGB: 8}

		want := 0
		for !naiveHasRoom(model, want, hours, eighths) {
			want++
		}
		require.Equal(t, now+float64(want)*hour, server.firstRoom(card, vacancy{at: now}, d, now).at, "seed %d", seed)
	}
}

// randomLab has allocations that end, and reservations that follow them, and says the same in the naive model.
func randomLab(r *rand.Rand) (lab testLab, model [][][]naiveHold) {
	for server := range 1 + r.IntN(4) {
		name, gpus := fmt.Sprint("s", server), make([][]naiveHold, 1+r.IntN(4))
		lab.servers = append(lab.servers, fmt.Sprint(name, ":", len(gpus)))
		for g := range gpus {
			end := r.IntN(2) * r.IntN(6)
			if end > 0 {
				lab.entries = append(lab.entries, held(name, fmt.Sprint(g), float64(end)))
				gpus[g] = append(gpus[g], naiveHold{0, end, 8})
			}
			for range r.IntN(3) {
				from := end + r.IntN(4)
				end = from + 1 + r.IntN(3)
				lab.entries = append(lab.entries, reservation(name, fmt.Sprint(g), float64(from), float64(end)))
				gpus[g] = append(gpus[g], naiveHold{from, end, 8})
			}
		}
		model = append(model, gpus)
	}
	return lab, model
}

// naiveStart is the first hour at which any server has enough GPUs, or -1.
func naiveStart(model [][][]naiveHold, count, hours int) int {
	for start := range horizon {
		for _, gpus := range model {
			free := 0
			for _, all := range gpus {
				if naiveHasRoom(all, start, hours, 8) {
					free++
				}
			}
			if free >= count {
				return start
			}
		}
	}
	return -1
}

func TestADemandStartsWhenANaiveModelSaysSo(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 1))
		lab, model := randomLab(r)
		count, hours := 1+r.IntN(4), 1+r.IntN(4)
		plan, want := lab.plan(t, wants(count, float64(hours))), naiveStart(model, count, hours)

		require.Equal(t, want == 0, plan.Fits(), "seed %d", seed)
		require.Equal(t, want < 0, plan.CanNeverFit(), "seed %d", seed)
		if want >= 0 {
			require.Equal(t, new(now+float64(want)*hour), plan.Start().ExpectedStart, "seed %d", seed)
		}
	}
}

func TestAPlanTakesTheServerThatWeighingThemAllWould(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 2))
		lab := testLab{seen: map[string]string{}}
		for i := range 6 {
			name := fmt.Sprint("s", i)
			lab.servers = append(lab.servers, fmt.Sprintf(
				`{"name": %q, "kind": "ssh", "start_latency": %d, "gpus": [{"type": "t", "count": 2, "mem_gb": %d}]}`,
				name, r.IntN(2), 20*(1+r.IntN(3))))
			if r.IntN(3) == 0 {
				lab.seen[name] = []string{"ii", "ib", "bb"}[r.IntN(3)]
			}
			if r.IntN(2) == 0 {
				lab.entries = append(lab.entries, held(name, "0", float64(r.IntN(3))))
			}
		}
		for i := range r.IntN(4) {
			lab.waiters = append(lab.waiters, waiting(fmt.Sprint("w", i), 1+r.IntN(2), float64(r.IntN(3))))
		}
		d := wants(1+r.IntN(2), float64(r.IntN(3)))

		passed := slices.DeleteFunc(lab.plan(t, d).Verdicts(), (*Verdict).IsBlocked)
		slices.SortStableFunc(passed, ByPreference)
		plan := lab.plan(t, d)
		require.Equal(t, len(passed) > 0, plan.Fits(), "seed %d", seed)
		if plan.Fits() {
			require.Equal(t, passed[0].Offer(), plan.Parts[0].Offer(), "seed %d", seed)
			require.Equal(t, passed[0].Name, plan.Parts[0].Name, "seed %d", seed)
		}
	}
}
