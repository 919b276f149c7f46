package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKey(t *testing.T) {
	key := func(change func(*Demand)) Key {
		d := wants(1, 1)
		d.GPUType, d.Tags = "a100", []string{"x", "y"}
		change(d)
		return d.Key()
	}
	same := key(func(*Demand) {})
	for name, c := range map[string]struct {
		change func(*Demand)
		isSame bool
	}{
		"tags in another order":   {func(d *Demand) { d.Tags = []string{"y", "x"} }, true},
		"a type in another case":  {func(d *Demand) { d.GPUType = "A100" }, true},
		"what a probe has missed": {func(d *Demand) { d.Hidden = []string{"GPU-a"} }, true},
		"another count":           {func(d *Demand) { d.Count++ }, false},
		"another length":          {func(d *Demand) { d.For++ }, false},
		"another experiment":      {func(d *Demand) { d.Exp = "other" }, false},
		"a named server":          {func(d *Demand) { d.Servers = []string{"a"} }, false},
	} {
		assert.Equal(t, c.isSame, key(c.change) == same, name)
	}
}

// A queueStore is queue.json, and a process that has read it before.
type queueStore struct {
	file  []byte
	cache QueueCache
}

func (s *queueStore) poll(t *testing.T, seconds float64, user string, d *Demand) (place int) {
	q := s.cache.Open(s.file, now+seconds)
	waiters, me := q.With(Ticket{user, "ticket"}, d)
	require.NoError(t, q.Keep(me, 0))
	if q.Changed {
		s.file = q.Encode()
	}
	return slices.Index(waiters, me) + 1
}

func TestAPlaceIsKeptByAskingAgain(t *testing.T) {
	var s queueStore
	for i, step := range []struct {
		seconds     float64
		user        string
		count, want int
	}{
		{0, "first", 1, 1},
		{1, "second", 1, 2},
		{9, "second", 1, 2},
		{11, "second", 1, 1}, // the first has let its lease run out
		{12, "first", 1, 1},  // and is back in time to have its place again
		{13, "second", 1, 2},
		{14, "first", 2, 3}, // another request starts at the back
		{200, "second", 1, 1},
	} {
		assert.Equal(t, step.want, s.poll(t, step.seconds, step.user, wants(step.count, 0)), "step %d", i)
	}
}

func TestAReaderThatRemembersTheQueueSeesWhatANewOneDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var s queueStore
	for step := range 300 {
		seconds := float64(step) * 0.37
		s.poll(t, seconds, fmt.Sprint("user", r.IntN(12)), wants(1+r.IntN(2), 0))
		require.Equal(t, new(QueueCache).Open(s.file, now+seconds).rows, s.cache.Open(s.file, now+seconds).rows)
	}
}
