package billing

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/ledger"
)

// A clusterUse is one consumer's time on one type of a cluster's GPUs, in one month.
type clusterUse struct {
	consumer, gpuType string
	when              timing
}

type clusterMonth struct{ server, month string }

// serverNow follows a server that has been renamed since a budget named it. It is "" if there is no such server.
func (b *Books) serverNow(name string, renames ledger.Renames) string {
	if b.erasOf[name] == nil {
		name = renames.NameNow(name, 0)
	}
	if b.erasOf[name] == nil {
		return ""
	}
	return name
}

// clusterUses reads the ledger for the budgets of service units, and gives each its server's name of today.
func (p *pricing) clusterUses(state ledger.State, all []*spending) map[clusterMonth][]clusterUse {
	isCounted := map[string]bool{}
	for _, s := range all {
		if s.server != "" {
			s.server = cmp.Or(p.serverNow(s.server, state.Meter.Renames), s.server)
			isCounted[s.server] = true
		}
	}
	if len(isCounted) == 0 {
		return nil
	}
	uses, types := map[clusterMonth][]clusterUse{}, typesOf(p.eras, true)
	for r := range state.Readings() {
		span := stretch{state.Meter.Cuts[r.Span], state.Meter.Cuts[r.Span+1]}
		if !isCounted[r.Server] || !p.period.holds(span.from) {
			continue
		}
		e, key := eraAt(p.erasOf[r.Server], span.from), clusterMonth{r.Server, monthOf(span.from)}
		u := clusterUse{
			consumer: p.spell(r.Pkg), gpuType: text.Fold(cmp.Or(r.GPUType, types[e][r.GPUID], types[e][""])),
		}
		span.from = min(max(span.from, r.First), span.to-1)
		i, isKnown := slices.BinarySearchFunc(uses[key], u, func(a, b clusterUse) int {
			return cmp.Or(byName(a.consumer, b.consumer), cmp.Compare(a.gpuType, b.gpuType))
		})
		if !isKnown {
			uses[key] = slices.Insert(uses[key], i, u)
		}
		uses[key][i].when = append(uses[key][i].when, piece{span, new(big.Rat), r.Time})
	}
	return uses
}

func (c *count) countServiceUnits(uses map[clusterMonth][]clusterUse) {
	for _, s := range c.spendings {
		if s.unit != cost.ServiceUnits {
			continue
		}
		if c.erasOf[s.server] == nil {
			c.charges[s].Unknown = []cost.Unknown{{Server: s.server, Reason: "no server has that name"}}
		}
		for _, u := range uses[clusterMonth{s.server, c.month}] {
			c.countClusterUse(s, u)
		}
	}
}

func (c *count) countClusterUse(s *spending, u clusterUse) {
	whole, when, charges := u.when.whole(), c.timeProfile(u.when), c.charges[s]
	share, gpuType := when.borneBy(s.budget, u.consumer), cmp.Or(u.gpuType, unknownKey)
	weight := s.weights[u.gpuType]
	if len(s.weights) == 0 {
		weight = big.NewRat(1, 1)
	}
	if weight != nil {
		units := times(hoursOf(whole.time), weight)
		s.addToPace(u.consumer, times(units, when.within(s.period)), stretch{whole.from, forever})
	}
	switch {
	case share.Sign() == 0:
	case weight == nil:
		rough, _ := share.Float64()
		charges.Unknown = append(charges.Unknown, cost.Unknown{
			Server: s.server, GPUHours: hours(whole.time * rough), Reason: "its budget has no weight for " + gpuType,
		})
	default:
		l := lineOfHours(u.consumer, whole.time, share, weight)
		l.GPUType, l.Rate = gpuType, quantity(weight)
		charges.Lines = append(charges.Lines, l)
	}
}
