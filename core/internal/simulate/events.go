package simulate

import (
	"math"
	"slices"
	"sort"

	"github.com/berth/berth/core/ledger"
)

// An event is the end of an allocation, or else the moment at which it overruns its estimate.
type event struct {
	at         float64
	allocation *ledger.Allocation
	isEnd      bool
}

// events are those to come, the latest first. Those of one moment happen in the order in which they were added.
type events []event

func (all *events) add(e event) {
	at := sort.Search(len(*all), func(i int) bool { return (*all)[i].at <= e.at })
	*all = slices.Insert(*all, at, e)
}

// nextAt comes after every time if there is no event.
func (all *events) nextAt() float64 {
	if len(*all) == 0 {
		return math.Inf(1)
	}
	return (*all)[len(*all)-1].at
}

func (all *events) take() event {
	next := (*all)[len(*all)-1]
	*all = (*all)[:len(*all)-1]
	return next
}
