package placement

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

const defaultIdleAfter = 30 * 60

// StatusRequest asks who holds what, and what needs mending.
type StatusRequest struct {
	Mine      bool     `json:"mine,omitempty" jsonschema:"Only the caller's allocations"`
	User      string   `json:"user,omitempty" jsonschema:"Only this user's allocations"`
	MaxAge    *float64 `json:"max_age,omitempty" jsonschema:"Seconds for which a snapshot is fresh; the default is 600"`
	IdleAfter *float64 `json:"idle_after,omitempty" jsonschema:"Seconds after which an allocation on idle GPUs is listed; the default is 1800"`
	Evidence  Plan     `json:"evidence,omitzero"`
}

// Status is the state of the whole store.
type Status struct {
	Servers   []ServerStatus `json:"servers"`
	Open      []ledger.Entry `json:"open"`
	Leaks     []ledger.Entry `json:"leaks"`
	Conflicts []Conflict     `json:"conflicts"`
	Strays    []Stray        `json:"strays"`
	Idle      []Lingering    `json:"idle"`
	Overdue   []Lingering    `json:"overdue"`
	Queue     []Waiter       `json:"queue"`
	// Problems is why the check before stopping work fails: leaks, conflicts, or no store at all.
	Problems []reason.Reason `json:"problems"`
	Now      float64         `json:"now"`
}

// ServerStatus is one server at a glance.
type ServerStatus struct {
	Name           string `json:"name"`
	Kind           string `json:"kind"`
	Status         string `json:"status"`
	DisabledReason string `json:"disabled_reason,omitempty"`
	// Invalid is what is wrong with its entry in the registry. Nothing is booked on such a server.
	Invalid         string   `json:"invalid,omitempty"`
	OpenAllocations int      `json:"open_allocations"`
	SnapshotAge     *float64 `json:"snapshot_age"`
	SnapshotFresh   *bool    `json:"snapshot_fresh"`
	// GPUs is empty on Slurm, which has Pools instead.
	GPUs      []GPUStatus  `json:"gpus"`
	Pools     []PoolStatus `json:"pools,omitempty"`
	TotalGPUs int          `json:"total_gpus"`
	HeldGPUs  int          `json:"held_gpus"`
	// HeldByCount is how many of those are held by allocations that do not say which.
	HeldByCount int `json:"held_by_count"`
}

// GPUStatus is one GPU. Its figures come from a fresh snapshot only.
type GPUStatus struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	// State is "idle", "busy" or "unknown".
	State        string   `json:"state"`
	MemGB        *float64 `json:"mem_gb,omitempty"`
	MemUsedGB    *float64 `json:"mem_used_gb,omitempty"`
	Util         *float64 `json:"util,omitempty"`
	Holders      []Holder `json:"holders,omitempty"`
	OutOfService *string  `json:"out_of_service,omitempty"`
}

// Holder is an allocation that holds a GPU.
type Holder struct {
	AllocID string `json:"alloc_id"`
	User    string `json:"user,omitempty"`
	Pkg     string `json:"pkg"`
}

// PoolStatus is a cluster's GPUs of one type. Idle comes from a fresh snapshot only.
type PoolStatus struct {
	Type  string `json:"type"`
	Total int    `json:"total"`
	Held  int    `json:"held"`
	Idle  *int   `json:"idle"`
}

// Stray is a GPU that is busy, and held by no one.
type Stray struct {
	Server   string `json:"server"`
	GPUID    string `json:"gpu_id"`
	Evidence string `json:"evidence"`
	Fix      string `json:"fix"`
}

// Lingering is an allocation that its owner should look at. Nothing releases it.
type Lingering struct {
	Holder
	Server   string   `json:"server"`
	GPUIDs   []string `json:"gpu_ids"`
	Evidence string   `json:"evidence"`
	Fix      string   `json:"fix"`
}

// Status reports on every server, and on the allocations of one user or of all.
func (s *Site) Status(req StatusRequest) (Status, error) {
	var f faults
	r := report{Site: s, maxAge: f.maxAge(req.MaxAge), idleAfter: *cmp.Or(req.IdleAfter, new(float64(defaultIdleAfter))), user: req.User}
	if f.amount("idle_after", r.idleAfter); req.Mine && req.User != "" {
		f.add(reason.InvalidField, "user", "give mine or user, not both")
	}
	if f != nil {
		return Status{}, reason.Refusal(f)
	}
	if req.Mine {
		r.user = s.caller.User
	}
	r.out = Status{[]ServerStatus{}, []ledger.Entry{}, []ledger.Entry{}, []Conflict{}, []Stray{}, []Lingering{}, []Lingering{}, []Waiter{}, []reason.Reason{}, s.caller.Now}
	if len(s.stored.Servers) == 0 && s.ledger.Offset == 0 {
		r.out.Problems = append(r.out.Problems, reason.New(CodeNoStore, "there is no store here; name one with --outputs-root, or start one with `berth register`"))
	}
	registered := map[string]bool{}
	for i := range s.servers {
		registered[s.servers[i].Name] = true
		r.server(&s.servers[i])
	}
	j, unread := s.newJudge(req.Evidence)
	s.Warnings = append(s.Warnings, unread...)
	for _, a := range s.open {
		if r.shows(a.User) {
			r.allocation(a, j, registered[a.Server])
		}
	}
	for _, c := range r.out.Conflicts {
		r.out.Problems = append(r.out.Problems, reason.New(CodeConflict, "conflict: %s", c.Message))
	}
	r.out.Queue = append(r.out.Queue, slices.DeleteFunc(s.queue(), func(w Waiter) bool { return !r.shows(w.User) })...)
	return r.out, nil
}

type report struct {
	*Site
	maxAge, idleAfter float64
	user              string
	out               Status
}

func (r *report) shows(user string) bool { return r.user == "" || user == r.user }

func lingering(a ledger.Allocation, ids []string, evidence string) Lingering {
	return Lingering{Holder{a.ID, a.User, a.Pkg}, a.Server, ids, evidence, releaseCommand(a.ID, ledger.Ended)}
}

func (r *report) allocation(a ledger.Allocation, j *judge, registered bool) {
	entry := a.Folded()
	r.out.Open = append(r.out.Open, entry)
	if e, over := j.over(a); over {
		r.out.Leaks = append(r.out.Leaks, entry.With(ledger.Fields{Outcome: e.outcome, Evidence: e.evidence, Fix: "berth reconcile --apply"}))
		r.out.Problems = append(r.out.Problems, reason.New(CodeLeak, "leak: %s is still open, but %s; `berth reconcile --apply` releases it", describe(a), e.evidence))
	}
	if late := r.caller.Now - a.ExpectedEnd; a.ExpectedEnd > 0 && late > 0 {
		r.out.Overdue = append(r.out.Overdue, lingering(a, a.GPUIDs, "it was expected to end "+duration(late)+" ago"))
	}
	if !registered {
		r.out.Conflicts = append(r.out.Conflicts, conflict(a.Server, "", []ledger.Allocation{a}, "%s is held but not registered", a.Server))
	}
}
