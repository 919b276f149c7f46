package billing

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/text"
)

// A budget is one entry of budgets.json. With dates and in money, it is a grant.
type budget struct {
	// name is the one that it was given. Without one it goes by its consumers, or by its server.
	name string
	// per is month or year. It is "" for a budget that has dates.
	per   string
	dates stretch
	// unit is a currency, cost.GPUHours or cost.ServiceUnits.
	unit  string
	limit *big.Rat
	// covers is empty for service units that count everyone's use.
	covers []cover
	server string
	// weights are by GPU type, in lower case. With none, each GPU-hour is one service unit.
	weights map[string]*big.Rat
}

// A cover is the share of one consumer's cost that a budget bears, for some time.
type cover struct {
	cost.Covered
	// consumer is the folded name.
	consumer string
	share    *big.Rat
	stretch
	// of is its budget, and at its place in the file.
	of *budget
	at shape.At
}

var allTime = stretch{0, forever}

func (b *budget) isInMoney() bool { return b.unit != cost.GPUHours && b.unit != cost.ServiceUnits }

func (b *budget) isDated() bool { return b.per == "" }

func (b *budget) isGrant() bool { return b.isDated() && b.isInMoney() }

// isPlain reports whether it is all of one consumer's, at all times.
func (b *budget) isPlain() bool {
	return len(b.covers) == 1 && b.covers[0].Covered == cost.Covered{Name: b.covers[0].Name}
}

func (b *budget) title() string {
	var names []string
	for _, c := range b.covers {
		names = append(names, c.Name)
	}
	return cmp.Or(b.name, b.server, phrase.Some(slices.Compact(names)))
}

// key is what a closed month knows a dated budget by.
func (b *budget) key() string {
	return text.Fold(cmp.Or(b.name, b.title()+" in "+b.unit+" from "+dayOf(b.dates.from)))
}

// periodAt is its dates, or else its month or year that holds some time.
func (b *budget) periodAt(t int64) stretch {
	if b.isDated() {
		return b.dates
	}
	start := floor(b.per, utc(t))
	return stretchOf(start, next(b.per, start))
}

func (b *budget) names(consumer string) bool {
	return slices.ContainsFunc(b.covers, func(c cover) bool { return c.consumer == text.Fold(consumer) })
}

// isDrawnOn reports whether it could count a consumer's work on a server.
func (b *budget) isDrawnOn(consumer, server string) bool {
	isOfServer := b.server == "" || b.server == server
	isOfConsumer := b.covers == nil || b.names(consumer)
	return isOfServer && isOfConsumer
}

// shareAt is what it bears of a consumer's cost at some time. It takes a folded name.
func (b *budget) shareAt(consumer string, t int64) *big.Rat {
	share := new(big.Rat)
	if b.covers == nil && b.dates.holds(t) {
		return share.SetInt64(1)
	}
	for _, c := range b.covers {
		if c.consumer == consumer && c.holds(t) {
			share.Add(share, c.share)
		}
	}
	return share
}

// changes are the instants at which what it bears can change.
func (b *budget) changes() []int64 {
	instants := []int64{b.dates.from, b.dates.to}
	for _, c := range b.covers {
		instants = append(instants, c.from, c.to)
	}
	return instants
}

// text writes an amount in its unit.
func (b *budget) text(amount *big.Rat) string {
	if b.isInMoney() {
		return money.Text(amount, b.unit)
	}
	return amount.FloatString(1)
}

// HasBudgets reports whether there is a file of them.
func (p Papers) HasBudgets() bool { return p.has(cost.BudgetsPath) }

// HasBudget reports whether a booking draws on one that can be read.
func (p Papers) HasBudget(booking cost.ConsultRequest) bool {
	all, _ := p.budgets()
	return slices.ContainsFunc(all, func(b *budget) bool { return b.isDrawnOn(booking.Consumer, booking.Server) })
}
