package placement

import (
	"cmp"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// MaxRegistryBytes is the size of the largest registry, and of the largest input to register.
const MaxRegistryBytes = 16 << 20

const maxRegistryGPUs = 250_000

func parseStored(data []byte) (*jsondoc.Value, error) {
	s, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	return jsondoc.ParseStored(s)
}

// ReadRegistry reads servers.json. An entry that register would refuse is kept, and is never booked.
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
	for _, item := range doc.Items {
		servers = append(servers, serverOf(item))
	}
	if tooManyGPUs(servers) {
		return damaged("it has more than 250,000 GPUs")
	}
	for i := range servers {
		servers[i].fault = cmp.Or(storedFault(servers[i].doc), servers[i].fault)
	}
	markNameClashes(servers)
	return servers, nil
}

// markNameClashes blocks both entries of one name, since either may be the true one.
// Of two names that differ only by case it blocks the later, which register would have refused.
func markNameClashes(servers []Server) {
	firstByName := make(map[string]*Server, len(servers))
	for i := range servers {
		server := &servers[i]
		first, clashes := firstByName[strings.ToLower(server.Name)]
		switch {
		case !clashes:
			firstByName[strings.ToLower(server.Name)] = server
		case first.Name == server.Name:
			first.fault = cmp.Or(first.fault, "name is in the registry twice")
			server.fault = cmp.Or(server.fault, first.fault)
		default:
			server.fault = cmp.Or(server.fault, "name differs only by case from that of an earlier server")
		}
	}
}

// invalidEntry is the reason to give for a server with a fault.
func (s Server) invalidEntry() reason.Reason {
	return reason.New(CodeServerInvalid, "the entry of %.200q in servers.json is invalid (%s), so nothing is booked on it; "+
		"register it again, or mend the file", s.Name, s.fault)
}

// tooManyGPUs bounds the work of a decision, which a few bytes of counts could otherwise make huge.
func tooManyGPUs(servers []Server) bool {
	total := 0
	for _, s := range servers {
		total += s.GPUCount()
	}
	return total > maxRegistryGPUs
}

func (s *Site) find(name string) (*Server, error) {
	names := make([]string, len(s.servers))
	for i := range s.servers {
		names[i] = s.servers[i].Name
		if name != "" && names[i] == name {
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
	// A list nests one level deeper than its servers, and has all their values.
	if _, err := parseStored(s.Changed.Servers); err != nil {
		return reason.Refuse(reason.TooLarge, "the registry could not be read back: %s", reason.Of(err)[0].Message)
	}
	return nil
}

// CheckRegistry gives every fault of the stored entries. A secret blocks nothing, so it is only a warning.
func (s *Site) CheckRegistry() (problems []reason.Reason) {
	for _, server := range s.servers {
		if server.fault != "" {
			problems = append(problems, server.invalidEntry())
		}
		var secrets shape.Checker
		checkForSecrets(&secrets, shape.Root(server.doc))
		for _, f := range secrets.Faults {
			s.warn(CodeSecret, "in the entry of %.200q, %s", server.Name, f.Message)
		}
	}
	return problems
}
