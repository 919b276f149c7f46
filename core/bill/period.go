package bill

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core/internal/money"
)

// A period is the time from one Unix second up to another. The zero period is a time that the bill does not give.
type period struct{ from, to int64 }

func (p period) isKnown() bool { return p != period{} }

func (p period) compare(other period) int {
	return cmp.Or(cmp.Compare(p.from, other.from), cmp.Compare(p.to, other.to))
}

func timeText(seconds int64) string { return time.Unix(seconds, 0).UTC().Format(time.RFC3339) }

// A sum is what arose for one charge in one period.
type sum struct {
	period
	billed, effective money.Decimal
}

func (s *sum) add(other *sum) {
	s.billed.Add(&other.billed)
	s.effective.Add(&other.effective)
}

func total(sums []*sum) *sum {
	whole := &sum{}
	for _, s := range sums {
		whole.add(s)
	}
	return whole
}

// A Run is the sums of some periods of one length that follow each other, such as the days of a month.
// It has no times if the bill gave none.
type Run struct {
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Billed has an amount for each period, parted by spaces. So has Effective, unless it would be the same.
	Billed    string `json:"billed"`
	Effective string `json:"effective,omitempty"`
}

func runsOf(sums []*sum, currency string) (runs []Run) {
	if len(sums) == 1 && !sums[0].isKnown() {
		return nil
	}
	for len(sums) > 0 {
		n := 1
		for n < len(sums) && sums[n].continues(sums[n-1].period) {
			n++
		}
		var run Run
		if sums[0].isKnown() {
			run.From, run.To = timeText(sums[0].from), timeText(sums[n-1].to)
		}
		run.Billed, run.Effective = amountsOf(sums[:n], currency)
		runs, sums = append(runs, run), sums[n:]
	}
	return runs
}

func (p period) continues(last period) bool {
	return p.from == last.to && p.to-p.from == last.to-last.from
}

func amountsOf(sums []*sum, currency string) (billed, effective string) {
	var billeds, effectives []string
	for _, s := range sums {
		billeds = append(billeds, s.billed.Exact(currency))
		effectives = append(effectives, s.effective.Exact(currency))
	}
	if slices.Equal(billeds, effectives) {
		effectives = nil
	}
	return strings.Join(billeds, " "), strings.Join(effectives, " ")
}

// sums undoes runsOf, and reports whether the charge is valid.
func (c Charge) sums() (all []*sum, ok bool) {
	stated, ok := Run{Billed: c.Billed, Effective: c.Effective}.sums()
	if !ok || len(c.Periods) == 0 {
		return stated, ok
	}
	for _, run := range c.Periods {
		sums, ok := run.sums()
		if !ok {
			return nil, false
		}
		all = append(all, sums...)
	}
	whole := total(all)
	return all, whole.billed.Equals(&stated[0].billed) && whole.effective.Equals(&stated[0].effective)
}

func (r Run) sums() (sums []*sum, ok bool) {
	billed, effective := strings.Split(r.Billed, " "), strings.Split(cmp.Or(r.Effective, r.Billed), " ")
	first, ok := r.firstOf(int64(len(billed)))
	if !ok || len(effective) != len(billed) {
		return nil, false
	}
	for i := range billed {
		shift := int64(i) * (first.to - first.from)
		s := &sum{period: period{first.from + shift, first.to + shift}}
		if !s.billed.Set(billed[i]) || !s.effective.Set(effective[i]) {
			return nil, false
		}
		sums = append(sums, s)
	}
	return sums, true
}

// firstOf is the first of the n periods that the run is cut into.
func (r Run) firstOf(n int64) (first period, ok bool) {
	if r.From == "" && r.To == "" {
		return period{}, n == 1
	}
	from, badFrom := time.Parse(time.RFC3339, r.From)
	to, badTo := time.Parse(time.RFC3339, r.To)
	length := to.Unix() - from.Unix()
	ok = badFrom == nil && badTo == nil && length > 0 && length%n == 0
	return period{from.Unix(), from.Unix() + length/n}, ok
}
