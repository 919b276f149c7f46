package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/reason"
)

// Recommendation ranks the servers that can take a requirement, and explains those that cannot.
type Recommendation struct {
	Candidates []Candidate `json:"candidates"`
	Blocked    []Blocked   `json:"blocked"`
	// Soonest ranks both together by expected start, if that was asked for. It lacks those that could never fit.
	Soonest []Prospect `json:"soonest,omitempty"`
}

// Prospect is a server, and when the requirement should get GPUs there.
type Prospect struct {
	Server string `json:"server"`
	schedule.Start
}

// Why is sentences for people, and beside each its code for programs.
type Why struct {
	Reasons []string      `json:"reasons"`
	Codes   []reason.Code `json:"codes"`
}

func why(reasons []reason.Reason) Why { return Why{reason.Sentences(reasons), reason.Codes(reasons)} }

// Candidate is a server that has room.
type Candidate struct {
	Server       string   `json:"server"`
	Availability string   `json:"availability"`
	StartLatency int      `json:"start_latency"`
	FitMemGB     *float64 `json:"fit_mem_gb"`
	FreeDeclared int      `json:"free_declared"`
	// FreeSeen is how many of those a fresh snapshot does not show busy.
	FreeSeen *int `json:"free_seen,omitempty"`
	// GPUIDs and GPUType are what allocate would give now.
	GPUIDs  []string `json:"gpu_ids" ts:"string[] | null"`
	GPUType string   `json:"gpu_type,omitempty"`
	Skill   *string  `json:"skill"`
	schedule.Submission
	CostPerGPUHour *Price `json:"cost_per_gpu_hour,omitempty"`
	Why
	// ExpectedStart is left out where the work could start at once, and where Basis says that it is unknown.
	ExpectedStart *float64 `json:"expected_start,omitempty"`
	Basis         string   `json:"expected_start_basis,omitempty"`
}

// Price is an exact decimal amount.
type Price struct {
	Amount   string `json:"amount"`
	Currency string `json:"currency"`
}

// Blocked is a server that cannot take the requirement.
type Blocked struct {
	Server string `json:"server"`
	Why
	schedule.Start
}

// Recommend filters, then ranks.
func (s *Site) Recommend(req schedule.Requirement) (Recommendation, error) {
	var f field.Faults
	need := schedule.ReadNeed(&f, req, nil)
	servers, err := s.considered("", req.Here)
	f.Include(err)
	scene, err := s.scene()
	f.Include(err)
	if f != nil {
		return Recommendation{}, f.Err()
	}
	if len(servers) == 0 {
		s.Warnings = append(s.Warnings, noServers())
	}

	need.User, need.RanksBusy = s.caller.User, true
	verdicts := s.evaluate(scene.Behind(s.aheadOfNewcomer(scene, need)), servers, need)
	passed := slices.DeleteFunc(slices.Clone(verdicts), (*schedule.Verdict).Blocked)
	slices.SortStableFunc(passed, schedule.ByPreference)
	blocked := slices.DeleteFunc(verdicts, func(v *schedule.Verdict) bool { return !v.Blocked() })
	verdicts = slices.Concat(passed, blocked)
	if req.Soonest {
		slices.SortStableFunc(verdicts, func(a, b *schedule.Verdict) int { return a.Start().Compare(b.Start()) })
	}
	r := Recommendation{Candidates: []Candidate{}, Blocked: []Blocked{}}
	for _, v := range verdicts {
		if v.Blocked() {
			r.Blocked = append(r.Blocked, Blocked{v.Name, why(v.Reasons()), v.Start()})
		} else {
			r.Candidates = append(r.Candidates, candidateOf(v))
		}
		if req.Soonest && !v.CanNeverFit() {
			r.Soonest = append(r.Soonest, Prospect{v.Name, v.Start()})
		}
	}
	return r, nil
}

func candidateOf(v *schedule.Verdict) Candidate {
	offer := v.Offer()
	c := Candidate{
		Server:       v.Name,
		Availability: offer.Availability.String(),
		StartLatency: v.StartLatency,
		FitMemGB:     offer.MemGB,
		FreeDeclared: offer.Free,
		FreeSeen:     offer.FreeSeen,
		GPUIDs:       offer.GPUIDs,
		GPUType:      offer.GPUType,
		Submission:   offer.Submission,
		Why:          why(v.Ranking()),
	}
	if start := v.Start(); start.ExpectedStart == nil || *start.ExpectedStart > v.Now {
		c.ExpectedStart, c.Basis = start.ExpectedStart, start.Basis
	}
	if v.Skill != "" {
		c.Skill = new(v.Skill)
	}
	return c
}
