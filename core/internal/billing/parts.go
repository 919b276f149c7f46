package billing

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
)

// noReef is the share of a resource that no reef claims.
const noReef = "(no reef)"

// A part is an amount in minor units, with every key that a report can go by.
type part struct {
	cost.Keys
	month, currency string
	nature          nature
	units           *big.Int
	// time is GPU-milliseconds.
	time     float64
	isClosed bool
	// since and when are those of its charge. A closed part has neither.
	since int64
	when  timing
}

// A nature is how a part relates to the money that was paid.
type nature string

const (
	// accrued is paid as it is incurred, and prepaid was paid before.
	accrued nature = ""
	prepaid nature = "prepaid"
	// bought and renewed are payments ahead. They are no cost, since the prepaid parts are that.
	bought  nature = "bought"
	renewed nature = "renewed"
)

func (p part) isPayment() bool { return p.nature == bought || p.nature == renewed }

func (p part) value() *big.Rat { return money.Value(p.units, p.currency) }

// without is the parts themselves, and no copy, if none is unwanted.
func without(parts []part, isUnwanted func(part) bool) []part {
	if !slices.ContainsFunc(parts, isUnwanted) {
		return parts
	}
	return slices.DeleteFunc(slices.Clone(parts), isUnwanted)
}

func costsAmong(parts []part) []part { return without(parts, part.isPayment) }

// add makes it the sum of itself and another.
func (p *part) add(other *part) {
	p.units = new(big.Int).Add(p.units, other.units)
	p.time, p.since, p.when = p.time+other.time, min(p.since, other.since), p.when.plus(other.when)
}

// mergedParts adds up those that differ only in their amounts.
func mergedParts(parts []part) (merged []part) {
	type key struct {
		cost.Keys
		month, currency string
		nature          nature
	}
	places := map[key]int{}
	for _, one := range parts {
		k := key{one.Keys, one.month, one.currency, one.nature}
		if i, isKnown := places[k]; isKnown {
			merged[i].add(&one)
		} else {
			places[k], merged = len(merged), append(merged, one)
		}
	}
	return merged
}

// appendParts prices an asset's use by some of its lines, and also returns the use that they do not cover.
// Each month is rounded by itself, so that it has one figure in any report.
func (p *pricing) appendParts(parts []part, a *asset, lines []line) (_ []part, unpriced []usedTime) {
	if !p.isCharged(a) {
		return parts, usesIn(p.uses[a], p.period)
	}
	for _, month := range p.months {
		if a.eras == nil && !slices.ContainsFunc(lines, func(l line) bool { return l.overlaps(month) }) {
			continue
		}
		t := (&monthCharges{pricing: p, asset: a, lines: lines, spare: p.spareAccount}).fill(month)
		unpriced = append(unpriced, t.unpriced...)
		for _, acc := range t.accounts {
			decimals, _ := money.Decimals(acc.currency)
			units := money.Round(acc.total(), decimals)
			if p.keepsMonths {
				parts = append(parts, split(a, acc, month, units)...)
			} else {
				p.assetSum.add(sharesOf(a, acc, units, &p.splitter))
			}
			p.spareAccount = acc
		}
	}
	if p.keepsMonths {
		return append(parts, p.paymentsOf(a, lines)...), unpriced
	}
	return p.assetSum.moveTo(parts, a), unpriced
}

func (a *asset) keys() cost.Keys {
	return cost.Keys{
		ResourceID: a.ID, Kind: a.Kind, Owner: cmp.Or(a.Owner, unknownKey), Provider: cmp.Or(a.Provider, unknownKey),
	}
}

// paymentsOf are what is paid ahead for some of an asset's lines within the period.
func (p *pricing) paymentsOf(a *asset, lines []line) (parts []part) {
	for _, l := range lines {
		decimals, _ := money.Decimals(l.Currency)
		for _, due := range l.payments(p.period) {
			acc, moment := newAccount(l.Currency), stretch{due.at, due.at + 1}
			acc.add(item{stretch: moment, units: oneUnit}, acc.priceOf(due.amount, new(big.Rat)))
			for _, paid := range split(a, acc, moment, money.Round(due.amount, decimals)) {
				paid.nature = renewed
				if l.isOutright() {
					paid.nature = bought
				}
				parts = append(parts, paid)
			}
		}
	}
	return parts
}
