package ledger

// A Kind is an entry that is yet to be written: an Allocate, a Link, a Release, a Reserve, an Unreserve or a
// JobChange.
type Kind interface{ op() string }

// Allocate opens an allocation.
type Allocate struct {
	Header
	Booking
	Grant
	Work
	Try
}

// Link changes an open allocation. Every field that it sets replaces the allocation's own,
// so it has no user or request id in its header.
type Link struct {
	Header
	Work
	// Server is set by a rename, and ExpectedEnd by an extension.
	Server      string  `json:"server,omitempty"`
	ExpectedEnd float64 `json:"expected_end,omitempty"`
	// Preemption asks a preemptible job to give way, or answers that. An empty one withdraws the request.
	Preemption *Preemption `json:"preemption,omitempty"`
}

// Preemption is a request that a job give way.
type Preemption struct {
	// By is the user who needs the GPUs, and For their waiter's ticket or their reservation's id.
	By  string  `json:"by,omitempty"`
	For string  `json:"for,omitempty"`
	At  float64 `json:"at,omitempty"`
	// GoneBy is set once the job's wrapper has answered. It is when the work will have been stopped.
	GoneBy float64 `json:"gone_by,omitempty"`
}

// Release closes an allocation.
type Release struct {
	Header
	End
	// GroupID is set where a group is released as a whole.
	GroupID string `json:"group_id,omitempty"`
}

// Reserve makes a reservation, or replaces the one that has its id.
type Reserve struct {
	Header
	Booking
	Window
}

// Unreserve gives a reservation up.
type Unreserve struct {
	Header
	ReservationID string `json:"reservation_id"`
	Forced        bool   `json:"forced,omitempty"`
}

func (Allocate) op() string  { return "allocate" }
func (Link) op() string      { return "link" }
func (Release) op() string   { return "release" }
func (Reserve) op() string   { return "reserve" }
func (Unreserve) op() string { return "unreserve" }

// Header is what every kind of entry has.
type Header struct {
	// Op and T are set by NewEntry.
	Op string `json:"op"`
	// AllocID is a reservation's id in the entries of one, since readers take every entry to have it.
	AllocID   string  `json:"alloc_id"`
	T         float64 `json:"t"`
	User      string  `json:"user,omitempty"`
	Reason    string  `json:"reason,omitempty"`
	RequestID string  `json:"request_id,omitempty"`
}

// Booking is which GPUs are held or reserved, for what, and until when.
type Booking struct {
	Server      string   `json:"server,omitempty"`
	Pkg         string   `json:"pkg,omitempty"`
	ExpID       string   `json:"exp_id,omitempty"`
	GPUCount    int      `json:"gpu_count,omitempty"`
	GPUType     string   `json:"gpu_type,omitempty" ts:"string | null"`
	GPUIDs      []string `json:"gpu_ids,omitempty" ts:"string[] | null"`
	ExpectedEnd float64  `json:"expected_end,omitempty"`
	// ShareGB is set for a share of one card, and CardGB is all of that card's memory.
	ShareGB float64 `json:"share_gb,omitempty"`
	CardGB  float64 `json:"card_gb,omitempty"`
	// GroupID joins the parts of a job on some Nodes. NodeRank counts the parts from 0. On Slurm, where one part has
	// all the nodes, it is not set.
	GroupID  string `json:"group_id,omitempty"`
	Nodes    int    `json:"nodes,omitempty"`
	NodeRank *int   `json:"node_rank,omitempty"`
	// BookedBy is the admin who booked it in the user's name.
	BookedBy string `json:"booked_by,omitempty"`
	// ReservationID is set on a reservation, and on each allocation that draws on it.
	ReservationID string `json:"reservation_id,omitempty"`
	// RequestHash tells a repeat of a request from another request with the same id.
	RequestHash string `json:"request_hash,omitempty"`
}

// Grant is how an allocation came about, and how its GPUs are selected.
type Grant struct {
	Vendor string `json:"vendor,omitempty"`
	// Devices are what the vendor's runtime calls the GPUs, where that is not their ids.
	Devices []string `json:"devices,omitempty"`
	// Mixed is set where the server also has GPUs of another vendor.
	Mixed  bool     `json:"mixed,omitempty"`
	Sbatch []string `json:"sbatch,omitempty"`
	// RequestFor is the length in seconds that a request with an id asked for.
	RequestFor float64 `json:"request_for,omitempty"`
	SkipQueue  bool    `json:"skip_queue,omitempty"`
	// Preemptible is set for work that gives way to ordinary work.
	Preemptible bool `json:"preemptible,omitempty"`
	// MasterAddr and MasterPort are where the parts of a group meet.
	MasterAddr string `json:"master_addr,omitempty"`
	MasterPort int    `json:"master_port,omitempty"`
	// TakeBy is when it lapses, unless work has been linked to it.
	TakeBy float64 `json:"take_by,omitempty"`
	// Waited is the seconds that it spent in the queue.
	Waited float64 `json:"waited,omitempty"`
}

// Window is when, and by whom, a reservation can be drawn on.
type Window struct {
	// StartsAt is when it begins, and At is the same in RFC 3339.
	StartsAt float64 `json:"starts_at,omitempty"`
	At       string  `json:"at,omitempty"`
	// Revision counts the times that it has been written again.
	Revision int `json:"revision,omitempty"`
	// ClaimBy is when it lapses unless something has drawn on it. That is put off for one who is kept waiting.
	ClaimBy float64 `json:"claim_by,omitempty"`
	// IsWindow is set for one that lasts to its end. Without it, the first allocation uses the reservation up.
	IsWindow bool `json:"window,omitempty"`
	// WithUsers may draw on it too.
	WithUsers []string `json:"with,omitempty"`
	// Wanted is set when jobs are asked to give way to it. Its GPUs are then lent to no others until the next draw.
	Wanted bool `json:"wanted,omitempty"`
}

// Work is what runs on an allocation, by which its end can be proved.
type Work struct {
	RunID    string   `json:"run_id,omitempty"`
	RunsRoot string   `json:"runs_root,omitempty"`
	JobID    string   `json:"job_id,omitempty"`
	PID      int      `json:"pid,omitempty"`
	Process  *Process `json:"process,omitempty"`
	Runner
	// LinkedBy and LinkRequestID are the user and the request id of a link.
	LinkedBy      string `json:"linked_by,omitempty"`
	LinkRequestID string `json:"link_request_id,omitempty"`
}

// Process tells a process from any other that has had its pid.
type Process struct {
	Host      string `json:"host"`
	MachineID string `json:"machine_id,omitempty"`
	BootID    string `json:"boot_id"`
	Namespace string `json:"pid_namespace"`
	Start     string `json:"start_time"`
}

// End is how an allocation ended.
type End struct {
	Outcome  string `json:"outcome,omitempty"`
	Forced   bool   `json:"forced,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	// Again is set by a wrapper if the job, or the line of a sweep, is to run again.
	Again bool `json:"again,omitempty"`
	// PreemptedBy is the user for whom the work was stopped.
	PreemptedBy string `json:"preempted_by,omitempty"`
	// StillRunning is the sign of life that a forced release overruled.
	StillRunning string  `json:"still_running,omitempty"`
	StartedAt    float64 `json:"started_at,omitempty"`
	EndedAt      float64 `json:"ended_at,omitempty"`
	// Runs, when given, are when the GPUs were in use. A Slurm job may have several attempts, and an array many tasks.
	Runs []Run `json:"runs,omitempty"`
}

// Run is a time for which an allocation's count of GPUs was in use.
type Run struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
	// Times is how many times over, if more than once.
	Times int `json:"times,omitempty"`
}

// Remarks are what a report adds to an entry. They are never in the ledger.
type Remarks struct {
	ReleasedAt float64 `json:"released_at,omitempty"`
	// Length is the seconds for which a closed allocation was in use, which its release may know better than its times.
	Length float64 `json:"length,omitempty"`
	// MeanUtil is in percent, and PeakMemGB is the most in use on one GPU.
	// ObservedShare is the part of the time that snapshots show.
	MeanUtil      *float64 `json:"mean_util,omitempty"`
	PeakMemGB     float64  `json:"peak_mem_gb,omitempty"`
	ObservedShare float64  `json:"observed_share,omitempty"`
	// LocalDevices are the numbers that the GPUs have for a caller who sees only some, as in a container.
	LocalDevices []string `json:"local_devices,omitempty"`
	// SSH is where its user's ssh finds its server.
	SSH string `json:"ssh,omitempty"`
	// Fix is the command that releases a leak.
	Fix string `json:"fix,omitempty"`
}

// A Section is some of an entry's fields: a Booking, an End or Remarks.
type Section interface{ isSection() }

func (Booking) isSection() {}
func (End) isSection()     {}
func (Remarks) isSection() {}
