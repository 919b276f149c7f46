package registry

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/phrase"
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

	doc *jsondoc.Value
}

// Entry is a Server, with what only the core needs to know of it.
type Entry struct {
	Server
	Account  string
	MaxHours *float64
	// Queues is set for a cluster that makes jobs wait by itself, so that berth need not.
	Queues bool
	// Fault is why nothing can be booked on it, or "".
	Fault string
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
	return e
}

func blockOf(doc, partitions *jsondoc.Value) Block {
	b := Block{Type: doc.Get("type").Scalar(), MemGB: optional(doc.Get("mem_gb")), doc: doc}
	b.Count, _ = doc.Get("count").Int()
	b.slurm.Type = doc.Get("gres").Str()
	for _, m := range partitions.Fields() {
		if strings.EqualFold(m.Key, b.Type) {
			b.slurm.Partition = cmp.Or(m.Value.Get("partition").Scalar(), m.Value.Scalar())
			b.slurm.QOS = m.Value.Get("qos").Scalar()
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

// A Device is one GPU of a server.
type Device struct {
	ID string
	// Position is its place among the server's GPUs, and Block that of its block.
	Position, Block int
	// OutOfService is the reason, which may be empty, or nil for a GPU in service.
	OutOfService *string
}

// Devices lists the GPUs in order. Those whose block gives no ids are numbered by their position.
func (e *Entry) Devices() []Device { return e.devices() }

func (s Server) devices() []Device {
	all := make([]Device, 0, s.GPUCount())
	for i, b := range s.Blocks {
		outOfService := map[string]*string{}
		for _, m := range b.doc.Get("out_of_service").Fields() {
			outOfService[m.Key] = new(m.Value.Str())
		}
		ids := b.doc.Get("ids").Elements()
		for k := range b.Count {
			id := strconv.Itoa(len(all))
			if len(ids) == b.Count {
				id = ids[k].Scalar()
			}
			all = append(all, Device{id, len(all), i, outOfService[id]})
		}
	}
	return all
}

// HasAMD goes by a block's own word, or else by the names that AMD gives its cards.
func (e *Entry) HasAMD() bool {
	return slices.ContainsFunc(e.Blocks, func(b Block) bool {
		if vendor := b.doc.Get("vendor").Str(); vendor != "" {
			return strings.EqualFold(vendor, "amd")
		}
		name := strings.ToLower(b.Type)
		family := strings.TrimRight(name[:strings.IndexAny(name+"0", "0123456789")], " -_")
		return family == "mi" || family == "rx" || family == "gfx" ||
			strings.HasPrefix(name, "amd") || strings.Contains(name, "radeon") || strings.Contains(name, "instinct")
	})
}
