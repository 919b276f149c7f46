package bill

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/reason"
)

// A statement is what some files bill, arranged to tell which earlier sums they restate.
// To restate a sum is to bill its resource, in its category, for some of its time.
type statement map[resource][]item

type resource struct{ month, id, service, currency string }

// resource ignores letter case, since providers spell an id in either.
func (s Subject) resource() resource {
	return resource{s.Month, strings.ToLower(s.ID), strings.ToLower(s.serviceIfUnnamed()), s.Currency}
}

// couldBe reports whether two charges for one resource agree in all that both of their bills say.
func (s Subject) couldBe(other Subject) bool {
	agree := func(a, b string) bool { return a == "" || b == "" || strings.EqualFold(a, b) }
	return agree(s.SubAccount, other.SubAccount) && agree(s.Category, other.Category) &&
		agree(s.Account, other.Account) && agree(s.Provider, other.Provider)
}

func statementOf(items []item) statement {
	st := statement{}
	for _, it := range items {
		st[it.resource()] = append(st[it.resource()], it)
	}
	return st
}

// An overlap is earlier sums, parted by what a statement does to them.
type overlap struct {
	kept, restated []item
	// partly are those of the restated for which the statement leaves out some of the time.
	partly []item
}

// effort counts down the comparisons that one request may take.
type effort int

const mostComparisons effort = 200_000_000

func (st statement) overlapWith(earlier []item, left *effort) (o overlap, err error) {
	for _, it := range earlier {
		candidates := st[it.resource()]
		billed := timeBilled(candidates, it.Subject, left)
		*left -= effort(1 + len(candidates) + len(it.sums))
		if *left < 0 {
			return o, reason.Refuse(reason.TooLarge, "these files have too many charges to compare; give fewer at once")
		}
		o.kept = appendSums(o.kept, it, func(p period) bool { return !billed.touches(p) })
		o.restated = appendSums(o.restated, it, billed.touches)
		o.partly = appendSums(o.partly, it, func(p period) bool { return billed.touches(p) && !billed.covers(p) })
	}
	return o, nil
}

func appendSums(items []item, it item, isWanted func(period) bool) []item {
	it.sums = slices.DeleteFunc(slices.Clone(it.sums), func(s *sum) bool { return !isWanted(s.period) })
	if len(it.sums) == 0 {
		return items
	}
	return append(items, it)
}

// A coverage is periods in order, none of which meets the next.
type coverage []period

var allTime = coverage{{0, 1 << 62}}

// timeBilled is the time for which some items bill a subject. A sum with no period could be for any.
func timeBilled(items []item, subject Subject, left *effort) (c coverage) {
	var periods []period
	for _, it := range items {
		if it.couldBe(subject) {
			for _, s := range it.sums {
				periods = append(periods, s.period)
			}
		}
	}
	*left -= effort(len(periods))
	slices.SortFunc(periods, period.compare)
	for _, p := range periods {
		switch last := len(c) - 1; {
		case !p.isKnown():
			return allTime
		case last >= 0 && p.from <= c[last].to:
			c[last].to = max(c[last].to, p.to)
		default:
			c = append(c, p)
		}
	}
	return c
}

// firstIn is the first of its periods that has some time in common with another.
func (c coverage) firstIn(p period) (first period, found bool) {
	i := sort.Search(len(c), func(i int) bool { return c[i].to > p.from })
	if i == len(c) {
		return period{}, false
	}
	return c[i], !p.isKnown() || c[i].from < p.to
}

func (c coverage) touches(p period) bool {
	_, found := c.firstIn(p)
	return found
}

// covers takes a period that it touches. A sum whose period is not known can only be replaced whole.
func (c coverage) covers(p period) bool {
	first, _ := c.firstIn(p)
	liesWithin := first.from <= p.from && p.to <= first.to
	return !p.isKnown() || liesWithin
}

// describe names the first sum of some items, and counts the others.
func describe(items []item) string {
	first, s := items[0], items[0].sums[0]
	what := fmt.Sprintf("%s %s for %.200s", s.billed.Exact(first.Currency), first.Currency,
		cmp.Or(first.ID, first.Service, "no resource"))
	if first.Category != "" {
		what += fmt.Sprintf(" (%.40s)", first.Category)
	}
	if s.isKnown() {
		short := func(t int64) string { return strings.TrimSuffix(timeText(t), "T00:00:00Z") }
		what += " from " + short(s.from) + " to " + short(s.to)
	} else {
		what += " in " + first.Month
	}
	others := -1
	for _, it := range items {
		others += len(it.sums)
	}
	if others > 0 {
		what += fmt.Sprintf(", and %d more, %s in all", others, billedIn(items))
	}
	return what
}

// billedIn is the total of some items, in each of their currencies.
func billedIn(items []item) string {
	totals := money.Sums[string]{}
	for _, it := range items {
		totals.Add(it.Currency, total(it.sums).billed.Rat())
	}
	var texts []string
	for _, currency := range slices.Sorted(maps.Keys(totals)) {
		texts = append(texts, money.Exact(totals[currency], currency)+" "+currency)
	}
	return strings.Join(texts, " and ")
}
