package placement

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
)

// maxGPUs is the most that one server can have.
const maxGPUs = 65536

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

	account  string
	maxHours *float64
	queues   bool
	// fault is why the entry cannot be used.
	fault string
	doc   *jsondoc.Value
}

// Block is a server's GPUs of one type and size.
type Block struct {
	Type  string
	Count int
	MemGB *float64

	gres, partition, qos string
	doc                  *jsondoc.Value
}

func serverOf(doc *jsondoc.Value) Server {
	slurm := doc.Get("slurm")
	s := Server{
		Name: doc.Get("name").Scalar(), Kind: doc.Get("kind").Str(), Status: cmp.Or(doc.Get("status").Str(), Active),
		Host: doc.Get("control").Get("host").Str(), Skill: doc.Get("skill").Str(), Notes: doc.Get("notes").Str(), ResourceID: doc.Get("resource_id").Str(),
		account: slurm.Get("account").Scalar(), maxHours: optional(slurm.Get("max_hours")), doc: doc,
	}
	s.queues = s.Kind == Slurm && slurm.Get("queues").True()
	s.StartLatency = defaultLatency(s.Kind)
	if latency, ok := doc.Get("start_latency").Int(); ok {
		s.StartLatency = latency
	}
	for _, tag := range doc.Get("tags").Elements() {
		s.Tags = append(s.Tags, tag.Scalar())
	}
	total := 0
	for _, v := range doc.Get("gpus").Elements() {
		b := Block{Type: v.Get("type").Scalar(), MemGB: optional(v.Get("mem_gb")), gres: v.Get("gres").Str(), doc: v}
		b.Count, _ = v.Get("count").Int()
		for _, m := range slurm.Get("partitions").Fields() {
			if strings.EqualFold(m.Key, b.Type) {
				b.partition, b.qos = cmp.Or(m.Value.Get("partition").Scalar(), m.Value.Scalar()), m.Value.Get("qos").Scalar()
			}
		}
		if total += b.Count; b.Count < 1 || total > maxGPUs {
			s.Blocks, s.fault = nil, "each GPU block needs a whole count, and a server at most 65536 GPUs"
			break
		}
		s.Blocks = append(s.Blocks, b)
	}
	return s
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
	*s = serverOf(doc)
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
	for _, g := range s.devices() {
		types[g.id] = s.Blocks[g.block].Type
	}
	return types
}

// A device is one GPU of a server.
type device struct {
	id    string
	block int
	// outOfService is the reason, which may be empty, or nil for a GPU in service.
	outOfService *string
}

func (s Server) devices() []device {
	all := make([]device, 0, s.GPUCount())
	for i, b := range s.Blocks {
		var out map[string]*string
		for _, m := range b.doc.Get("out_of_service").Fields() {
			if out == nil {
				out = map[string]*string{}
			}
			out[m.Key] = new(m.Value.Str())
		}
		ids := b.doc.Get("ids").Elements()
		for k := range b.Count {
			id := strconv.Itoa(len(all))
			if len(ids) == b.Count {
				id = ids[k].Scalar()
			}
			all = append(all, device{id, i, out[id]})
		}
	}
	return all
}

// isAMD goes by the block's own word, or else by the names that AMD gives its cards.
func (b Block) isAMD() bool {
	if vendor := b.doc.Get("vendor").Str(); vendor != "" {
		return strings.EqualFold(vendor, "amd")
	}
	name := strings.ToLower(b.Type)
	family := strings.TrimRight(name[:strings.IndexAny(name+"0", "0123456789")], " -_")
	return family == "mi" || family == "rx" || family == "gfx" || strings.HasPrefix(name, "amd") || strings.Contains(name, "radeon") || strings.Contains(name, "instinct")
}
