package billing

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// A pricing is a query, with what the ledger says.
type pricing struct {
	*Query
	warnings []reason.Reason
	cycles   [][]string
	// uses is the period's GPU time by who pays for it, and unpaid is the rest. Each list is in order of its spans.
	uses   map[*asset][]usedTime
	unpaid map[unpaidServer][]usedTime
	// seen is how much of an asset's use snapshots have observed.
	seen map[*asset]use.Seen
	// isUsed has the eras in which the ledger has anything, in the period or not, and pkgs has all its packages.
	isUsed map[*era]bool
	pkgs   map[string]bool
	// spellings are the one name of each declared consumer, by its folded name.
	spellings map[string]string
	// isAllTimed is set if every part must remember when it arose, and not only those that a rollup passes on.
	isAllTimed bool
	// portionsOf remembers portions.
	portionsOf map[assetMonth]*account
	// These are used again from asset to asset, since a large lab has hundreds of thousands of charges.
	assetSum     periodSum
	splitter     money.Splitter
	spareAccount *account
}

// usedTime is GPU-milliseconds within one span of the meter, and so within one segment of its asset.
type usedTime struct {
	consumer *consumer
	// The stretch runs from the first use to the span's end.
	stretch
	time float64
}

// A consumer is one that the ledger has. Its rank is its place among those, by name.
type consumer struct {
	name string
	rank int
}

func timeOf(uses []usedTime) (time float64) {
	for _, u := range uses {
		time += u.time
	}
	return time
}

// usesIn takes a time that starts and ends with a span.
func usesIn(uses []usedTime, s stretch) []usedTime {
	after := func(t int64) int { return sort.Search(len(uses), func(i int) bool { return uses[i].to > t }) }
	return uses[after(s.from):after(s.to)]
}

// price sorts a ledger that was read with the query's Meter.
func (q *Query) price(state ledger.State) *pricing {
	state = state.WithOpenMetered()
	p := &pricing{
		Query: q, uses: map[*asset][]usedTime{}, unpaid: map[unpaidServer][]usedTime{}, seen: map[*asset]use.Seen{},
		isUsed: map[*era]bool{}, pkgs: map[string]bool{}, portionsOf: map[assetMonth]*account{},
	}
	for _, h := range state.Meter.Holders {
		p.pkgs[h.Pkg] = true
	}
	for _, a := range state.Allocations() {
		p.pkgs[a.Pkg] = true
	}
	p.chooseSpellings()
	byEra := p.readUses(state)
	for _, e := range q.eras {
		if byEra[e] != nil {
			p.uses[e.payer] = append(byEra[e], p.uses[e.payer]...)
		}
	}
	for _, uses := range p.uses {
		slices.SortFunc(uses, func(a, b usedTime) int {
			if a.to != b.to {
				return cmp.Compare(a.to, b.to)
			}
			return a.consumer.rank - b.consumer.rank
		})
	}
	return p
}

// readUses returns the period's use in the eras that a record pays for, and notes all else that the readings tell.
func (p *pricing) readUses(state ledger.State) map[*era][]usedTime {
	byEra, consumers := map[*era][]usedTime{}, p.consumersOf(state.Meter.Holders)
	// typical is a little over an era's mean number of readings, so that few lists are copied as they grow.
	typical := 0
	for span, tallies := range state.Meter.Spans {
		if p.period.holds(state.Meter.Cuts[span]) {
			typical += len(tallies)
		}
	}
	typical = typical * 9 / 8 / max(1, len(p.eras))
	for r := range state.Readings() {
		span := stretch{state.Meter.Cuts[r.Span], state.Meter.Cuts[r.Span+1]}
		e := eraAt(p.erasOf[r.Server], span.from)
		if !p.period.holds(span.from) {
			p.isUsed[e] = true
			continue
		}
		u := usedTime{consumers[r.Holder], stretch{min(max(span.from, r.First), span.to-1), span.to}, r.Time}
		if e == nil || e.payer == nil {
			server := unpaidIn(r.Server, e)
			p.unpaid[server], p.isUsed[e] = append(p.unpaid[server], u), true
			continue
		}
		if byEra[e] == nil {
			byEra[e] = make([]usedTime, 0, typical)
		}
		byEra[e] = append(byEra[e], u)
		if r.Observed > 0 {
			p.seen[e.payer] = p.seen[e.payer].Plus(use.Seen{Time: r.Observed, Idle: r.Idle})
		}
	}
	for e := range byEra {
		p.isUsed[e] = true
	}
	return byEra
}

func (p *pricing) consumersOf(holders []ledger.Holder) map[*ledger.Holder]*consumer {
	byHolder, all := map[*ledger.Holder]*consumer{}, make([]*consumer, len(holders))
	for i, h := range holders {
		all[i] = &consumer{name: p.spell(h.Pkg)}
		byHolder[&holders[i]] = all[i]
	}
	slices.SortStableFunc(all, func(a, b *consumer) int { return byName(a.name, b.name) })
	for rank, c := range all {
		c.rank = rank
	}
	return byHolder
}

// during is the same pricing, for one of its months.
func (p *pricing) during(month stretch) *pricing {
	q, narrow := *p.Query, *p
	q.period, q.months, narrow.Query = month, []stretch{month}, &q
	return &narrow
}

// counts reports whether an era belongs in a report.
// The time before a server was added does only if the ledger shows it in use then.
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

// isCharged reports whether a resource costs anything. One that has not been bought, or never will be, does not.
func (p *pricing) isCharged(a *asset) bool {
	if a.Status == inventory.Proposed || a.Status == inventory.Ordered {
		return p.req.Forecast && a.Decision != "rejected"
	}
	return a.Status != inventory.Cancelled
}

// figures are the costs of a period, before any filter.
type figures struct {
	parts   []part
	unknown []cost.Unknown
}

// live is the figures that today's records give. Actual ones have the saved bills in the place of the prices
// of every resource that has external_ids.
func (p *pricing) live(isActual bool) (f figures) {
	f.parts = make([]part, 0, p.expectedParts())
	for _, a := range p.assets {
		if isActual && len(a.ExternalIDs()) > 0 {
			continue
		}
		var unpriced []usedTime
		f.parts, unpriced = p.appendParts(f.parts, a, a.lines)
		f.unknown = append(f.unknown, p.unknownOf(a, timeOf(unpriced))...)
	}
	if isActual {
		p.addBilled(&f)
	}
	f.unknown = append(f.unknown, p.unpaidServers()...)
	return f
}

// expectedParts is about how many parts the assets will have, so that a large report is not copied as it grows.
func (p *pricing) expectedParts() (n int) {
	for _, a := range p.assets {
		uses := len(usesIn(p.uses[a], p.period))
		if p.keepsMonths && uses > 0 {
			n += uses + len(p.months)
		} else {
			n += min(uses, len(p.pkgs)) + 1
		}
	}
	return n
}
