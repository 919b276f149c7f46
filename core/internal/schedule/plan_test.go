package schedule

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

type entries = []ledger.Entry

func TestPlan(t *testing.T) {
	one, two := []string{"a:2"}, []string{"a:2", "b:2"}
	const outOfService = `{"name": "a", "kind": "ssh",
		"gpus": [{"type": "t", "count": 2, "out_of_service": {"0": "fan"}}]}`
	sized := func(name string, gb int) string {
		return fmt.Sprintf(`{"name": %q, "kind": "ssh", "gpus": [{"type": "t", "count": 1, "mem_gb": %d}]}`, name, gb)
	}
	for name, c := range map[string]struct {
		lab    testLab
		demand *Demand
		want   string
	}{
		"the first server wins a tie": {testLab{servers: two}, wants(1, 0), "a:0"},
		"idle capacity is used first": {testLab{servers: two, seen: map[string]string{"b": "ii"}}, wants(1, 0), "b:0"},
		"the smallest card that will do is taken": {
			testLab{servers: []string{sized("a", 80), sized("b", 24)}}, wants(1, 0), "b:0"},
		"no server is large enough": {testLab{servers: two}, wants(3, 0), "capacity"},

		"an allocation holds its GPU": {testLab{servers: one, entries: entries{held("a", "0", 1)}}, wants(1, 0), "a:1"},
		"it does so past its expected end": {
			testLab{servers: one, entries: entries{held("a", "0,1", -1)}}, wants(1, 0), "capacity"},
		"it does so against a demand that names it": {
			testLab{servers: one, entries: entries{held("a", "0", 1)}}, wants(1, 0, "0"), "gpu_held"},
		"beside one by count, the grant is by count": {
			testLab{servers: one, entries: entries{heldByCount("a", 1)}}, wants(1, 0), "a:"},

		"a stray holds its GPU":   {testLab{servers: one, seen: map[string]string{"a": "bi"}}, wants(2, 0), "busy_now"},
		"a stray can be named":    {testLab{servers: one, seen: map[string]string{"a": "bi"}}, wants(1, 0, "0"), "a:0"},
		"a faulty card is passed": {testLab{servers: one, seen: map[string]string{"a": "fi"}}, wants(1, 0), "a:1"},
		"a faulty card can be named": {
			testLab{servers: one, seen: map[string]string{"a": "fi"}}, wants(1, 0, "0"), "a:0"},
		"one that is out of service cannot": {testLab{servers: []string{outOfService}}, wants(1, 0, "0"),
			"gpu_ineligible"},

		"work may end before a reservation": {
			testLab{servers: one, entries: entries{reservation("a", "0,1", 2, 3)}}, wants(2, 2), "a:0,1"},
		"work may not run into one": {
			testLab{servers: one, entries: entries{reservation("a", "0,1", 2, 3)}}, wants(1, 2.1), "reserved"},
		"work of unknown length needs an hour before one": {
			testLab{servers: one, entries: entries{reservation("a", "0,1", 0.5, 3)}}, wants(1, 0), "reserved"},
		"a reservation moves off a GPU that will not be free": {
			testLab{servers: one, entries: entries{held("a", "0", 9), reservation("a", "0", 2, 3)}},
			wants(1, 5), "reserved"},

		"a waiter whose turn has come is promised its GPUs": {
			testLab{servers: one, waiters: []*Waiter{waiting("w", 1, 0)}}, wants(1, 0), "a:1"},
		"a waiter holds GPUs back": {
			testLab{servers: one, entries: entries{held("a", "0", 2)}, waiters: []*Waiter{waiting("w", 2, 0)}},
			wants(1, 3), "queued_ahead"},
		"it lends them until its start": {
			testLab{servers: one, entries: entries{held("a", "0", 2)}, waiters: []*Waiter{waiting("w", 2, 0)}},
			wants(1, 2), "a:1"},
		"it lends none against an unknown end": {
			testLab{servers: one, entries: entries{held("a", "0", 0)}, waiters: []*Waiter{waiting("w", 2, 0)}},
			wants(1, 0.1), "queued_ahead"},
		"it holds back only where it would start soonest": {
			testLab{
				servers: two, entries: entries{held("a", "0", 2), held("b", "0", 5)},
				waiters: []*Waiter{waiting("w", 2, 0)},
			}, wants(1, 0), "b:1"},
		"without backfill it holds back all that it could use": {
			testLab{
				servers: two, entries: entries{held("a", "0", 2), held("b", "0", 5)},
				waiters: []*Waiter{waiting("w", 2, 0)}, policy: `{"backfill": false}`,
			}, wants(1, 0.1), "queued_ahead"},
		"one whom a stray keeps out holds up no one": {
			testLab{servers: one, seen: map[string]string{"a": "bi"}, waiters: []*Waiter{waiting("w", 2, 0)}},
			wants(1, 0), "a:1"},

		"a limit counts what is held": {
			testLab{servers: one, entries: entries{held("a", "0", 1)}, policy: `{"limits": [{"pkg": "p", "gpus": 1}]}`},
			wants(1, 0), "over_limit"},
		"a limit counts what is promised": {
			testLab{
				servers: one, waiters: []*Waiter{waiting("me", 1, 0)}, policy: `{"limits": [{"user": "*", "gpus": 1}]}`,
			},
			wants(1, 0), "over_limit"},
		"max_for bounds a length": {testLab{servers: one, policy: `{"max_for": "1h"}`}, wants(1, 2), "over_max_for"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, outcome(c.lab.plan(t, c.demand))) })
	}
}

func TestEveryPartNeedsAServerOfItsOwn(t *testing.T) {
	lab := testLab{servers: []string{"a:2", "b:2", "c:2"}, entries: entries{held("b", "0", 1)}}
	d := wants(2, 0)
	d.Parts = 2
	assert.Equal(t, "a:0,1 c:0,1", outcome(lab.plan(t, d)))
	d.Parts = 3
	assert.False(t, lab.plan(t, d).Fits())
	assert.False(t, lab.plan(t, d).CanNeverFit())
	d.Parts = 4
	assert.True(t, lab.plan(t, d).CanNeverFit())
}

func TestStart(t *testing.T) {
	full := entries{held("a", "0", 1), held("a", "1", 4)}
	for name, c := range map[string]struct {
		lab    testLab
		demand *Demand
		// hours is negative where the start is unknown.
		hours float64
		basis string
	}{
		"one GPU comes free first": {testLab{entries: full}, wants(1, 0), 1, "a-a0 (holder, p) is expected to end"},
		"two take the later end":   {testLab{entries: full}, wants(2, 0), 4, "a-a1 (holder, p) is expected to end"},
		"a waiter ahead goes first": {
			testLab{entries: full, waiters: []*Waiter{waiting("w", 2, 3)}}, wants(1, 0), 7, "w (p/) is ahead"},
		"a reservation is waited out": {
			testLab{entries: append(entries{reservation("a", "0,1", 5, 6)}, full...)}, wants(2, 2), 6,
			"the reservation"},
		"no expected end": {testLab{entries: entries{held("a", "0", 0)}}, wants(2, 0), -1, "has no expected end"},
		"an overrun":      {testLab{entries: entries{held("a", "0", -1)}}, wants(2, 0), -1, "past its expected end"},
		"a stray":         {testLab{seen: map[string]string{"a": "bi"}}, wants(2, 0), -1, "busy when last seen"},
	} {
		t.Run(name, func(t *testing.T) {
			c.lab.servers = []string{"a:2"}
			start := c.lab.plan(t, c.demand).Start()
			assert.Contains(t, start.Basis, c.basis)
			if c.hours < 0 {
				assert.Nil(t, start.ExpectedStart)
			} else {
				assert.Equal(t, new(now+c.hours*hour), start.ExpectedStart)
			}
		})
	}
}

func TestWindowAt(t *testing.T) {
	lab := testLab{servers: []string{"a:3"}, entries: entries{
		held("a", "0", 0), held("a", "1", 1), reservation("a", "2", 2, 3),
	}}
	windowAt := func(count int, hours float64) (Window, error) {
		w, err := lab.plan(t, wants(count, 1)).Verdicts()[0].windowAt(now + hours*hour)
		w.pairing = pairing{}
		return w, err
	}
	sure, err := windowAt(1, 2)
	require.NoError(t, err)
	assert.Equal(t, Window{Start: now + 2*hour, GPUIDs: []string{"1"}, GPUType: "t"}, sure)

	unsure, err := windowAt(2, 2)
	require.NoError(t, err)
	assert.Equal(t, []reason.Code{placement.CodeInTheWay}, reason.Codes(unsure.Warnings))

	_, err = windowAt(3, 2)
	assert.True(t, reason.Of(err).Has(placement.CodeReserved))
}

func TestOrder(t *testing.T) {
	waiters := []*Waiter{waiting("holder", 1, 9), waiting("slow", 1, 0), waiting("quick", 1, 1)}
	for policy, want := range map[string]string{
		`{"order": "arrival"}`:                        "holder slow quick",
		`{"order": "shortest"}`:                       "quick holder slow",
		`{"order": "fair"}`:                           "slow quick holder",
		`{"limits": [{"user": "holder", "gpus": 1}]}`: "slow quick holder",
	} {
		timeline := testLab{servers: []string{"a:1"}, entries: entries{held("a", "0", 1)}, policy: policy}.timeline(t)
		var users []string
		for _, w := range timeline.Order(waiters) {
			users = append(users, w.User)
		}
		assert.Equal(t, want, strings.Join(users, " "), policy)
	}
}
