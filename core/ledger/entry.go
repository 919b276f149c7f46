package ledger

import (
	"strings"
	"sync"

	"github.com/berth/berth/core/internal/jsondoc"
)

// Fields are the fields of an entry that berth knows. Which are set depends on Op.
type Fields struct {
	Op      string  `json:"op"`
	AllocID string  `json:"alloc_id"`
	T       float64 `json:"t"`
	User    string  `json:"user,omitempty"`

	Server   string   `json:"server,omitempty"`
	Pkg      string   `json:"pkg,omitempty"`
	ExpID    string   `json:"exp_id,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	GPUCount int      `json:"gpu_count,omitempty"`
	GPUType  string   `json:"gpu_type,omitempty" ts:"string | null"`
	GPUIDs   []string `json:"gpu_ids,omitempty" ts:"string[] | null"`
	Vendor   string   `json:"vendor,omitempty"`
	// Devices are what the vendor's runtime calls the GPUs, where that is not their ids.
	Devices []string `json:"devices,omitempty"`
	// Mixed is set where the server also has GPUs of another vendor.
	Mixed       bool     `json:"mixed,omitempty"`
	Sbatch      []string `json:"sbatch,omitempty"`
	ExpectedEnd float64  `json:"expected_end,omitempty"`
	RequestID   string   `json:"request_id,omitempty"`
	RequestHash string   `json:"request_hash,omitempty"`
	// RequestFor is the length in seconds that a request with an id asked for.
	RequestFor float64 `json:"request_for,omitempty"`
	SkipQueue  bool    `json:"skip_queue,omitempty"`
	// BookedBy is the admin who booked it in the user's name.
	BookedBy string `json:"booked_by,omitempty"`
	// Waited is the seconds that a grant spent in the queue.
	Waited float64 `json:"waited,omitempty"`

	// ReservationID is set on a reservation, and on the allocation that claims it.
	ReservationID string `json:"reservation_id,omitempty"`
	// StartsAt is when a reservation begins, and At is the same in RFC 3339.
	StartsAt float64 `json:"starts_at,omitempty"`
	At       string  `json:"at,omitempty"`
	// A reservation that changes is written again, whole. Revision counts those changes, and ClaimBy is when it
	// lapses, if that has been put off for an owner who was kept waiting.
	Revision int     `json:"revision,omitempty"`
	ClaimBy  float64 `json:"claim_by,omitempty"`

	RunID    string   `json:"run_id,omitempty"`
	RunsRoot string   `json:"runs_root,omitempty"`
	JobID    string   `json:"job_id,omitempty"`
	PID      int      `json:"pid,omitempty"`
	Process  *Process `json:"process,omitempty"`
	LinkedBy string   `json:"linked_by,omitempty"`
	// LinkRequestID is the request id of a link.
	LinkRequestID string `json:"link_request_id,omitempty"`

	Outcome  string `json:"outcome,omitempty"`
	Forced   bool   `json:"forced,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	// StillRunning is the sign of life that a forced release overruled.
	StillRunning string  `json:"still_running,omitempty"`
	StartedAt    float64 `json:"started_at,omitempty"`
	EndedAt      float64 `json:"ended_at,omitempty"`
	// Runs, when given, are when the GPUs were in use. A Slurm job may have several attempts, and an array many tasks.
	Runs []Run `json:"runs,omitempty"`

	// The rest is not in the ledger. History sets ReleasedAt, and of an allocation whose GPUs were observed,
	// their mean utilisation in percent, the most memory in use on one, and the share of the time that was observed.
	ReleasedAt    float64  `json:"released_at,omitempty"`
	MeanUtil      *float64 `json:"mean_util,omitempty"`
	PeakMemGB     float64  `json:"peak_mem_gb,omitempty"`
	ObservedShare float64  `json:"observed_share,omitempty"`
	// LocalDevices are the numbers that the GPUs have for a caller who sees only some, as in a container.
	LocalDevices []string `json:"local_devices,omitempty"`
	// Fix is set on a leak.
	Fix string `json:"fix,omitempty"`
}

// Run is a time for which an allocation's count of GPUs was in use.
type Run struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
	// Times is how many times over, if more than once.
	Times int `json:"times,omitempty"`
}

// Process tells a process from any other that has had its pid.
type Process struct {
	Host      string `json:"host"`
	MachineID string `json:"machine_id,omitempty"`
	BootID    string `json:"boot_id"`
	Namespace string `json:"pid_namespace"`
	Start     string `json:"start_time"`
}

// Entry is a ledger entry. Its JSON is the entry as written, unknown fields included; Fields is a view of that.
type Entry struct {
	Fields
	doc *jsondoc.Value
}

// NewEntry makes an entry to append.
func NewEntry(f Fields) Entry {
	doc := jsondoc.From(f)
	if f.Op == "allocate" {
		// The Python tool writes these even when they are empty, and scripts index them.
		doc = doc.With("gpu_count", jsondoc.Int(f.GPUCount)).With("reason", jsondoc.Str(f.Reason))
		doc = doc.With("gpu_ids", doc.Get("gpu_ids")).With("gpu_type", doc.Get("gpu_type"))
	}
	return entryOf(doc)
}

// ParseEntry reads a line that the fold accepted.
func ParseEntry(text string) Entry {
	doc, _ := jsondoc.ParseStored(text)
	return entryOf(doc)
}

var fieldsReader = sync.OnceValue(jsondoc.Reader[Fields])

// entryOf reads what it can: other writers have put numbers where berth puts strings.
func entryOf(doc *jsondoc.Value) Entry {
	e := Entry{doc: doc}
	_ = fieldsReader()(doc, &e.Fields)
	e.RunID = doc.Get("run_id").Scalar()
	e.JobID = doc.Get("job_id").Scalar()
	for i, id := range doc.Get("gpu_ids").Elements() {
		e.GPUIDs[i] = id.Scalar()
	}
	return e
}

// With returns the entry with the fields that are set in more, other than those that every entry has.
func (e Entry) With(more Fields) Entry {
	doc := e.doc
	for _, m := range jsondoc.From(more).Fields()[3:] {
		doc = doc.With(m.Key, m.Value)
	}
	return entryOf(doc)
}

// Line is the entry as the Python tool would write it, with its newline.
func (e Entry) Line() []byte {
	return append(jsondoc.Style{SortKeys: true, ASCII: true}.Append(nil, e.doc), '\n')
}

// MarshalJSON implements json.Marshaler.
func (e Entry) MarshalJSON() ([]byte, error) {
	if e.doc == nil {
		e = NewEntry(e.Fields)
	}
	return jsondoc.Style{SortKeys: true}.Append(nil, e.doc), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *Entry) UnmarshalJSON(data []byte) error {
	doc, err := jsondoc.ParseStored(string(data))
	*e = entryOf(doc)
	return err
}

// NameOf is a line's op and its id, which stay the same however the line is laid out. It is "" for no entry.
func NameOf(text string) string {
	l := scanned(strings.TrimPrefix(text, "\uFEFF"))
	if l.text == "" {
		return ""
	}
	return unquote(l.raw(keyOp)) + " " + unquote(l.raw(keyID))
}
