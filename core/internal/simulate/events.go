package simulate

import (
	"math"
	"slices"
	"sort"
)

// An event is the end of a stretch, or else the moment at which it overruns its estimate.
type event struct {
	at      float64
	stretch *stretch
	isEnd   bool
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

// cancel drops the events of a stretch.
func (all *events) cancel(s *stretch) {
	*all = slices.DeleteFunc(*all, func(e event) bool { return e.stretch == s })
}
