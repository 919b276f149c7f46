package placement

import (
	"cmp"
	"strings"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/order"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// RegisterRequest adds servers, or replaces those of the same names.
type RegisterRequest struct {
	Servers blob.Bytes `json:"servers" jsonschema:"A server, a list of servers, or the text of a file that holds either"`
}

// Registered is the stored servers. Its JSON is one server or a list, whichever was given.
type Registered struct {
	Servers []Server
	single  bool
}

// MarshalJSON implements json.Marshaler.
func (r Registered) MarshalJSON() ([]byte, error) {
	if r.single {
		return r.Servers[0].MarshalJSON()
	}
	return jsondoc.From(r.Servers).MarshalJSON()
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *Registered) UnmarshalJSON(data []byte) error {
	doc, err := jsondoc.ParseStored(string(data))
	if *r = (Registered{single: doc.Is(jsondoc.Object)}); r.single {
		doc = jsondoc.List(doc)
	}
	for _, item := range doc.Elements() {
		r.Servers = append(r.Servers, serverOf(item))
	}
	return err
}

// Register stores all the servers, or none.
func (s *Site) Register(req RegisterRequest) (Registered, error) {
	given, err := readServers(req.Servers)
	if err != nil {
		return Registered{}, err
	}
	at := make(map[string]int, len(s.servers))
	for i, server := range s.servers {
		at[strings.ToLower(server.Name)], at[server.Name] = i, i
	}
	var f faults
	for _, server := range given.Servers {
		i, known := at[server.Name]
		if !known {
			i, known = at[strings.ToLower(server.Name)]
		}
		switch {
		case !known:
			s.servers = append(s.servers, server)
		case s.servers[i].Name != server.Name:
			f.add(CodeNameClash, "name", "name %q differs only by case from the server %q; use that name, or another", server.Name, s.servers[i].Name)
		default:
			s.replace(i, server)
		}
	}
	s.dropSecondEntries(given.Servers, at)
	return given, cmp.Or(reason.Err(f), s.saveRegistry())
}

// dropSecondEntries mends a registry in which a hand edit has left two entries under a name that was just replaced.
func (s *Site) dropSecondEntries(replaced []Server, at map[string]int) {
	keep := map[string]int{}
	for _, server := range replaced {
		if i, known := at[server.Name]; known {
			keep[server.Name] = i
		}
	}
	var servers []Server
	for i, server := range s.servers {
		if kept, wasReplaced := keep[server.Name]; !wasReplaced || kept == i {
			servers = append(servers, server)
		}
	}
	s.servers = servers
}

func (s *Site) replace(i int, server Server) {
	old := s.servers[i]
	if lost := dropped(old.doc, server.doc, ""); len(lost) > 0 {
		s.warn(CodeFieldDropped, "%s was replaced whole, which drops %s", server.Name, sensitive.Redact(some(lost)))
	}
	if old.Status == Disabled && server.Status != Disabled {
		s.warn(CodeFieldDropped, "%s was DISABLED, and is now ACTIVE", server.Name)
	}
	s.servers[i] = server
	for _, c := range s.occupy(&s.servers[i], nil).conflicts() {
		s.warn(CodeConflict, "%s", c.Message)
	}
}

func dropped(old, now *jsondoc.Value, prefix string) (lost []string) {
	kept := make(map[string]*jsondoc.Value, len(now.Fields()))
	for _, m := range now.Fields() {
		kept[m.Key] = m.Value
	}
	for _, m := range old.Fields() {
		if v := kept[m.Key]; v == nil || len(m.Value.Items) > 0 && len(v.Items) == 0 {
			lost = append(lost, prefix+m.Key)
		} else {
			lost = append(lost, dropped(m.Value, v, prefix+m.Key+".")...)
		}
	}
	for i := range min(len(old.Elements()), len(now.Elements())) {
		lost = append(lost, dropped(old.Items[i], now.Items[i], prefix)...)
	}
	return lost
}

func readServers(data []byte) (Registered, error) {
	if len(data) > MaxRegistryBytes {
		return Registered{}, reason.Refuse(reason.TooLarge, "the input is larger than %d MiB; give a server or a list of servers as JSON", MaxRegistryBytes>>20)
	}
	source, err := text.Decode(data)
	if err != nil {
		return Registered{}, err
	}
	doc, err := jsondoc.Parse(source)
	if err != nil {
		return Registered{}, sensitive.RedactRefusal(err)
	}
	given, items := Registered{single: !doc.Is(jsondoc.Array)}, shape.Root(doc).Each()
	var c shape.Checker
	if given.single {
		items = []shape.At{shape.Root(doc)}
	} else if len(items) == 0 {
		c.Fault(shape.Root(doc), reason.InvalidField, "is an empty list; give at least one server")
	}
	seen, total := map[string]bool{}, 0
	for _, item := range items {
		// Checking a server's ids takes a step for each GPU, so the total is checked first.
		total += serverOf(item.Value).GPUCount()
		if total > maxRegistryGPUs {
			return Registered{}, reason.Refuse(reason.TooLarge, "these servers have more than 250,000 GPUs; check each count")
		}
		item.Value = withoutNulls(item.Value)
		checkServer(&c, item)
		checkForSecrets(&c, item)
		name := strings.ToLower(item.Get("name").Str())
		if name != "" && seen[name] {
			c.Fault(item.Key("name"), CodeNameClash, "is in the list twice; keep one")
		}
		if seen[name] = true; len(c.Faults) == 0 {
			given.Servers = append(given.Servers, serverOf(withDefaults(item.Value)))
		}
	}
	order.By(c.Faults, func(a, b shape.Fault) int { return a.Offset - b.Offset })
	locator := text.NewLocator(source)
	var reasons []reason.Reason
	for _, f := range c.Faults {
		f.Line, f.Column = locator.Locate(f.Offset)
		reasons = append(reasons, f.Reason)
	}
	return given, reason.Err(reasons)
}

func withDefaults(doc *jsondoc.Value) *jsondoc.Value {
	control := doc.Get("control")
	doc = doc.With("control", control.With("path", cmp.Or(control.Get("path"), jsondoc.Str("direct"))))
	for _, m := range []jsondoc.Member{
		{Key: "status", Value: jsondoc.Str(Active)}, {Key: "gpus", Value: jsondoc.List()}, {Key: "tags", Value: jsondoc.List()},
		{Key: "start_latency", Value: jsondoc.Int(defaultLatency(doc.Get("kind").Str()))},
	} {
		doc = doc.With(m.Key, cmp.Or(doc.Get(m.Key), m.Value))
	}
	// A count written as 2.0 would be a float to the Python tool.
	for _, block := range doc.Get("gpus").Items {
		count, _ := block.Get("count").Int()
		*block.Get("count") = *jsondoc.Int(count)
	}
	return doc
}
