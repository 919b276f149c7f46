package placement

import (
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/use"
)

// SnapshotRequest records a capture.
type SnapshotRequest struct {
	Server   string     `json:"server"`
	Capture  blob.Bytes `json:"capture" jsonschema:"The output of nvidia-smi, amd-smi, rocm-smi, sinfo or scontrol show node"`
	TakenAt  float64    `json:"taken_at,omitempty" jsonschema:"Unix seconds; the default is now"`
	Modified float64    `json:"modified,omitempty" jsonschema:"When the capture's file was last modified, in Unix seconds"`
	MaxAge   *float64   `json:"max_age,omitempty" jsonschema:"Seconds for which a snapshot is fresh; the default is 600"`
	Probed   bool       `json:"probed,omitempty" jsonschema:"The capture is of all that the caller can see, and not one that was picked or cut"`
	Confined bool       `json:"confined,omitempty" jsonschema:"The caller is known to see only some of the cards, as in a container"`
	Every    float64    `json:"every,omitempty" jsonschema:"Seconds after which the caller will probe again"`
	// Contradicted is sent, with no capture, after a probe that was refused for showing other cards.
	Contradicted bool `json:"contradicted,omitempty" jsonschema:"In place of a capture: the cards have changed, so none is known to be free"`
}

// Stored is a snapshot and its place in the store.
type Stored struct {
	Path string `json:"path"`
	Snapshot
	// Hidden are the UUIDs of the server's cards that the capture did not see.
	Hidden []string `json:"hidden,omitempty"`
	// Visible are those of the cards that it did see, in its own order, if that is not the registry's.
	Visible []string `json:"visible,omitempty"`
}

// Snapshot is what a server's GPUs were doing at one time.
type Snapshot struct {
	Server string         `json:"server"`
	T      float64        `json:"t"`
	GPUs   []Reading      `json:"gpus"`
	Pools  []Pool         `json:"pools,omitempty"`
	Vendor capture.Vendor `json:"vendor,omitempty"`
	// TakenBy is set if berth ran the vendor's tool itself.
	TakenBy string `json:"taken_by,omitempty" jsonschema:"probe or register"`
	// Slices are MIG devices. The index of each is its card's.
	Slices []Reading `json:"slices,omitempty"`
	// Earlier are the last readings of GPUs that this capture could not see.
	Earlier []Reading `json:"earlier,omitempty"`
	// Renumbered is set when the capture did not number the cards as the registry does, as in a container.
	Renumbered bool `json:"renumbered,omitempty"`
	// Drift is how the cards that were last seen in full differ from the registry's.
	Drift string `json:"drift,omitempty"`
	// Watch is set for a server that a probe of its own looks at again and again.
	Watch *Watch `json:"watch,omitempty"`
	// Accounts are names that the server is known to have for its users.
	Accounts []string `json:"accounts,omitempty"`
	// Recent is the use before this snapshot that is not yet in the store's history.
	Recent *use.Span `json:"recent,omitempty"`
}

// Watch is how often a server's own probe takes a snapshot, in seconds, and when it last did.
type Watch struct {
	Every float64 `json:"every"`
	At    float64 `json:"at"`
}

// What a snapshot can be taken by.
const (
	ByProbe    = "probe"
	ByRegister = "register"
)

// Reading is one GPU of a snapshot. What the capture does not give is nil or empty.
type Reading struct {
	Index      int      `json:"index"`
	MemUsedGB  *float64 `json:"mem_used_gb"`
	MemTotalGB *float64 `json:"mem_total_gb"`
	Util       *float64 `json:"util"`
	Free       *bool    `json:"free"`
	MIG        bool     `json:"mig,omitempty"`

	// ID is the GPU's in the registry, where that is not its index.
	ID   string `json:"id,omitempty"`
	UUID string `json:"uuid,omitempty"`
	// RuntimeID is what ROCm's runtime calls the card.
	RuntimeID string `json:"runtime_id,omitempty"`
	// Fault is why it can take no work.
	Fault string `json:"fault,omitempty"`
	// Processes are the largest first. The list is nil where the capture has none to give, and empty where none runs.
	Processes *[]GPUProcess `json:"processes,omitempty"`
	// Quiet is set for a GPU whose memory is held while it does no work.
	Quiet *Quiet `json:"quiet,omitempty"`
	// BusyAt is when a free GPU was last busy, if it has held memory ever since. Its work may only be pausing.
	BusyAt float64 `json:"busy_at,omitempty"`
	// T is when it was taken, if that was before its snapshot.
	T float64 `json:"t,omitempty"`
}

// IsBusy reports whether the GPU was judged to be in use. The reading may be nil.
func (r *Reading) IsBusy() bool { return r != nil && r.Free != nil && !*r.Free }

// IsFree reports whether it was judged to be free. The reading may be nil.
func (r *Reading) IsFree() bool { return r != nil && r.Free != nil && *r.Free }

// GPUProcess is one that has a GPU open. Its arguments are never kept.
type GPUProcess struct {
	PID   int      `json:"pid"`
	Name  string   `json:"name"`
	MemGB *float64 `json:"mem_gb"`
	User  string   `json:"user,omitempty"`
	// Graphics is set for one that only draws, such as a desktop.
	Graphics bool `json:"graphics,omitempty"`
}

// Quiet is a run of snapshots in each of which a GPU did no work.
type Quiet struct {
	Since     float64 `json:"since"`
	Snapshots int     `json:"snapshots"`
}

// Pool is a Slurm cluster's GPUs of one type.
type Pool struct {
	// Type is nil for GPUs that Slurm knows by no type.
	Type  *string `json:"type"`
	Total int     `json:"total"`
	Free  *int    `json:"free"`

	// The rest is of the partition that a job would go to. NodeGPUs is how many its largest node has,
	// and FreeOnOneNode the most that are free on any.
	NodeGPUs      int     `json:"node_gpus,omitempty"`
	FreeOnOneNode *int    `json:"free_on_one_node,omitempty"`
	MaxHours      float64 `json:"max_hours,omitempty"`
	// Partition is set where the registry names none, and the cluster's default has no such GPU.
	Partition string `json:"partition,omitempty"`
}

// Days is a run of days, from the first to the last.
type Days struct {
	First string `json:"first"`
	Last  string `json:"last"`
}
