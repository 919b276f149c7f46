package registry

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/ledger"
)

// MaxGPUs is the most that one server can have.
const MaxGPUs = 65536

// Kinds and states of a server.
const (
	Local    = "local"
	SSH      = "ssh"
	Slurm    = "slurm"
	Active   = "ACTIVE"
	Disabled = "DISABLED"
)

// Server is one entry of the registry. Its JSON is the entry as stored; the fields are a view of that,
// which reads whatever the Python tool let in.
type Server struct {
	Name, Kind, Status, Host, Skill, Notes, ResourceID string
	Tags                                               []string
	Blocks                                             []Block
	StartLatency                                       int
	// Since and Until are the time for which a report takes the server to be like this. 0 is no bound.
	Since, Until float64
	// IfUsed is set for the time before the server was added, which counts only if the ledger shows it in use then.
	IfUsed bool

	doc *jsondoc.Value
}

// Entry is a Server, with what only the core needs to know of it.
type Entry struct {
	Server
	Account  string
	MaxHours *float64
	// Queues is set for a cluster that makes jobs wait by itself, so that berth need not.
	Queues bool
	// Mixed is set for a machine that has GPUs of AMD and of another vendor.
	Mixed bool
	// Former are the names that it has had, oldest first.
	Former ledger.Renames
	// Fault is why nothing can be booked on it, or "".
	Fault string

	// spellsStatus is set for input whose status is not merely the default.
	spellsStatus bool
}

// Block is a server's GPUs of one type and size.
type Block struct {
	Type  string
	Count int
	MemGB *float64

	slurm SlurmNames
	doc   *jsondoc.Value
}

// SlurmNames are what a cluster calls a block's GPUs, and where it keeps them.
type SlurmNames struct {
	// Type is "" for GPUs that Slurm knows by no type.
	Type, Partition, QOS string
	// PerNode is how many the largest node has, and MaxHours is the partition's limit. Each is 0 if not given.
	PerNode  int
	MaxHours float64
}

// InSlurm gives a block's names in Slurm.
func InSlurm(b Block) SlurmNames {
	names := b.slurm
	names.Type = strings.TrimPrefix(cmp.Or(names.Type, b.Type), "gpu:")
	if names.Type == "gpu" || names.Type == "untyped" {
		names.Type = ""
	}
	return names
}

// EntryOf reads what it can of any value.
func EntryOf(doc *jsondoc.Value) *Entry {
	slurm := doc.Get("slurm")
	e := &Entry{
		Server: Server{
			Name:       doc.Get("name").Scalar(),
			Kind:       doc.Get("kind").Str(),
			Status:     cmp.Or(doc.Get("status").Str(), Active),
			Host:       doc.Get("control").Get("host").Str(),
			Skill:      doc.Get("skill").Str(),
			Notes:      doc.Get("notes").Str(),
			ResourceID: doc.Get("resource_id").Str(),
			doc:        doc,
		},
		Account:  slurm.Get("account").Scalar(),
		MaxHours: optional(slurm.Get("max_hours")),
	}
	e.Queues = e.Kind == Slurm && slurm.Get("queues").True()
	e.StartLatency = defaultLatency(e.Kind)
	if latency, ok := doc.Get("start_latency").Int(); ok {
		e.StartLatency = latency
	}
	for _, tag := range doc.Get("tags").Elements() {
		e.Tags = append(e.Tags, tag.Scalar())
	}
	total := 0
	for _, item := range doc.Get("gpus").Elements() {
		b := blockOf(item, slurm.Get("partitions"))
		total += b.Count
		if b.Count < 1 || total > MaxGPUs {
			e.Blocks = nil
			e.Fault = "each GPU block needs a whole count, and a server at most 65536 GPUs"
			break
		}
		e.Blocks = append(e.Blocks, b)
	}
	e.Mixed = e.Kind != Slurm && isMixed(e.Blocks)
	e.Former = formerNames(e.Name, doc)
	return e
}

func blockOf(doc, partitions *jsondoc.Value) Block {
	b := Block{Type: doc.Get("type").Scalar(), MemGB: optional(doc.Get("mem_gb")), doc: doc}
	b.Count, _ = doc.Get("count").Int()
	b.slurm.Type = doc.Get("gres").Str()
	b.slurm.PerNode, _ = doc.Get("per_node").Int()
	for _, m := range partitions.Fields() {
		if strings.EqualFold(m.Key, b.Type) {
			b.slurm.Partition = cmp.Or(m.Value.Get("partition").Scalar(), m.Value.Scalar())
			b.slurm.QOS = m.Value.Get("qos").Scalar()
			b.slurm.MaxHours, _ = m.Value.Get("max_hours").Float()
		}
	}
	return b
}

func defaultLatency(kind string) int {
	switch kind {
	case Local:
		return 0
	case SSH:
		return 1
	}
	return 2
}

func optional(v *jsondoc.Value) *float64 {
	if f, ok := v.Float(); ok {
		return &f
	}
	return nil
}

// MarshalJSON implements json.Marshaler.
func (s Server) MarshalJSON() ([]byte, error) {
	return jsondoc.Style{SortKeys: true}.Append(nil, s.doc), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Server) UnmarshalJSON(data []byte) error {
	doc, err := jsondoc.ParseStored(string(data))
	*s = EntryOf(doc).Server
	return err
}

// GPUCount is how many GPUs the server has, in service or not.
func (s Server) GPUCount() (n int) {
	for _, b := range s.Blocks {
		n += b.Count
	}
	return n
}

// Types gives the type of each GPU by its id.
func (s Server) Types() map[string]string {
	types := map[string]string{}
	for _, d := range s.devices() {
		types[d.ID] = s.Blocks[d.Block].Type
	}
	return types
}

// Summary lists the server's GPUs for people: "4 × a100 80 GB".
func (s Server) Summary() string {
	blocks := make([]string, len(s.Blocks))
	for i, b := range s.Blocks {
		blocks[i] = strconv.Itoa(b.Count) + " × " + b.Type
		if b.MemGB != nil {
			blocks[i] += " " + phrase.Number(*b.MemGB) + " GB"
		}
	}
	return strings.TrimSpace(phrase.Some(blocks))
}
