package billing

import (
	"cmp"
	"math/big"
	"slices"
	"time"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// An explanation is what statements say of a month beside their lines.
type explanation struct {
	Bases   []cost.Basis   `json:"bases,omitempty"`
	Unknown []borneUnknown `json:"unknown,omitempty"`
}

// A keptBudget is what one with dates was charged in a closed month. It is there even if that was nothing.
type keptBudget struct {
	Key  string `json:"key"`
	Unit string `json:"unit"`
	cost.Charges
}

func (k keptBudget) check() error {
	amounts := []string{}
	for _, l := range k.Lines {
		amounts = append(amounts, cmp.Or(l.Amount, "0"), cmp.Or(l.Charged, "0"))
	}
	for _, u := range k.Unknown {
		if u.Currency != "" {
			amounts = append(amounts, u.Amount)
		}
	}
	if slices.ContainsFunc(amounts, func(amount string) bool { return money.ParseSigned(amount) == nil }) {
		return reason.Refuse(reason.InvalidField, "an amount of one of its budgets is not a number")
	}
	return nil
}

// keptFor is nil if the month is open, or was closed before there was such a budget.
func (c *count) keptFor(b *budget) *keptBudget {
	closed := c.closed[c.month]
	if closed == nil || !b.isDated() {
		return nil
	}
	key := b.key()
	if i := slices.IndexFunc(closed.Budgets, func(k keptBudget) bool { return k.Key == key }); i >= 0 {
		return &closed.Budgets[i]
	}
	return nil
}

// firstCharged is the start of the first closed month in which any of some budgets was charged, if that is before a
// time. It can be, since a budget's dates may be edited.
func (p Papers) firstCharged(spendings []*spending, first int64) int64 {
	isDated := map[string]bool{}
	for _, s := range spendings {
		if s.isDated() {
			isDated[s.key()] = true
		}
	}
	for _, f := range p {
		start, err := time.Parse(closedPath("2006-01"), f.Path)
		if err != nil || start.UnixMilli() >= first || len(isDated) == 0 {
			continue
		}
		closed, _ := p.closed(monthOf(start.UnixMilli())) // one that cannot be read is refused where it is needed
		if slices.ContainsFunc(closed.Budgets, func(k keptBudget) bool { return isDated[k.Key] && len(k.Lines) > 0 }) {
			first = start.UnixMilli()
		}
	}
	return first
}

func (c *count) remark(format string, args ...any) {
	r := reason.New(cost.CodeClosedOtherwise, format, args...).
		WithHint("to go by today's files, reopen the month and close it again")
	if !slices.ContainsFunc(c.remarks, func(earlier reason.Reason) bool { return earlier.Message == r.Message }) {
		c.remarks = append(c.remarks, r)
	}
}

// asClosed notes what the grants had borne of each entry as the month was closed, even those that have gone since.
// A closed row does not say when its cost arose, so that is taken from the live entries.
func (c *count) asClosed(closed *closedMonth, entries, live []*entry) []*entry {
	if closed.Actual == nil && len(c.billed[c.month]) > 0 {
		c.remark("%s was closed before its bill was saved, so budgets count its prices", c.month)
	}
	granted := money.Sums[entryKey]{}
	for _, k := range closed.Budgets {
		for _, l := range k.Lines {
			if l.Amount != "" {
				granted.Add(entryKey{l.ResourceID, l.Consumer, l.Currency}, money.ParseSigned(l.Amount))
			}
		}
	}
	today := map[entryKey]*entry{}
	for _, e := range live {
		today[e.entryKey()] = e
	}
	for _, e := range entries {
		if same := today[e.entryKey()]; same != nil {
			e.cost, e.use = same.cost, same.use
		}
		if borne := granted[e.entryKey()]; borne != nil && e.units.Sign() != 0 {
			e.granted = new(big.Rat).Quo(borne, e.value())
		}
	}
	return entries
}

// settledCharges are those that the month was closed with, if it was, or else today's.
func (c *count) settledCharges(s *spending) cost.Charges {
	today, kept := *c.charges[s], c.keptFor(s.budget)
	if kept == nil {
		return today
	}
	if kept.Unit != s.unit && len(kept.Lines) > 0 {
		return cost.Charges{Lines: []cost.Line{}, Unknown: []cost.Unknown{{
			ResourceID: s.title(),
			Reason:     "the month was closed with it in " + kept.Unit + "; reopen it, and close it again",
		}}}
	}
	isAlike := func(a, b cost.Line) bool {
		return a.Consumer == b.Consumer && a.Share == b.Share && (a.Charged == "") == (b.Charged == "")
	}
	if !slices.EqualFunc(kept.Lines, today.Lines, isAlike) {
		c.remark("%s keeps the charges that %s was closed with, though today's would differ", s.title(), c.month)
	}
	return kept.Charges
}

// keepBudgets counts a month that is being closed.
func (g Budgeting) keepBudgets(m *closedMonth, state ledger.State) error {
	counts, err := g.count(g.price(state), state)
	if err != nil {
		return err
	}
	m.Explained = &counts[0].explained
	for _, s := range g.asked {
		charges := s.charges[m.Month]
		charges.Lines = append([]cost.Line{}, charges.Lines...)
		m.Budgets = append(m.Budgets, keptBudget{s.key(), s.unit, charges})
	}
	return nil
}
