package ops

import (
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/registry"
)

// PlanRequest asks what to look at.
type PlanRequest struct {
	Machine cluster.Machine `json:"machine,omitzero"`
	// Server says that this machine's sacct speaks for that cluster.
	Server string `json:"server,omitempty"`
	// Allocs, when given, are the only allocations of interest.
	Allocs []string `json:"allocs,omitempty"`
	// NoQueries is for a caller that has sacct's output already.
	NoQueries bool `json:"no_queries,omitempty"`
	// QueueOnly is for one that has it, and can still ask squeue. That output may lack jobs which are held.
	QueueOnly bool `json:"queue_only,omitempty"`
}

// Plan lists the evidence that would settle the open allocations.
func (s *Site) Plan(req PlanRequest) (health.Plan, error) {
	servers, err := s.considered(req.Server, nil)
	if err != nil {
		return health.Plan{}, err
	}
	// Job ids repeat from one cluster to the next. With several, only the one that is this machine is asked.
	clusters := clustersAmong(servers)
	if len(clusters) > 1 || req.QueueOnly && len(clustersAmong(s.lab.Registry)) > 1 {
		here, _ := s.lab.Here(req.Machine, s.caller.OneMachine)
		isElsewhere := func(name string) bool { return !slices.Contains(here, s.lab.Named(name)) }
		clusters = slices.DeleteFunc(clusters, isElsewhere)
	}
	if req.NoQueries {
		clusters = nil
	}
	plan := health.NewPlan(s.among(req.Allocs), clusters, req.QueueOnly)
	// A process in a snapshot keeps an allocation open, unless it too is seen to be gone.
	for _, remnant := range plan.Remnants {
		a := s.lab.Allocation(remnant.AllocID)
		if e := s.lab.Named(a.Server); e != nil {
			for _, pid := range health.PIDsOn(s.lab.Node(e), a) {
				plan.Processes = append(plan.Processes, health.Sighting{PID: pid})
			}
		}
	}
	return plan, nil
}

func clustersAmong(servers registry.Registry) (names []string) {
	for _, e := range servers {
		if e.Kind == registry.Slurm {
			names = append(names, e.Name)
		}
	}
	return names
}
