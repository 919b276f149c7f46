package books

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/inventory"
)

// noReef is the share of a resource that no reef claims.
const noReef = "(no reef)"

// A part is an amount in minor units, with every key that a report can go by.
type part struct {
	Keys
	month, currency string
	nature          nature
	units           *big.Int
	// time is GPU-milliseconds.
	time     float64
	isClosed bool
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

func costsAmong(parts []part) []part { return slices.DeleteFunc(slices.Clone(parts), part.isPayment) }

// runs cuts a list into its runs of one key.
func runs(charges []*charge, keyOf func(*charge) string) (all [][]*charge) {
	for i, c := range charges {
		if i == 0 || keyOf(c) != keyOf(charges[i-1]) {
			all = append(all, nil)
		}
		all[len(all)-1] = append(all[len(all)-1], c)
	}
	return all
}

// partsOf rounds an asset's charges, which are in order. Its cost in each currency is rounded once,
// but for each closed month, which stands alone.
func (p *pricing) partsOf(a *asset, charges []*charge) (parts []part) {
	for _, inCurrency := range runs(charges, func(c *charge) string { return c.currency }) {
		decimals, _ := money.Decimals(inCurrency[0].currency)
		var open [][]*charge
		var costs []*big.Rat
		for _, inMonth := range runs(inCurrency, func(c *charge) string { return c.month }) {
			cost := money.Sum(amountsOf(inMonth)...)
			if p.closed[inMonth[0].month] != nil {
				parts = append(parts, p.split(a, inMonth, money.Round(cost, decimals))...)
			} else {
				open, costs = append(open, inMonth), append(costs, money.Scale(cost, decimals))
			}
		}
		for i, units := range money.Apportion(costs) {
			parts = append(parts, p.split(a, open[i], units)...)
		}
	}
	return parts
}

func (a *asset) keys() Keys {
	return Keys{
		ResourceID: a.ID, Kind: a.Kind, Owner: cmp.Or(a.Owner, unknownKey), Provider: cmp.Or(a.Provider, unknownKey),
	}
}

// wholeShares is the reefs' shares, and what they leave.
func (a *asset) wholeShares() []inventory.Share {
	rest := big.NewRat(1, 1)
	for _, s := range a.Shares {
		rest.Sub(rest, s.Share)
	}
	if rest.Sign() <= 0 {
		return a.Shares
	}
	return append(slices.Clone(a.Shares), inventory.Share{Reef: noReef, Share: rest})
}

// split shares a total out among the charges of one month and currency, and then each of those by what each reef
// has yet to take, so that both reefs and consumers sum exactly.
func (p *pricing) split(a *asset, charges []*charge, total *big.Int) (parts []part) {
	shares := a.wholeShares()
	var fractions, due, accruedShares []*big.Rat
	for _, s := range shares {
		fractions = append(fractions, s.Share)
	}
	for _, units := range money.Split(total, fractions) {
		due = append(due, new(big.Rat).SetInt(units))
	}
	for k, owed := range money.Split(total, amountsOf(charges)) {
		c := charges[k]
		for i, units := range money.Split(owed, due) {
			due[i].Sub(due[i], new(big.Rat).SetInt(units))
			fraction, _ := fractions[i].Float64()
			one := part{Keys: a.keys(), month: c.month, currency: c.currency, units: units}
			one.Consumer, one.Reef, one.time = c.consumer, shares[i].Reef, float64(c.time*fraction)
			parts, accruedShares = append(parts, one), append(accruedShares, c.accruedShare())
		}
	}
	if !p.isMonthly {
		return parts
	}
	return withPrepaidApart(parts, accruedShares)
}

func (c *charge) accruedShare() *big.Rat {
	if c.prepaid.Sign() == 0 {
		return big.NewRat(1, 1)
	}
	share := new(big.Rat).Sub(c.amount, c.prepaid)
	return share.Quo(share, c.amount)
}

// withPrepaidApart makes two of each part that is partly prepaid.
func withPrepaidApart(parts []part, accruedShares []*big.Rat) (apart []part) {
	exact := make([]*big.Rat, len(parts))
	for i, p := range parts {
		exact[i] = new(big.Rat).Mul(accruedShares[i], new(big.Rat).SetInt(p.units))
	}
	for i, units := range money.Apportion(exact) {
		own, ahead := parts[i], parts[i]
		own.units = units
		ahead.units, ahead.nature = new(big.Int).Sub(ahead.units, units), prepaid
		switch {
		case accruedShares[i].Sign() == 0:
			apart = append(apart, ahead)
		case ahead.units.Sign() == 0:
			apart = append(apart, own)
		default:
			ahead.time = 0
			apart = append(apart, own, ahead)
		}
	}
	return apart
}

// paymentsOf are what is paid ahead for an asset within the period.
func (p *pricing) paymentsOf(a *asset) (parts []part) {
	for _, l := range a.lines {
		decimals, _ := money.Decimals(l.Currency)
		for _, due := range l.payments(p.period) {
			c := &charge{account: account{l.Currency, monthOf(due.at), ""}, amount: due.amount, prepaid: new(big.Rat)}
			for _, one := range p.split(a, []*charge{c}, money.Round(due.amount, decimals)) {
				one.nature = renewed
				if l.isOutright() {
					one.nature = bought
				}
				parts = append(parts, one)
			}
		}
	}
	return parts
}
