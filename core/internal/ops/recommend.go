package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/placement"
)

// Recommend filters, then ranks.
func (d *Draft) Recommend(req placement.Requirement) (placement.Recommendation, error) {
	var f field.Faults
	demand := schedule.ParseDemand(&f, req, nil)
	servers, err := d.considered("", req.Here)
	f.Include(err)
	timeline, err := d.timeline()
	f.Include(err)
	if f != nil {
		return placement.Recommendation{}, f.Err()
	}
	if len(servers) == 0 {
		d.Warnings = append(d.Warnings, noServers())
	}
	if req.Here != nil {
		demand.Servers = namesOf(servers)
	}
	demand.User, demand.RanksBusy = d.Caller.User, true
	plan := timeline.Behind(d.aheadOfNewcomer(timeline, demand)).Plan(demand)

	r := placement.Recommendation{Candidates: []placement.Candidate{}, Blocked: []placement.Blocked{}}
	shortage := plan.Shortage()
	var fitting []*schedule.Verdict
	for _, v := range ranked(plan.Verdicts(), req.Soonest) {
		d.warnOfDamagedSnapshot(v.Server)
		switch {
		case v.IsBlocked():
			r.Blocked = append(r.Blocked, placement.Blocked{
				Server: v.Name, Why: placement.WhyOf(v.Reasons()), Start: v.Start(),
			})
		case shortage != nil:
			r.Blocked = append(r.Blocked, placement.Blocked{
				Server: v.Name, Why: placement.WhyOf(shortage), Start: plan.Start(),
			})
		default:
			r.Candidates, fitting = append(r.Candidates, candidateOf(v)), append(fitting, v)
		}
		if req.Soonest && !v.CanNeverFit() {
			r.Soonest = append(r.Soonest, placement.Prospect{Server: v.Name, Start: v.Start()})
		}
	}
	if len(fitting) > 1 && !req.Soonest {
		r.WhyFirst = schedule.WhyAhead(fitting[0], fitting[1])
	}
	for _, part := range plan.Parts {
		if demand.Parts > 1 {
			r.Group = append(r.Group, part.Name)
		}
	}
	d.addPrices(r.Candidates)
	return r, d.noteSpentUnits(r.Candidates, req.Pkg)
}

// ranked has the servers with room first, the best ahead, unless all are to go by their expected starts.
func ranked(verdicts []*schedule.Verdict, bySoonest bool) []*schedule.Verdict {
	passed := slices.DeleteFunc(slices.Clone(verdicts), (*schedule.Verdict).IsBlocked)
	slices.SortStableFunc(passed, schedule.ByPreference)
	blocked := slices.DeleteFunc(slices.Clone(verdicts), func(v *schedule.Verdict) bool { return !v.IsBlocked() })
	all := slices.Concat(passed, blocked)
	if bySoonest {
		slices.SortStableFunc(all, func(a, b *schedule.Verdict) int { return a.Start().Compare(b.Start()) })
	}
	return all
}

func candidateOf(v *schedule.Verdict) placement.Candidate {
	offer := v.Offer()
	c := placement.Candidate{
		Server:       v.Name,
		Availability: offer.Availability.String(),
		StartLatency: v.StartLatency,
		FitMemGB:     offer.MemGB,
		FreeDeclared: offer.Free,
		FreeSeen:     offer.FreeSeen,
		GPUIDs:       offer.GPUIDs,
		GPUType:      offer.GPUType,
		Submission:   offer.Submission,
		Why:          placement.WhyOf(v.Ranking()),
	}
	if start := v.Start(); start.ExpectedStart == nil || *start.ExpectedStart > v.Now {
		c.ExpectedStart, c.Basis = start.ExpectedStart, start.Basis
	}
	if v.Skill != "" {
		c.Skill = new(v.Skill)
	}
	return c
}
