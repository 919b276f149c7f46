package health

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
)

// needle is the longest part of a run id that every JSON writer spells the same way.
func needle(run string) (longest string) {
	mayBeEscaped := func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\/<>&'`, r) }
	for part := range strings.FieldsFuncSeq(run, mayBeEscaped) {
		if len(part) > len(longest) {
			longest = part
		}
	}
	return longest
}

// NewPlan lists the evidence that would settle some allocations. It asks only the named clusters about jobs.
func NewPlan(lab *cluster.Lab, open []*ledger.Allocation, clusters []string, queueOnly bool) evidence.Plan {
	p := planner{logs: map[string]int{}, statuses: map[fileKey]bool{}}
	jobs := map[string][]JobRef{}
	for _, a := range open {
		remnant := evidence.Remnant{AllocID: a.ID}
		for _, link := range a.Work() {
			if link.RunID != "" {
				p.addRun(a.Pkg, link)
			}
			if ref, ok := ParseJobRef(link.JobID); ok {
				jobs[a.Server] = append(jobs[a.Server], ref)
			}
			if link.PID > 0 && link.Process != nil {
				p.Processes = append(p.Processes, evidence.Sighting{PID: link.PID})
				remnant.Linked = append(remnant.Linked, evidence.Sighting{PID: link.PID, Seen: link.Process})
			}
		}
		if remnant.Linked != nil {
			p.Remnants = append(p.Remnants, remnant)
			p.addOccupants(lab, a)
		}
	}
	for _, server := range clusters {
		switch {
		case jobs[server] == nil:
		case queueOnly:
			queries := [][]capture.Command{{capture.Squeue()}}
			p.Clusters = append(p.Clusters, evidence.Cluster{Server: server, QueueOnly: true, Queries: queries})
		default:
			p.addJobs(server, jobs[server])
		}
	}
	return p.Plan
}

// addJobs asks the server's own cluster about all of them, since it may be one that a link names.
func (p *planner) addJobs(server string, jobs []JobRef) {
	var all []string
	byCluster := map[string][]string{}
	for _, job := range jobs {
		all = append(all, job.ID)
		if job.Cluster != "" && !strings.EqualFold(job.Cluster, server) {
			byCluster[job.Cluster] = append(byCluster[job.Cluster], job.ID)
		}
	}
	p.Clusters = append(p.Clusters, evidence.Cluster{Server: server, Queries: capture.Sacct(all)})
	const mostClusters = 8
	for _, name := range slices.Sorted(maps.Keys(byCluster))[:min(len(byCluster), mostClusters)] {
		queries := [][]capture.Command{capture.SacctOn(name, byCluster[name])}
		p.Clusters = append(p.Clusters, evidence.Cluster{Server: server, Name: name, Queries: queries})
	}
}

// A planner lists each file once.
type planner struct {
	evidence.Plan
	// logs has the position in Files of each root's log.
	logs     map[string]int
	statuses map[fileKey]bool
}

func (p *planner) addRun(pkg string, link ledger.Entry) {
	at, listed := p.logs[link.RunsRoot]
	if !listed {
		at = len(p.Files)
		p.logs[link.RunsRoot] = at
		p.Files = append(p.Files, evidence.RunFile{Root: link.RunsRoot, Path: evidence.RunLog})
	}
	log := &p.Files[at]
	log.Only = append(log.Only, needle(link.RunID))
	log.RunIDs = append(log.RunIDs, link.RunID)

	status := fileKey{link.RunsRoot, evidence.StatusPath(pkg, link.RunID)}
	if status.path != "" && !p.statuses[status] {
		p.statuses[status] = true
		p.Files = append(p.Files, evidence.RunFile{Root: status.root, Path: status.path})
	}
}

// addOccupants asks about the processes that the last snapshot shows on an allocation's GPUs.
// Each keeps the allocation open, unless it too is seen to be gone.
func (p *planner) addOccupants(lab *cluster.Lab, a *ledger.Allocation) {
	e := lab.Named(a.Server)
	if e == nil {
		return
	}
	for _, id := range a.GPUIDs {
		if g := lab.Server(e).GPU(id); g != nil {
			for _, process := range snapshot.ProcessesOf(g.LastReading) {
				p.Processes = append(p.Processes, evidence.Sighting{PID: process.PID})
			}
		}
	}
}
