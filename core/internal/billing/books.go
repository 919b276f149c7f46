// Package billing joins the ledger to the inventory: who used which GPUs, and what that cost.
//
// A Query is a request that has been checked. A pricing is a query with the ledger read: it turns each resource's
// cost lines into exact charges, month by month, and rounds those to parts.
// Every report is parts, passed on, converted or grouped.
package billing

import (
	"cmp"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// The other consumers that are no one.
const (
	unassigned = "(unassigned)"
	// future is GPU time that a forecast cannot yet call used or idle.
	future = "(future)"
	// writtenOff is what was left of a purchase when its line ended early.
	writtenOff = "(written off)"
)

// Books is an inventory joined to a registry.
type Books struct {
	assets []*asset
	byID   map[string]*asset
	// eras are in the order of the registry, and erasOf has them by server.
	eras   []*era
	erasOf map[string][]*era
}

// An asset is a resource with the servers that it pays for.
type asset struct {
	inventory.Resource
	lines []line
	terms []inventory.Term
	eras  []*era
}

// An era is a time in which a server's GPUs and its resource_id did not change.
type era struct {
	stretch
	server *placement.Server
	gpus   int
	// payer is nil if no record has the server's resource_id.
	payer *asset
}

func eraOf(s *placement.Server) *era {
	return &era{
		stretch: stretch{ledger.Millis(s.Since), cmp.Or(ledger.Millis(s.Until), forever)}, server: s,
		gpus: s.GPUCount(),
	}
}

func (e *era) isCurrent() bool { return e.to == forever }

// Join pools the GPUs of the servers that share a resource. A server may be given once for each of its eras.
func Join(resources []inventory.Resource, servers []placement.Server) *Books {
	b := &Books{byID: map[string]*asset{}, erasOf: map[string][]*era{}}
	for _, r := range resources {
		a := &asset{Resource: r, terms: r.Terms()}
		for _, l := range r.Costs() {
			a.lines = append(a.lines, lineOf(l))
		}
		b.assets = append(b.assets, a)
		b.byID[r.ID] = a
	}
	for _, s := range servers {
		e := eraOf(&s)
		e.payer = b.byID[s.ResourceID]
		if e.payer != nil {
			e.payer.eras = append(e.payer.eras, e)
		}
		b.eras = append(b.eras, e)
		b.erasOf[s.Name] = append(b.erasOf[s.Name], e)
	}
	return b
}

// eraAt is what a server was at some time. It is nil if it was not registered then.
func eraAt(eras []*era, t int64) *era {
	if i := slices.IndexFunc(eras, func(e *era) bool { return e.holds(t) }); i >= 0 {
		return eras[i]
	}
	return nil
}

// payerToday is the record that pays for a server, or nil.
func (b *Books) payerToday(server string) *asset {
	if e := eraAt(b.erasOf[server], forever-1); e != nil {
		return e.payer
	}
	return nil
}

// serversToday is never nil, so that it encodes as a list.
func (a *asset) serversToday() (names []string, gpus int) {
	names = []string{}
	for _, e := range a.eras {
		if e.isCurrent() {
			names = append(names, e.server.Name)
			gpus += e.gpus
		}
	}
	return names, gpus
}

// Price is what a GPU-hour on a server costs now, where that is known and in one currency.
func (b *Books) Price(server string, now float64) *cost.Price {
	a := b.payerToday(server)
	if a == nil || a.Status == inventory.Cancelled {
		return nil
	}
	_, gpus := a.serversToday()
	t := ledger.Millis(now)
	rates := ratesOf(a.lines, a.Status, stretch{t, t + 1}, float64(gpus))
	if gpus == 0 || len(rates) != 1 {
		return nil
	}
	currency := slices.Collect(maps.Keys(rates))[0]
	hourly := new(big.Rat).Mul(rates[currency].whole(), big.NewRat(hour, 1))
	return &cost.Price{Amount: finePrice(hourly, currency), Currency: currency}
}

// finePrice has up to two more decimals than the currency, since an hour can cost a fraction of a cent.
func finePrice(price *big.Rat, currency string) string {
	decimals, _ := money.Decimals(currency)
	digits := money.Format(money.Round(price, decimals+2), decimals+2)
	for range 2 {
		digits = strings.TrimSuffix(digits, "0")
	}
	return strings.TrimSuffix(digits, ".")
}

// Retiring warns of a server whose resource is on its way out.
func (b *Books) Retiring(server string) []reason.Reason {
	a := b.payerToday(server)
	staysInService := a == nil || a.Status != inventory.Retiring && a.Status != inventory.Retired
	if staysInService {
		return nil
	}
	return []reason.Reason{reason.New(inventory.CodeRetiring,
		"%s is paid for by %s, which is %s; plan to run elsewhere", server, a.ID, a.Status)}
}
