package placement

// Attention is one thing that someone should look at.
type Attention struct {
	Kind AttentionKind `json:"kind" jsonschema:"Such as leak, stray or overdue"`
	// Subject is what it is about, in a few words. The ids that follow say the same to a program.
	Subject       string   `json:"subject"`
	Server        string   `json:"server,omitempty"`
	GPUIDs        []string `json:"gpu_ids,omitempty"`
	AllocIDs      []string `json:"alloc_ids,omitempty"`
	ReservationID string   `json:"reservation_id,omitempty"`
	// Owner is the user whom it concerns, or "" for whoever runs the lab.
	Owner    string `json:"owner,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	// Remedy is what to do, in words. Fix is a command that does it, if the reader could run one.
	Remedy string `json:"remedy"`
	Fix    string `json:"fix,omitempty"`
}

// AttentionKind is what is the matter.
type AttentionKind string

// The kinds of thing that need attention.
const (
	KindStore              AttentionKind = "store"
	KindConflict           AttentionKind = "conflict"
	KindLeak               AttentionKind = "leak"
	KindFaulty             AttentionKind = "faulty"
	KindStray              AttentionKind = "stray"
	KindIntrusion          AttentionKind = "intrusion"
	KindOverShare          AttentionKind = "over_share"
	KindIdle               AttentionKind = "idle"
	KindOverdue            AttentionKind = "overdue"
	KindReservationBlocked AttentionKind = "reservation_blocked"
	KindChanged            AttentionKind = "changed"
	KindSilent             AttentionKind = "silent"
	KindStalled            AttentionKind = "stalled"
	KindUnlinked           AttentionKind = "unlinked"
)

// AttentionKinds are all of them, the gravest first.
func AttentionKinds() []AttentionKind {
	return []AttentionKind{
		KindStore, KindConflict, KindLeak, KindFaulty, KindChanged, KindSilent, KindStray, KindIntrusion, KindOverShare,
		KindUnlinked, KindIdle, KindOverdue, KindStalled, KindReservationBlocked,
	}
}

// Holder is an allocation that holds a GPU.
type Holder struct {
	AllocID     string  `json:"alloc_id"`
	User        string  `json:"user,omitempty"`
	Pkg         string  `json:"pkg"`
	ShareGB     float64 `json:"share_gb,omitempty"`
	Preemptible bool    `json:"preemptible,omitempty"`
}

// Conflict is open allocations that cannot all be right.
type Conflict struct {
	Server   string   `json:"server"`
	GPUID    string   `json:"gpu_id,omitempty"`
	AllocIDs []string `json:"alloc_ids"`
	Message  string   `json:"message"`
	// Fix is a command that releases the newest of them, or "" if the reader could not.
	Fix string `json:"fix"`
}

// Stray is a GPU that is busy, and held by no one.
type Stray struct {
	Server string `json:"server"`
	GPUID  string `json:"gpu_id"`
	// Processes is nil where the snapshot does not list them.
	Processes *[]GPUProcess `json:"processes,omitempty"`
	// Owner is the account whose work it is, if that is known and only one.
	Owner    string `json:"owner,omitempty"`
	Evidence string `json:"evidence"`
	// Fix is a command that books it, or "" if the reader could not.
	Fix string `json:"fix"`
}

// Intrusion is other users' processes on a GPU that an allocation holds.
type Intrusion struct {
	Holder
	Server    string       `json:"server"`
	GPUID     string       `json:"gpu_id"`
	Processes []GPUProcess `json:"processes"`
	Evidence  string       `json:"evidence"`
}

// Lingering is an allocation that its owner should look at. Nothing releases it.
type Lingering struct {
	Holder
	Server   string   `json:"server"`
	GPUIDs   []string `json:"gpu_ids"`
	Evidence string   `json:"evidence"`
	// Fix is a command that releases it, or "" if its work is known to run, or the reader could not.
	Fix string `json:"fix"`
}
