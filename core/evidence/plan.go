package evidence

import (
	"io"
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
	// Proofs are wanted for some wrappers, that the caller's account asks them to stop. The host sets what it can.
	Proofs []Proof `json:"proofs,omitempty"`
	// UTCOffset is the zone of times that sacct prints without one, in seconds east of UTC.
	UTCOffset int `json:"utc_offset,omitempty"`
}

// IsEmpty reports whether there is nothing to look at, or nothing was found.
func (p Plan) IsEmpty() bool { return len(p.Files)+len(p.Clusters)+len(p.Processes)+len(p.Proofs) == 0 }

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

// IsPlanned reports whether the file is of a kind that a plan names, so that a host reads no other for a server.
func (f RunFile) IsPlanned() bool {
	pkg, run, _ := strings.Cut(strings.TrimSuffix(f.Path, "/status.json"), "/runs/")
	isStatus := f.Path != "" && f.Path == StatusPath(pkg, run)
	return f.Path == RunLog || isStatus
}

// Filled returns the file with what matters of its content, which is UTF-8. However large the file is,
// that is a few fields for each run asked about. What cannot be read is named in Unread.
func (f RunFile) Filled(content io.Reader, modified float64) RunFile {
	filled := RunFile{Root: f.Root, Path: f.Path, Modified: modified}
	var err error
	if f.Path == RunLog {
		filled.Content, filled.Unread, err = siftLog(content, f.RunIDs)
	} else {
		filled.Content, err = siftStatus(content)
	}
	if err != nil {
		return f.Failed(err)
	}
	return filled
}

// Failed returns the file as one that exists, but could not be read.
func (f RunFile) Failed(cause error) RunFile {
	return RunFile{Root: f.Root, Path: f.Path, Unread: cause.Error()}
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

// Proof is a text that only the account which started a wrapper can make.
type Proof struct {
	Wrapper string `json:"wrapper"`
	Proof   string `json:"proof,omitempty"`
}

// RunLog is where, in a store, a launcher notes how its runs ended.
const RunLog = "_live/runs.jsonl"

// maxPath is the length of the longest path that Linux opens.
const maxPath = 4096

// StatusPath is "" where the names would lead out of the outputs folder.
func StatusPath(pkg, run string) string {
	path := pkg + "/runs/" + run + "/status.json"
	leadsOut := func(part string) bool { return part == "" || part == ".." }
	if len(path) > maxPath || strings.ContainsAny(path, "\\\x00") ||
		slices.ContainsFunc(strings.Split(path, "/"), leadsOut) {
		return ""
	}
	return path
}
