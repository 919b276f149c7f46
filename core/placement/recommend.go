package placement

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/order"
	"github.com/berth/berth/core/reason"
)

// Recommendation ranks the servers that can take a requirement, and explains those that cannot.
type Recommendation struct {
	Candidates []Candidate `json:"candidates"`
	Blocked    []Blocked   `json:"blocked"`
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
	// GPUIDs and GPUType are what allocate would give now.
	GPUIDs  []string `json:"gpu_ids"`
	GPUType string   `json:"gpu_type,omitempty"`
	Skill   *string  `json:"skill"`
	Submission
	CostPerGPUHour *Price `json:"cost_per_gpu_hour,omitempty"`
	Why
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
}

// Recommend filters, then ranks.
func (s *Site) Recommend(req Requirement) (Recommendation, error) {
	var f faults
	n := f.need(req, nil)
	servers, err := s.considered("", req.Here)
	if f = append(f, reason.Of(err)...); f != nil {
		return Recommendation{}, reason.Refusal(f)
	}
	if len(servers) == 0 {
		s.Warnings = append(s.Warnings, noServers())
	}
	r := Recommendation{Candidates: []Candidate{}, Blocked: []Blocked{}}
	queue := s.queue()
	for _, server := range servers {
		ft := s.measure(server, s.snapshotOf(server), n, nil)
		beside, heldUp := s.behind(queue, ft)
		if blocked := append(ft.blocked(), heldUp...); len(blocked) > 0 {
			r.Blocked = append(r.Blocked, Blocked{server.Name, why(blocked)})
			continue
		}
		r.Candidates = append(r.Candidates, s.candidate(beside, beside.assign()))
	}
	order.By(r.Candidates, byPreference)
	return r, nil
}

func noServers() reason.Reason {
	return reason.New(CodeNoServers, "no server is registered in this store; add one with `berth register`, or name another store with --outputs-root")
}

// considered is the named server, or those of a machine, or all.
func (s *Site) considered(name string, machine *Machine) (servers []*Server, err error) {
	if machine != nil {
		if servers, err = s.here(*machine); err != nil || name == "" {
			return servers, err
		}
	}
	if name == "" {
		for i := range s.servers {
			servers = append(servers, &s.servers[i])
		}
		return servers, nil
	}
	server, err := s.find(name)
	if err == nil && machine != nil && !slices.Contains(servers, server) {
		err = reason.Refuse(CodeNotHere, "%s is not this machine (%s); drop --here or --server", name, machine.Hostname)
	}
	return []*Server{server}, err
}

func (s *Site) candidate(f *fit, a assignment) Candidate {
	availability, evidence := f.availability(s.caller.Now)
	free := reason.New(CodeFreeDeclared, "%d of %d eligible GPUs free of open allocations", f.free(), f.total())
	if f.need.count == 0 {
		free.Message = "no GPU is asked for"
	} else if f.free() < f.need.count {
		free.Message += ", so Slurm will queue the job"
	}
	c := Candidate{
		Server: f.server.Name, Availability: availability, StartLatency: f.server.StartLatency, FitMemGB: f.memory(), FreeDeclared: f.free(),
		GPUIDs: a.ids(), Submission: f.submission(a),
		Why: why([]reason.Reason{evidence, reason.New(CodeStartLatency, "start_latency=%d", f.server.StartLatency), free}),
	}
	if a.block != nil {
		c.GPUType = a.block.Type
	}
	if f.server.Skill != "" {
		c.Skill = &f.server.Skill
	}
	return c
}

// byPreference is used in stable sorts, because registration order is the user's way to break a tie.
func byPreference(a, b Candidate) int {
	bestFirst := []string{ConfirmedFree, Unknown, BusyNow}
	return cmp.Or(slices.Index(bestFirst, a.Availability)-slices.Index(bestFirst, b.Availability), cmp.Compare(a.StartLatency, b.StartLatency),
		cmp.Compare(memoryOf(a.FitMemGB), memoryOf(b.FitMemGB)))
}
