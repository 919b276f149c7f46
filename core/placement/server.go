package placement

import (
	"cmp"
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
	// Since and Until are the time for which a report takes the server to be like this. 0 is no bound.
	Since, Until float64
	// IfUsed is set for the time before the server was added, which counts only if the ledger shows it in use then.
	IfUsed bool

	// Stored is the entry as the registry has it, unknown fields included.
	Stored *jsondoc.Value
}

// MarshalJSON implements json.Marshaler.
func (s Server) MarshalJSON() ([]byte, error) {
	return jsondoc.Style{SortKeys: true}.Append(nil, s.Stored), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Server) UnmarshalJSON(data []byte) error {
	doc, err := jsondoc.ParseStored(string(data))
	*s = ServerOf(doc)
	return err
}

// GPUCount is how many GPUs the server has, in service or not.
func (s Server) GPUCount() (n int) {
	for _, b := range s.Blocks {
		n += b.Count
	}
	return n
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

// Block is a server's GPUs of one type and size.
type Block struct {
	Type  string
	Count int
	MemGB *float64

	Slurm  SlurmNames
	Stored *jsondoc.Value
}

// SlurmNames are what a cluster calls a block's GPUs, and where it keeps them.
type SlurmNames struct {
	// Type is "" for GPUs that Slurm knows by no type.
	Type, Partition, QOS string
	// PerNode is how many the largest node has, and MaxHours is the partition's limit. Each is 0 if not given.
	PerNode  int
	MaxHours float64
}

// ServerOf reads what it can of an entry. One whose blocks cannot be counted has none.
func ServerOf(doc *jsondoc.Value) Server {
	s := Server{
		Name:       doc.Get("name").Scalar(),
		Kind:       doc.Get("kind").Str(),
		Status:     cmp.Or(doc.Get("status").Str(), Active),
		Host:       doc.Get("control").Get("host").Str(),
		Skill:      doc.Get("skill").Str(),
		Notes:      doc.Get("notes").Str(),
		ResourceID: doc.Get("resource_id").Str(),
		Blocks:     blocksOf(doc),
		Stored:     doc,
	}
	s.StartLatency = defaultLatency(s.Kind)
	if latency, ok := doc.Get("start_latency").Int(); ok {
		s.StartLatency = latency
	}
	for _, tag := range doc.Get("tags").Elements() {
		s.Tags = append(s.Tags, tag.Scalar())
	}
	return s
}

func blocksOf(server *jsondoc.Value) (blocks []Block) {
	total := 0
	for _, item := range server.Get("gpus").Elements() {
		b := blockOf(item, server.Get("slurm").Get("partitions"))
		total += b.Count
		if b.Count < 1 || total > MaxGPUs {
			return nil
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func blockOf(doc, partitions *jsondoc.Value) Block {
	b := Block{Type: doc.Get("type").Scalar(), MemGB: doc.Get("mem_gb").OptionalFloat(), Stored: doc}
	b.Count, _ = doc.Get("count").Int()
	b.Slurm.Type = doc.Get("gres").Str()
	b.Slurm.PerNode, _ = doc.Get("per_node").Int()
	for _, m := range partitions.Fields() {
		if strings.EqualFold(m.Key, b.Type) {
			b.Slurm.Partition = cmp.Or(m.Value.Get("partition").Scalar(), m.Value.Scalar())
			b.Slurm.QOS = m.Value.Get("qos").Scalar()
			b.Slurm.MaxHours, _ = m.Value.Get("max_hours").Float()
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
