package placement

import (
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/reason"
)

// Requirement is what an experiment needs.
type Requirement struct {
	Pkg      string  `json:"pkg,omitempty" jsonschema:"The package or project that consumes the GPUs; allocate requires it"`
	Exp      string  `json:"exp,omitempty" jsonschema:"The experiment's id; allocate requires it"`
	GPUCount *int    `json:"gpu_count,omitempty" jsonschema:"The default is 1; 0 asks for no GPU"`
	ShareGB  float64 `json:"share_gb,omitempty" jsonschema:"Only this much of one card's memory"`
	Nodes    int     `json:"nodes,omitempty" jsonschema:"That many GPUs on each of this many servers"`
	// Preemptible is for a caller that repeats check_in while the work runs, and stops it when that says so.
	Preemptible bool     `json:"preemptible,omitempty" jsonschema:"Use any idle GPU, and give way to ordinary work"`
	GPUType     string   `json:"gpu_type,omitempty" jsonschema:"One type, or any of a list with commas"`
	Vendor      string   `json:"vendor,omitempty" jsonschema:"nvidia or amd"`
	MinMemGB    float64  `json:"min_mem_gb,omitempty" jsonschema:"Memory of each GPU"`
	MinHours    float64  `json:"min_hours,omitempty" jsonschema:"How long the job must be allowed to run"`
	Tags        []string `json:"tags,omitempty" jsonschema:"The server must have all of these"`
	MaxAge      *float64 `json:"max_age,omitempty" jsonschema:"Seconds for which a snapshot is fresh; the default is 600"`
	For         float64  `json:"for,omitempty" jsonschema:"Expected length in seconds"`
	Soonest     bool     `json:"soonest,omitempty" jsonschema:"Have recommend rank by expected start"`

	Here *Machine `json:"here,omitempty" jsonschema:"Consider only the servers that are this machine"`
	// Hidden comes from a probe of the caller's own, in a container that sees only some cards.
	Hidden []string `json:"hidden,omitempty" jsonschema:"UUIDs of the cards that the caller cannot see, and so is not given"`
	// FailedProbes are the caller's own, too.
	FailedProbes []FailedProbe `json:"failed_probes,omitempty" jsonschema:"Servers that the caller has just failed to probe, and so is not given"`
}

// Availability is what the evidence says of a server, best first.
const (
	ConfirmedFree = "confirmed-free"
	Unknown       = "unknown"
	BusyNow       = "busy-now"
)

// Recommendation ranks the servers that can take a requirement, and explains those that cannot.
type Recommendation struct {
	Candidates []Candidate `json:"candidates"`
	Blocked    []Blocked   `json:"blocked"`
	// WhyFirst says what puts the first candidate ahead of the second.
	WhyFirst string `json:"why_first,omitempty"`
	// Group names the candidates that a request for several nodes would be given.
	Group []string `json:"group,omitempty"`
	// Soonest ranks both together by expected start, if that was asked for. It lacks those that could never fit.
	Soonest []Prospect `json:"soonest,omitempty"`
}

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
	Submission
	CostPerGPUHour *cost.Price `json:"cost_per_gpu_hour,omitempty"`
	Why
	// ExpectedStart is left out where the work could start at once, and where Basis says that it is unknown.
	ExpectedStart *float64 `json:"expected_start,omitempty"`
	Basis         string   `json:"expected_start_basis,omitempty"`
}

// Blocked is a server that cannot take the requirement.
type Blocked struct {
	Server string `json:"server"`
	Why
	Start
}

// Prospect is a server, and when the requirement should get GPUs there.
type Prospect struct {
	Server string `json:"server"`
	Start
}

// Why is sentences for people, and beside each its code for programs.
type Why struct {
	Reasons []string      `json:"reasons"`
	Codes   []reason.Code `json:"codes"`
	// Args are those of all the sentences.
	Args []reason.Arg `json:"args,omitempty"`
}

// WhyOf lays some reasons out.
func WhyOf(reasons []reason.Reason) Why {
	w := Why{Reasons: reason.Sentences(reasons), Codes: reason.Codes(reasons)}
	for _, r := range reasons {
		w.Args = append(w.Args, r.Args...)
	}
	return w
}

// Submission is how to submit to a Slurm cluster.
type Submission struct {
	Account   string   `json:"account,omitempty"`
	Partition string   `json:"partition,omitempty"`
	QOS       string   `json:"qos,omitempty"`
	Sbatch    []string `json:"sbatch,omitempty"`
}

// SbatchLine is the start of the command to submit with, quoted for a shell.
func (s Submission) SbatchLine() string { return "sbatch " + shell.Line(s.Sbatch...) }
