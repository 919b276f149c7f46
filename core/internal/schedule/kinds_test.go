package schedule

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// as changes an entry of held.
func as(e ledger.Entry, change func(*ledger.Allocate)) ledger.Entry {
	a := ledger.Allocate{Header: e.Header, Booking: e.Booking, Grant: e.Grant}
	change(&a)
	return ledger.NewEntry(a, a.T)
}

func shared(server, id string, gb float64) ledger.Entry {
	return as(held(server, id, 0), func(a *ledger.Allocate) {
		a.AllocID, a.ShareGB, a.CardGB = fmt.Sprint(a.AllocID, "/", gb), gb, 80
	})
}

// yielding is preemptible work that began some hours ago.
func yielding(e ledger.Entry, hours float64) ledger.Entry {
	return as(e, func(a *ledger.Allocate) { a.Preemptible, a.T = true, now-hours*hour })
}

func asked(e ledger.Entry, p ledger.Preemption) entries {
	return entries{e, ledger.NewEntry(ledger.Link{Header: ledger.Header{AllocID: e.AllocID}, Preemption: &p}, p.At)}
}

func asking(r placement.Requirement) *Demand {
	r.Pkg = "p"
	d := ParseDemand(new(field.Faults), r, nil)
	d.User = "me"
	return d
}

func queued(r placement.Requirement) *Waiter { return NewWaiter(asking(r).asWaiter(Ticket{"w", "w"})) }

func TestSharesGroupsAndPreemptibleWork(t *testing.T) {
	type needs = placement.Requirement
	one, two := []string{"a:2"}, []string{"a:2", "b:2"}
	const other = `{"name": "x", "kind": "ssh", "gpus": [{"type": "u", "count": 2}]}`
	const limit = `{"limits": [{"user": "*", "gpus": 1}]}`
	mine := func(e ledger.Entry) ledger.Entry { return as(e, func(a *ledger.Allocate) { a.User = "me" }) }
	for name, c := range map[string]struct {
		lab   testLab
		needs needs
		want  string
	}{
		"a share goes on a shared card, wherever that is": {
			testLab{servers: two, entries: entries{shared("b", "1", 10)}}, needs{ShareGB: 70}, "b:1"},
		"it takes the fullest that has room": {
			testLab{servers: one, entries: entries{shared("a", "0", 10), shared("a", "1", 60)}}, needs{ShareGB: 20},
			"a:1"},
		"shares never pass the memory": {
			testLab{servers: one, entries: entries{shared("a", "0", 70), held("a", "1", 0)}},
			needs{ShareGB: 10.1}, "capacity"},
		"a shared card is not given whole": {
			testLab{servers: one, entries: entries{shared("a", "0", 1)}}, needs{GPUCount: new(2)}, "capacity"},
		"a card that its shares keep busy takes more": {
			testLab{servers: one, entries: entries{shared("a", "1", 10)}, seen: map[string]string{"a": "ib"}},
			needs{ShareGB: 10}, "a:1"},
		"a stray keeps a share away": {
			testLab{servers: one, seen: map[string]string{"a": "bb"}}, needs{ShareGB: 1}, "busy_now"},
		"a card of unknown size is not shared": {testLab{servers: []string{other}}, needs{ShareGB: 1},
			"no_matching_gpu"},
		"a share does not pass a waiter for whole cards": {
			testLab{servers: one, entries: entries{shared("a", "0", 10)}, waiters: []*Waiter{waiting("w", 2, 0)}},
			needs{ShareGB: 10}, "queued_ahead"},
		"what a waiter is promised counts with what is held": {
			testLab{
				servers: []string{"a:1"}, entries: entries{shared("a", "0", 40)},
				waiters: []*Waiter{queued(needs{ShareGB: 30})},
			}, needs{ShareGB: 20}, "queued_ahead"},
		"a limit counts the fraction": {
			testLab{servers: one, policy: limit, entries: entries{mine(shared("a", "0", 60))}}, needs{ShareGB: 20},
			"a:0"},
		"and refuses what passes it": {
			testLab{servers: one, policy: limit, entries: entries{mine(shared("a", "0", 60))}},
			needs{ShareGB: 21}, "over_limit"},

		"a group has GPUs of one type": {
			testLab{servers: []string{other, "a:2", "b:2"}}, needs{Nodes: 2, GPUCount: new(2)}, "a:0,1 b:0,1"},
		"it is all or nothing": {
			testLab{servers: two, entries: entries{held("b", "0", 0)}}, needs{Nodes: 2, GPUCount: new(2)}, "capacity"},
		"a limit counts all its parts": {testLab{servers: two, policy: limit}, needs{Nodes: 2}, "over_limit"},
		"it holds back each of its servers until the last is free": {
			testLab{
				servers: two, entries: entries{held("b", "0,1", 2)},
				waiters: []*Waiter{queued(needs{Nodes: 2, GPUCount: new(2)})},
			}, needs{For: 3 * hour}, "queued_ahead capacity"},
		"and lends them until then": {
			testLab{
				servers: two, entries: entries{held("b", "0,1", 2)},
				waiters: []*Waiter{queued(needs{Nodes: 2, GPUCount: new(2)})},
			}, needs{For: 2 * hour}, "a:0"},

		"preemptible work passes a limit": {
			testLab{servers: one, policy: limit}, needs{Preemptible: true, GPUCount: new(2)}, "a:0,1"},
		"and counts against none": {
			testLab{servers: one, policy: limit, entries: entries{mine(yielding(held("a", "0", 0), 1))}}, needs{},
			"a:1"},
		"it may use a reservation": {
			testLab{servers: one, entries: entries{reservation("a", "0,1", 0, 3)}}, needs{Preemptible: true}, "a:0"},
		"and what a waiter holds back": {
			testLab{servers: one, entries: entries{held("a", "0", 0)}, waiters: []*Waiter{waiting("w", 2, 0)}},
			needs{Preemptible: true}, "a:1"},
		"but not what is being cleared for one": {
			testLab{
				servers: one, entries: entries{yielding(held("a", "0", 0), 1)}, waiters: []*Waiter{waiting("w", 2, 0)},
			}, needs{Preemptible: true}, "queued_ahead"},
		"its GPUs are not granted while it holds them": {
			testLab{servers: one, entries: entries{yielding(held("a", "0,1", 0), 1)}}, needs{}, "capacity"},
	} {
		assert.Equal(t, c.want, outcome(c.lab.plan(t, asking(c.needs))), name)
	}
}

func TestWhoIsAskedToGiveWay(t *testing.T) {
	job := func(ids string, age float64) ledger.Entry { return yielding(held("a", ids, 0), age) }
	mixed := entries{job("0", 1), job("1", 2), job("2,3", 3)}
	for name, c := range map[string]struct {
		entries entries
		demand  *Demand
		want    string
	}{
		"the youngest":                              {mixed, wants(1, 0), "a-a0"},
		"the fewest, however old":                   {mixed, wants(2, 0), "a-a2,3"},
		"the youngest of as few":                    {mixed, wants(3, 0), "a-a0 a-a2,3"},
		"free GPUs are taken first":                 {mixed[:2], wants(3, 0), "a-a0"},
		"no one if ordinary work is in the way too": {entries{job("0,1,2", 1), held("a", "3", 0)}, wants(4, 0), "-"},
		"no one for preemptible work":               {mixed, asking(placement.Requirement{Preemptible: true}), "-"},
		"no one more while one is leaving": {
			append(asked(mixed[1], ledger.Preemption{At: now - 50, GoneBy: now + 10}), mixed[0], mixed[2]), wants(1, 0),
			""},
		"another if that one does not answer": {
			append(asked(mixed[0], ledger.Preemption{At: now - 16}), mixed[1:]...), wants(1, 0), "a-a1"},
		"or does not leave": {
			append(asked(mixed[0], ledger.Preemption{At: now - 99, GoneBy: now - 31}), mixed[1:]...), wants(1, 0),
			"a-a1"},
		"only as many shares as make room": {
			entries{held("a", "1,2,3", 0), yielding(shared("a", "0", 30), 2), yielding(shared("a", "0", 40), 1)},
			asking(placement.Requirement{ShareGB: 40}), "a-a0/40"},
	} {
		got := "-"
		if plan := (testLab{servers: []string{"a:4"}, entries: c.entries}).plan(t,
			c.demand).ByPreempting(); plan != nil {
			var ids []string
			for _, a := range plan.ToAsk() {
				ids = append(ids, a.ID)
			}
			got = strings.Join(ids, " ")
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestFewestIsAsFewAsAnySubset(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 3))
		var sizes []float64
		total := 0.0
		for range 1 + r.IntN(6) {
			sizes = append(sizes, float64(1+r.IntN(4)))
			total += sizes[len(sizes)-1]
		}
		need, least := float64(1+r.IntN(int(total))), len(sizes)
		for subset := range uint(1 << len(sizes)) {
			sum := 0.0
			for i, size := range sizes {
				sum += size * float64(subset>>i&1)
			}
			if sum >= need {
				least = min(least, bits.OnesCount(subset))
			}
		}
		chosen := fewest(sizes, func(size float64) float64 { return size }, need)
		for _, size := range chosen {
			need -= size
		}
		require.Len(t, chosen, least, "seed %d", seed)
		require.LessOrEqual(t, need, 0.0, "seed %d", seed)
	}
}

func TestPrecedenceComesFirstAndPreemptibleWorkLast(t *testing.T) {
	spare := queued(placement.Requirement{Preemptible: true})
	waiters := []*Waiter{spare, waiting("x", 1, 0), waiting("y", 1, 0)}
	for until, want := range map[string][]*Waiter{
		"2027-01-15":           {waiters[2], waiters[1], spare}, // the whole of that day
		"2027-01-15T07:00:00Z": {waiters[1], waiters[2], spare},
	} {
		lab := testLab{servers: []string{"a:1"}, policy: `{"first": [{"user": "Y", "until": "` + until + `"}]}`}
		assert.Equal(t, want, lab.timeline(t).Order(waiters), until)
	}
}
