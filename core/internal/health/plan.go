// Package health judges evidence: is this allocation over, and what needs attention?
package health

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/ledger"
)

// Plan is what a host should look at to learn which open allocations are over. Filled in, it is the evidence.
type Plan struct {
	// Files lie below an outputs folder. The host sets Content and Modified of those that exist.
	Files []RunFile `json:"files,omitempty"`
	// Clusters are asked with the first of their Queries that works. The host sets Output.
	Clusters []Cluster `json:"clusters,omitempty"`
	// Processes are looked up by pid. The host sets Gone or Seen, and sets Observer to its own process.
	Processes []Sighting      `json:"processes,omitempty"`
	Observer  *ledger.Process `json:"observer,omitempty"`
	// Remnants are looked for where a linked process is gone. The host sets what it finds.
	Remnants []Remnant `json:"remnants,omitempty"`
	// UTCOffset is the zone of times that sacct prints without one, in seconds east of UTC.
	UTCOffset int `json:"utc_offset,omitempty"`
}

// RunFile is a file in which another program records runs.
type RunFile struct {
	// Root is the outputs folder, or "" for the store's own.
	Root string `json:"root,omitempty"`
	Path string `json:"path"`
	// Only, when set, lets the host leave out each line that contains none of these.
	Only []string `json:"only,omitempty"`
	// RunIDs are the runs of a log that matter. Filled goes by them, which is exact and faster than Only.
	RunIDs []string `json:"run_ids,omitempty"`
	// Unread is why the host could not read a file that exists, or some of it.
	Unread   string     `json:"unread,omitempty"`
	Content  blob.Bytes `json:"content,omitempty"`
	Modified float64    `json:"modified,omitempty"`
}

// Cluster is a Slurm server with linked jobs.
type Cluster struct {
	Server string `json:"server"`
	// Name is set where the queries ask another cluster than the server's own, which some link has named.
	Name string `json:"name,omitempty"`
	// QueueOnly is set where the output can keep an allocation open, but not end one.
	QueueOnly bool                `json:"queue_only,omitempty"`
	Queries   [][]capture.Command `json:"queries,omitempty"`
	Output    blob.Bytes          `json:"output,omitempty"`
	// Unread is why the host could not ask.
	Unread string `json:"unread,omitempty"`
}

// Sighting is what has a pid now. With neither Gone nor Seen, the host could not tell.
type Sighting struct {
	PID  int             `json:"pid"`
	Gone bool            `json:"gone,omitempty"`
	Seen *ledger.Process `json:"seen,omitempty"`
	// Ancestor is set for the process that asks, and for those that started it.
	Ancestor bool `json:"ancestor,omitempty"`
}

// Remnant is what an allocation's linked processes have left behind on the observer's machine.
type Remnant struct {
	AllocID string `json:"alloc_id"`
	// Linked are those processes, as they were when they were linked.
	Linked []Sighting `json:"linked,omitempty"`
	// Survivor is the pid of a live process that one of them started.
	Survivor int `json:"survivor,omitempty"`
	// Ancestor is set if the only such processes are those that started the one that asks.
	Ancestor bool `json:"ancestor,omitempty"`
	// Outcome and EndedAt are what berth-run has noted of an end that it could not yet record.
	Outcome string  `json:"outcome,omitempty"`
	EndedAt float64 `json:"ended_at,omitempty"`
}

const runLog = "_live/runs.jsonl"

// maxPath is the length of the longest path that Linux opens.
const maxPath = 4096

// statusPath is "" where the names would lead out of the outputs folder.
func statusPath(pkg, run string) string {
	path := pkg + "/runs/" + run + "/status.json"
	leadsOut := func(part string) bool { return part == "" || part == ".." }
	if len(path) > maxPath || strings.ContainsAny(path, "\\\x00") ||
		slices.ContainsFunc(strings.Split(path, "/"), leadsOut) {
		return ""
	}
	return path
}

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
func NewPlan(open []*ledger.Allocation, clusters []string, queueOnly bool) Plan {
	p := planner{logs: map[string]int{}, statuses: map[fileKey]bool{}}
	jobs := map[string][]JobRef{}
	for _, a := range open {
		remnant := Remnant{AllocID: a.ID}
		for _, link := range a.Work() {
			if link.RunID != "" {
				p.addRun(a.Pkg, link)
			}
			if ref, ok := ParseJobRef(link.JobID); ok {
				jobs[a.Server] = append(jobs[a.Server], ref)
			}
			if link.PID > 0 && link.Process != nil {
				p.Processes = append(p.Processes, Sighting{PID: link.PID})
				remnant.Linked = append(remnant.Linked, Sighting{PID: link.PID, Seen: link.Process})
			}
		}
		if remnant.Linked != nil {
			p.Remnants = append(p.Remnants, remnant)
		}
	}
	for _, server := range clusters {
		switch {
		case jobs[server] == nil:
		case queueOnly:
			queries := [][]capture.Command{{capture.Squeue()}}
			p.Clusters = append(p.Clusters, Cluster{Server: server, QueueOnly: true, Queries: queries})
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
	p.Clusters = append(p.Clusters, Cluster{Server: server, Queries: capture.Sacct(all)})
	const mostClusters = 8
	for _, name := range slices.Sorted(maps.Keys(byCluster))[:min(len(byCluster), mostClusters)] {
		queries := [][]capture.Command{capture.SacctOn(name, byCluster[name])}
		p.Clusters = append(p.Clusters, Cluster{Server: server, Name: name, Queries: queries})
	}
}

// A planner lists each file once.
type planner struct {
	Plan
	// logs has the position in Files of each root's log.
	logs     map[string]int
	statuses map[fileKey]bool
}

func (p *planner) addRun(pkg string, link ledger.Entry) {
	at, listed := p.logs[link.RunsRoot]
	if !listed {
		at = len(p.Files)
		p.logs[link.RunsRoot] = at
		p.Files = append(p.Files, RunFile{Root: link.RunsRoot, Path: runLog})
	}
	log := &p.Files[at]
	log.Only = append(log.Only, needle(link.RunID))
	log.RunIDs = append(log.RunIDs, link.RunID)

	status := fileKey{link.RunsRoot, statusPath(pkg, link.RunID)}
	if status.path != "" && !p.statuses[status] {
		p.statuses[status] = true
		p.Files = append(p.Files, RunFile{Root: status.root, Path: status.path})
	}
}

// IsPlanned reports whether the file is of a kind that a plan names, so that a host reads no other for a server.
func (f RunFile) IsPlanned() bool {
	pkg, run, _ := strings.Cut(strings.TrimSuffix(f.Path, "/status.json"), "/runs/")
	return f.Path == runLog || f.Path != "" && f.Path == statusPath(pkg, run)
}
