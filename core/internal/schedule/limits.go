package schedule

import (
	"fmt"

	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// A party is a user or a package.
type party struct {
	isPkg bool
	name  string
}

func (p party) String() string {
	if p.isPkg {
		return "the package " + p.name
	}
	return "the user " + p.name
}

// partyOf spells a name as the cost reports do, so that no other spelling gets round a limit.
func partyOf(isPkg bool, name string) party { return party{isPkg, text.Fold(name)} }

func partiesOf(user, pkg string) [2]party { return [2]party{partyOf(false, user), partyOf(true, pkg)} }

// A stake is GPUs that count against a party's limit from one time to another.
type stake struct {
	id       string
	gpus     int
	from, to float64
}

// stakes are by party.
type stakes map[party][]stake

func (all stakes) add(user, pkg string, s stake) {
	for _, p := range partiesOf(user, pkg) {
		all[p] = append(all[p], s)
	}
}

func (s *Scene) gatherStakes() stakes {
	all := stakes{}
	if len(s.Rules.limits) == 0 {
		return all
	}
	for _, a := range s.Open() {
		all.add(a.User, a.Pkg, stake{a.ID, max(a.GPUCount, len(a.GPUIDs)), 0, s.endOf(a)})
	}
	for _, r := range s.Reservations {
		all.add(r.User, r.Pkg, stake{r.ID, len(r.GPUIDs), r.Start, r.End})
	}
	return all
}

// peak is the most that a party's other stakes come to while one lasts.
func peak(others []stake, s stake) (most int) {
	at := func(t float64) (gpus int) {
		for _, other := range others {
			if other.from <= t && t < other.to && other.id != s.id {
				gpus += other.gpus
			}
		}
		return gpus
	}
	most = at(s.from)
	for _, other := range others {
		if s.from < other.from && other.from < s.to {
			most = max(most, at(other.from))
		}
	}
	return most
}

// An excess is a limit that a stake would break.
type excess struct {
	party                party
	limit, held, wanting int
}

// excessOf is nil for a stake that is within the limits.
func (r *Rules) excessOf(user, pkg string, s stake, held ...stakes) (first *excess) {
	if len(r.limits) == 0 || s.gpus == 0 {
		return nil
	}
	for _, p := range partiesOf(user, pkg) {
		limit, isLimited := r.limits[p]
		if !isLimited {
			limit, isLimited = r.limits[party{p.isPkg, "*"}]
		}
		if !isLimited || p.name == "" {
			continue
		}
		e := excess{party: p, limit: limit, wanting: s.gpus}
		for _, some := range held {
			e.held += peak(some[p], s)
		}
		if e.held+e.wanting > limit && (first == nil || e.isForGood()) {
			first = new(e)
		}
	}
	return first
}

// isForGood is true of a request that is over the limit by itself.
func (e *excess) isForGood() bool { return e != nil && e.wanting > e.limit }

func (e *excess) reason() reason.Reason {
	why := reason.New(codes.OverLimit, "%s has a limit of %s at once", e.party, phrase.GPUs(e.limit))
	if e.isForGood() {
		why.Message += fmt.Sprintf(", and this asks for %d", e.wanting)
		return why.WithHint("ask for fewer; `berth policy show` lists the limits")
	}
	why.Message += fmt.Sprintf(", holds or has reserved %d for that time, and asks for %d more", e.held, e.wanting)
	return why.WithHint("`berth calendar` shows them")
}

// stakeOf is a need's, were it granted now.
func (s *Scene) stakeOf(n *Need) stake { return stake{n.Claims, n.Count, s.Now, n.endFrom(s.Now)} }

// CheckLimits refuses GPUs for a time that would take a user or a package over its limit.
func (s *Scene) CheckLimits(user, pkg string, gpus int, from, to float64) error {
	return s.Rules.excessOf(user, pkg, stake{"", gpus, from, to}, s.stakes()).refusal()
}

// CheckLimitsAhead is CheckLimits for an allocation that would last until some of its own parties' reservations begin.
// What is held now does not come into it, so a limit that has been lowered since stops no extension.
func (s *Scene) CheckLimitsAhead(a *ledger.Allocation, end float64) error {
	own := partiesOf(a.User, a.Pkg)
	for _, r := range s.Reservations {
		its := partiesOf(r.User, r.Pkg)
		sharesParty := its[0] == own[0] || its[1] == own[1]
		if sharesParty && a.ExpectedEnd <= r.Start && r.Start < end {
			return s.Rules.excessOf(a.User, a.Pkg, stake{a.ID, a.GPUCount, r.Start, end}, s.stakes()).refusal()
		}
	}
	return nil
}

func (e *excess) refusal() error {
	if e == nil {
		return nil
	}
	return e.reason().Refusal()
}
