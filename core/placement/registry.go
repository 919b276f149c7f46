package placement

import (
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// MaxRegistryBytes is the size of the largest registry, and of the largest input to register.
const MaxRegistryBytes = 16 << 20

func parseStored(data []byte) (*jsondoc.Value, error) {
	s, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	return jsondoc.ParseStored(s)
}

// ReadRegistry reads servers.json. It asks only for a list of named entries, so that an old registry opens.
func ReadRegistry(data []byte) ([]Server, error) {
	servers := []Server{}
	if len(data) == 0 {
		return servers, nil
	}
	damaged := func(problem string) ([]Server, error) {
		return nil, reason.Refuse(CodeRegistryDamaged, "servers.json cannot be read: %s; mend the file, or restore it from a backup", problem)
	}
	doc, err := parseStored(data)
	if err != nil {
		return damaged(err.Error())
	}
	if !doc.Is(jsondoc.Array) {
		return damaged("it is not a list")
	}
	seen := make(map[string]bool, len(doc.Items))
	for _, item := range doc.Items {
		s := serverOf(item)
		if s.Name == "" || seen[s.Name] {
			return damaged("an entry has no name, or the name of another")
		}
		servers, seen[s.Name] = append(servers, s), true
	}
	if tooManyGPUs(servers) {
		return damaged("it has more than 250,000 GPUs")
	}
	return servers, nil
}

// tooManyGPUs bounds the work of a decision, which a few bytes of counts could otherwise make huge.
func tooManyGPUs(servers []Server) bool {
	total := 0
	for _, s := range servers {
		total += s.GPUCount()
	}
	return total > 250_000
}

func (s *Site) find(name string) (*Server, error) {
	names := make([]string, len(s.servers))
	for i := range s.servers {
		if names[i] = s.servers[i].Name; names[i] == name {
			return &s.servers[i], nil
		}
	}
	var f faults
	if f.required("server", name); f == nil {
		f.add(CodeUnknownServer, "server", "no server %q is registered%s; `berth list` shows those that are", name, suggest.Hint(name, names))
	}
	return nil, reason.Refusal(f)
}

func (s *Site) saveRegistry() error {
	docs := make([]*jsondoc.Value, len(s.servers))
	for i, server := range s.servers {
		docs[i] = server.doc
	}
	if s.Changed.Servers = document(jsondoc.List(docs...)); len(s.Changed.Servers) > MaxRegistryBytes || tooManyGPUs(s.servers) {
		return reason.Refuse(reason.TooLarge, "the registry would pass %d MiB or 250,000 GPUs; split it into several stores", MaxRegistryBytes>>20)
	}
	return nil
}
