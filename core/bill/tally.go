package bill

import (
	"slices"
	"strings"
)

// Grain is how finely sums are kept. A large bill has a coarse one, so that its sums stay few.
type Grain int

const (
	byPeriod Grain = iota
	byDay
	byMonth
)

// How many sums may be kept before the grain becomes coarser.
const (
	mostPeriodsOfFile = 10_000
	mostSums          = 100_000
)

const day = 24 * 3600

// bucket is the same for the periods that the grain adds up.
func (g Grain) bucket(p period) period {
	switch {
	case g == byPeriod || !p.isKnown():
		return p
	case g == byDay:
		return period{p.from / day, (p.to + day - 1) / day}
	}
	return period{0, 1}
}

// A tally adds sums up by their subject and period.
type tally struct {
	grain Grain
	// mostPeriods is how many sums it keeps at the finest grain.
	mostPeriods int
	subjects    []Subject
	// numbers are places among the subjects, by their keys as one text, which is faster to find than several.
	numbers map[string]int
	key     []byte
	sums    map[slot]*sum
}

type slot struct {
	subject int
	bucket  period
}

func newTally(grain Grain, mostPeriods int) *tally {
	return &tally{grain: grain, mostPeriods: mostPeriods, numbers: map[string]int{}, sums: map[slot]*sum{}}
}

// add leaves the sum that it is given as it was.
func (t *tally) add(subject Subject, s *sum) {
	t.key = t.key[:0]
	for _, text := range subject.key() {
		t.key = append(append(t.key, text...), partition)
	}
	number, isKnown := t.numbers[string(t.key)]
	if !isKnown {
		// A cell is a part of its row, which the tally must not keep alive.
		for _, text := range subject.texts() {
			*text = strings.Clone(strings.ToValidUTF8(*text, "\uFFFD"))
		}
		number = len(t.subjects)
		t.subjects, t.numbers[string(t.key)] = append(t.subjects, subject), number
	}
	t.put(number, s)
	for t.isTooFine() {
		t.coarsen()
	}
}

func (t *tally) put(subject int, s *sum) {
	at := slot{subject, t.grain.bucket(s.period)}
	kept := t.sums[at]
	if kept == nil {
		kept = &sum{period: s.period}
		t.sums[at] = kept
	}
	kept.from, kept.to = min(kept.from, s.from), max(kept.to, s.to)
	kept.add(s)
}

func (t *tally) isTooFine() bool {
	if t.grain == byPeriod {
		return len(t.sums) > t.mostPeriods
	}
	return t.grain == byDay && len(t.sums) > mostSums
}

func (t *tally) coarsen() {
	finer := t.sums
	t.grain, t.sums = t.grain+1, map[slot]*sum{}
	for at, s := range finer {
		t.put(at.subject, s)
	}
}

func (t *tally) addItems(items []item) {
	for _, it := range items {
		for _, s := range it.sums {
			t.add(it.Subject, s)
		}
	}
}

// items are in order.
func (t *tally) items() []item {
	items := make([]item, len(t.subjects))
	for at, s := range t.sums {
		items[at.subject].sums = append(items[at.subject].sums, s)
	}
	for i := range items {
		items[i].Subject = t.subjects[i]
		slices.SortFunc(items[i].sums, func(a, b *sum) int { return a.compare(b.period) })
	}
	slices.SortFunc(items, func(a, b item) int { return a.compare(b.Subject) })
	return items
}
