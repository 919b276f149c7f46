package books

import (
	"cmp"
	"strings"

	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// A pricing is a query, with what the ledger says.
type pricing struct {
	*Query
	warnings []reason.Reason
	cycles   [][]string
	// uses is the period's GPU time by who pays for it, and unpaid is the rest.
	uses   map[*asset][]usedTime
	unpaid map[unpaidServer]float64
	// isUsed has the eras in which the ledger has anything, in the period or not, and pkgs has all its packages.
	isUsed map[*era]bool
	pkgs   map[string]bool
	// spellings are the one name of each declared consumer, by its folded name.
	spellings map[string]string
	// portionsOf remembers portions.
	portionsOf map[*asset][]*charge
}

// usedTime is GPU time that lies within one of its asset's segments.
type usedTime struct {
	ledger.Reading
	start int64
}

// price sorts a ledger that was read with the query's Meter.
func (q *Query) price(state ledger.State) *pricing {
	p := &pricing{
		Query: q, uses: map[*asset][]usedTime{}, unpaid: map[unpaidServer]float64{},
		isUsed: map[*era]bool{}, pkgs: map[string]bool{}, portionsOf: map[*asset][]*charge{},
	}
	for _, reading := range state.Readings() {
		start := state.Meter.Cuts[reading.Span]
		e := eraAt(q.erasOf[reading.Server], start)
		p.isUsed[e], p.pkgs[reading.Pkg] = true, true
		switch {
		case !q.period.holds(start):
		case e == nil || e.payer == nil:
			p.unpaid[unpaidIn(reading.Server, e)] += reading.Time
		default:
			p.uses[e.payer] = append(p.uses[e.payer], usedTime{reading, start})
		}
	}
	for _, a := range state.Allocations() {
		p.pkgs[a.Pkg] = true
	}
	p.chooseSpellings()
	return p
}

// counts is false for the time before a server was added, unless the ledger shows it in use then.
func (p *pricing) counts(e *era) bool { return !e.server.IfUsed || p.isUsed[e] }

func (p *pricing) gpusAt(a *asset, t int64) (gpus int) {
	for _, e := range a.eras {
		if e.holds(t) && p.counts(e) {
			gpus += e.gpus
		}
	}
	return gpus
}

// chooseSpellings gives consumers whose names differ only by case or spaces one name. That is a resource's id if
// there is one, or else the name in lower case if anyone writes it so, or else the first.
func (p *pricing) chooseSpellings() {
	p.spellings = map[string]string{}
	for _, a := range p.assets {
		for _, name := range a.Consumers.Actual {
			name = strings.TrimSpace(name)
			folded := text.Fold(name)
			chosen, isChosen := p.spellings[folded]
			switch {
			case p.byID[chosen] != nil:
			case p.byID[name] != nil:
				p.spellings[folded] = name
			case p.byID[folded] != nil || p.pkgs[folded] || name == folded:
				p.spellings[folded] = folded
			case !isChosen:
				p.spellings[folded] = name
			}
		}
	}
}

func (p *pricing) spell(consumer string) string {
	return cmp.Or(p.spellings[text.Fold(consumer)], consumer, unknownKey)
}

// isCharged is false for what has not been bought, or never will be.
func (p *pricing) isCharged(a *asset) bool {
	if a.Status == inventory.Proposed || a.Status == inventory.Ordered {
		return p.req.Forecast && a.Decision != "rejected"
	}
	return a.Status != inventory.Cancelled
}

// monthAt is "" for a query that does not go by months.
func (q *Query) monthAt(t int64) string {
	if !q.isMonthly {
		return ""
	}
	return monthOf(t)
}

// figures are the costs of a period, before any filter.
type figures struct {
	parts   []part
	unknown []Unknown
}

// live is the figures that today's records give.
func (p *pricing) live() (f figures, err error) {
	for _, a := range p.assets {
		if !p.req.Actual || len(a.ExternalIDs()) == 0 {
			p.addPlanned(&f, a)
		}
	}
	if p.req.Actual {
		p.addBilled(&f)
	}
	f.unknown = append(f.unknown, p.unpaidServers()...)
	if p.req.Rollup {
		f.parts, err = p.rolledUp(f.parts)
	}
	return f, err
}

// addPlanned adds what an asset's cost lines give.
func (p *pricing) addPlanned(f *figures, a *asset) {
	if !p.isCharged(a) {
		f.unknown = append(f.unknown, p.usedUnbought(a)...)
		return
	}
	t := p.tabOf(a, a)
	f.unknown = append(f.unknown, p.unknownOf(a, t.unpriced)...)
	f.parts = append(f.parts, p.partsOf(a, t.sorted())...)
	if p.isMonthly {
		f.parts = append(f.parts, p.paymentsOf(a)...)
	}
}
