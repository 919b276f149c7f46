package ops

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// readClaim is readDemand for a request that names a reservation, from which it takes whatever it leaves open.
func (s *Site) readClaim(f *field.Faults, scene *schedule.Scene, req AllocateRequest) demand {
	asked := req
	r := s.claimedBefore(req)
	if r == nil {
		r = s.toClaim(f, scene, req)
	}
	if r == nil {
		return demand{}
	}
	req.Pkg, req.Exp, req.Server = cmp.Or(req.Pkg, r.Pkg), cmp.Or(req.Exp, r.Exp), cmp.Or(req.Server, r.Server)
	if req.GPUIDs == nil {
		req.GPUIDs = r.GPUIDs[:max(0, min(len(r.GPUIDs), *cmp.Or(req.GPUCount, new(len(r.GPUIDs)))))]
	}
	isOutside := func(id string) bool { return !slices.Contains(r.GPUIDs, id) }
	isTooMany := req.GPUCount != nil && *req.GPUCount > len(r.GPUIDs)
	if req.Server != r.Server || slices.ContainsFunc(req.GPUIDs, isOutside) || isTooMany {
		f.Add(reason.InvalidField, "reservation", "%s is for GPU %s of %s, and this asks for others",
			r.ID, phrase.Some(r.GPUIDs), r.Server).Hint = "leave out --server, --gpus and --gpu-ids"
		return demand{}
	}
	req.For = cmp.Or(asked.For, s.timeLeftOf(r))
	d := s.readDemand(f, req)
	if *f == nil {
		d.claims, d.need.Claims, d.need.AreReserved = r, r.ID, asked.GPUIDs == nil
		d.For, d.hash = asked.For, asked.hash(*cmp.Or(asked.GPUCount, new(0)))
	}
	return d
}

func (s *Site) timeLeftOf(r *ledger.Reservation) float64 { return r.End - max(r.Start, s.caller.Now) }

// boundClaim makes a claim end with its reservation, unless a newcomer to the queue would be given its length.
// Otherwise a reservation of a minute would be a way past everyone who waits.
func (s *Site) boundClaim(scene *schedule.Scene, d demand, ahead schedule.Line) {
	if d.claims == nil || d.need.For <= s.timeLeftOf(d.claims) {
		return
	}
	if d.SkipQueue {
		ahead = schedule.Line{}
	}
	if schedule.Best(s.evaluate(scene.Behind(ahead), d.servers, d.need)) == nil {
		d.need.For = s.timeLeftOf(d.claims)
		d.need.MinHours = max(d.MinHours, d.need.For/3600)
	}
}

// cutShort is the warning for a claim that boundClaim has shortened.
func (d demand) cutShort() []reason.Reason {
	if d.claims == nil || d.need.For >= d.For {
		return nil
	}
	return []reason.Reason{reason.New(codes.Reserved,
		"it ends with its reservation, at %s, since a booking of %s would not be granted now",
		phrase.Time(d.claims.End), phrase.Duration(d.For)).WithHint("be done by then")}
}

// keepClaimable puts off the lapse of a reservation whose owner is waiting for others to get out of its way.
func (s *Site) keepClaimable(r *ledger.Reservation) {
	const renewWithin = ledger.ClaimWithin * 2 / 3
	if r.Lapses() < min(r.End, s.caller.Now+renewWithin) {
		s.revise(r, r.GPUIDs, s.caller.Now+ledger.ClaimWithin)
	}
}

// claimedBefore stands in for the reservation that an earlier try of the same request has used up, or is nil.
func (s *Site) claimedBefore(req AllocateRequest) *ledger.Reservation {
	a := s.openByRequest(s.storableKey(req.RequestID))
	if req.RequestID == "" || a == nil {
		return nil
	}
	return &ledger.Reservation{
		ID: req.Reservation, Pkg: a.Pkg, Exp: a.Opening().ExpID, Server: a.Server, GPUIDs: a.GPUIDs, End: s.caller.Now,
	}
}

// toClaim is the reservation as it now lies, with the GPUs that are free first.
func (s *Site) toClaim(f *field.Faults, scene *schedule.Scene, req AllocateRequest) *ledger.Reservation {
	found := findReservation(scene, req.Reservation)
	switch {
	case found == nil:
		noReservation(f, req.Reservation)
		return nil
	case found.User != s.caller.User:
		f.Add(codes.NotOwner, "reservation", "%s belongs to %s", found.ID, found.User)
		return nil
	}
	e, err := s.lab.Find(found.Server)
	if err != nil {
		f.Include(err)
		return nil
	}
	node, all := s.lab.Node(e), scene.Placed(e)
	placed := all[slices.IndexFunc(all, func(p *schedule.Placed) bool { return p.Reservation == found })]
	var free, others []string
	for _, id := range placed.IDs {
		isBlocked := slices.Contains(placed.Unusable, id) || slices.Contains(placed.Strays, id)
		if !isBlocked && len(node.GPU(id).Holders) == 0 {
			free = append(free, id)
		} else {
			others = append(others, id)
		}
	}
	r := *found
	r.GPUIDs = slices.Concat(free, others)
	return &r
}

// tooEarly is nil unless the demand claims a reservation that has not begun.
func (s *Site) tooEarly(d demand) *reason.Reason {
	if d.claims == nil || d.claims.Start <= s.caller.Now {
		return nil
	}
	why := reason.New(codes.TooEarly, "%s begins at %s, in %s",
		d.claims.ID, phrase.Time(d.claims.Start), phrase.Duration(d.claims.Start-s.caller.Now))
	why.ExpectedStart = d.claims.Start
	return &why
}
