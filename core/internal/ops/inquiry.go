package ops

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// judge reads the evidence that a request comes with. If the host can look, it first asks for that on some
// allocations, and then the error is ErrAskAgain. server is the one whose cluster to ask, or "" for any.
func (d *Draft) judge(observed placement.Observed, open []*ledger.Allocation, server string) (*health.Judge, error) {
	return d.judgeWith(observed, open, server, evidence.Plan{})
}

// judgeWith also asks for the processes and proofs of another plan.
func (d *Draft) judgeWith(
	observed placement.Observed, open []*ledger.Allocation, server string, more evidence.Plan,
) (*health.Judge, error) {
	if d.Caller.Looks {
		// A caller that brings the output of sacct has no need of it again, but that may lack jobs which are held.
		req := placement.PlanRequest{Server: server, QueueOnly: len(observed.Evidence.Clusters) > 0}
		req.Machine = *cmp.Or(d.Caller.Machine, &placement.Machine{})
		plan := d.evidencePlan(req, open)
		plan.Processes, plan.Proofs = append(plan.Processes, more.Processes...), more.Proofs
		if !plan.IsEmpty() {
			d.Inquiry = &placement.Inquiry{Evidence: &plan}
			return nil, ErrAskAgain
		}
	}
	return health.NewJudge(d.lab, observed, d.Caller.Now), nil
}

// askForProbes has the host probe the caller's machine, or one server there, if it can. The error is then ErrAskAgain.
func (d *Draft) askForProbes(server string) error {
	if !d.Caller.Probes {
		return nil
	}
	d.Inquiry = &placement.Inquiry{Probes: &placement.DueRequest{Server: server}}
	return ErrAskAgain
}

// EvidencePlan lists the evidence that would settle the open allocations.
func (d *Draft) EvidencePlan(req placement.PlanRequest) (evidence.Plan, error) {
	if _, err := d.considered(req.Server, nil); err != nil {
		return evidence.Plan{}, err
	}
	return d.evidencePlan(req, d.among(req.Allocs)), nil
}

func (d *Draft) evidencePlan(req placement.PlanRequest, open []*ledger.Allocation) evidence.Plan {
	if !slices.ContainsFunc(open, (*ledger.Allocation).MayHaveWork) {
		return evidence.Plan{}
	}
	return health.NewPlan(d.lab, open, d.clustersToAsk(req), req.QueueOnly)
}

// clustersToAsk are those for which the caller's sacct can speak. Job ids repeat from one cluster to the next,
// so of several, only the one that is the caller's machine is asked.
func (d *Draft) clustersToAsk(req placement.PlanRequest) []string {
	if req.NoQueries {
		return nil
	}
	servers, _ := d.considered(req.Server, nil)
	clusters := clustersAmong(servers)
	mayBeAnother := req.QueueOnly && len(clustersAmong(d.lab.Registry)) > 1
	if len(clusters) <= 1 && !mayBeAnother {
		return clusters
	}
	here, _ := d.lab.Here(req.Machine, d.Caller.OneMachine)
	return slices.DeleteFunc(clusters, func(name string) bool { return !slices.Contains(here, d.lab.Named(name)) })
}

func clustersAmong(servers registry.Registry) (names []string) {
	for _, e := range servers {
		if e.Kind == placement.Slurm {
			names = append(names, e.Name)
		}
	}
	return names
}
