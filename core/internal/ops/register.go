package ops

import (
	"cmp"
	"strings"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/reason"
)

// RegisterRequest adds servers, or replaces those of the same names.
type RegisterRequest struct {
	Servers blob.Bytes `json:"servers" jsonschema:"A server, a list of servers, or the text of a file that holds either"`
}

// Registered is the stored servers. Its JSON is one server or a list, whichever was given.
type Registered struct {
	Servers []registry.Server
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
	*r = Registered{single: doc.Is(jsondoc.Object)}
	if r.single {
		doc = jsondoc.List(doc)
	}
	for _, item := range doc.Elements() {
		r.Servers = append(r.Servers, registry.EntryOf(item).Server)
	}
	return err
}

// Register stores all the servers, or none.
func (s *Site) Register(req RegisterRequest) (Registered, error) {
	given, single, err := registry.ReadInput(req.Servers)
	if err != nil {
		return Registered{}, err
	}
	byLowerName := map[string]*registry.Entry{}
	for _, e := range s.lab.Registry {
		byLowerName[strings.ToLower(e.Name)] = e
	}
	var f field.Faults
	var added registry.Registry
	replacements := map[string]*registry.Entry{}
	for _, e := range given {
		switch old, lookalike := s.lab.Named(e.Name), byLowerName[strings.ToLower(e.Name)]; {
		case old != nil:
			replacements[e.Name] = e.Succeeding(old)
			s.checkHeldCardsStay(&f, old, e)
			s.warnOfReplacing(old, replacements[e.Name])
		case lookalike != nil:
			clash := f.Add(codes.NameClash, "name",
				"name %q differs only by case from the server %q", e.Name, lookalike.Name)
			clash.Hint = "use that name, or another"
		default:
			added = append(added, e)
		}
	}
	if f != nil {
		return Registered{}, f.Err()
	}

	var next registry.Registry
	for _, e := range s.lab.Registry {
		switch replacement := replacements[e.Name]; {
		case replacement == nil:
			next = append(next, e)
		case e == s.lab.Named(e.Name):
			next = append(next, replacement)
		default:
			// A hand edit had left a second entry under that name.
		}
	}
	for i, e := range given {
		given[i] = cmp.Or(replacements[e.Name], e)
	}
	return Registered{given.Servers(), single}, s.saveEntries(append(next, added...), given...)
}

// checkHeldCardsStay refuses an entry in which a card that is held has another id, under which it would look free.
func (s *Site) checkHeldCardsStay(f *field.Faults, old, next *registry.Entry) {
	ids := map[string]string{}
	for _, d := range next.Devices() {
		ids[strings.ToLower(d.UUID)] = d.ID
	}
	for _, g := range s.lab.Node(old).GPUs {
		id, isThere := ids[strings.ToLower(g.UUID)]
		if len(g.Holders) > 0 && g.UUID != "" && isThere && id != g.ID {
			f.Add(codes.InUse, "gpus", "GPU %s of %s is held, and would become GPU %s", g.ID, old.Name, id).
				Hint = "release what is open there first"
		}
	}
}

func (s *Site) warnOfReplacing(old, next *registry.Entry) {
	if lost := old.DroppedBy(next); len(lost) > 0 {
		s.warn(codes.FieldDropped,
			"%s was replaced whole, which drops %s", next.Name, sensitive.Redact(phrase.Some(lost)))
	}
	s.warnOfConflicts(next)
}

func (s *Site) warnOfConflicts(next *registry.Entry) {
	for _, c := range health.Conflicts(s.lab.Supposing(next)) {
		s.warn(codes.Conflict, "%s", c.Message)
	}
}

// saveEntries is saveRegistry for entries that are new or changed. It keeps what they were, and warns of their twins.
func (s *Site) saveEntries(next registry.Registry, changed ...*registry.Entry) error {
	if err := s.saveRegistry(next); err != nil {
		return err
	}
	if err := s.remember(s.changesBy(changed)...); err != nil {
		return err
	}
	after, err := s.withChangedRegistry()
	if err != nil {
		return err
	}
	warned := map[string]bool{}
	for _, e := range changed {
		node := after.lab.Node(after.lab.Named(e.Name))
		for _, twin := range node.Twins {
			if !warned[twin.Name] {
				s.warnOfTwin(node, twin)
			}
		}
		warned[e.Name] = true
	}
	return nil
}

// withChangedRegistry is the store as it will be with the registry that this decision has saved.
func (s *Site) withChangedRegistry() (*Site, error) {
	stored := s.stored
	stored.Servers = s.Changed.Servers
	return new(Cache).Open(s.caller, stored, s.ledger)
}

func (s *Site) warnOfTwin(n *cluster.Node, twin cluster.Twin) {
	s.warn(codes.SameGPUs, "%s and %s are the same cards (GPU %s of %[1]s), so what is held on one is held on both",
		n.Name, twin.Name, phrase.Some(twin.GPUIDs)).
		Hint = "drop one with `berth remove`; " +
		"if they are two machines, give each its host with `berth edit --set control.host=HOST`"
}

// CheckRegistry gives every fault of the stored entries, and of their past.
// A secret blocks nothing, so it is only a warning.
func CheckRegistry(s *Site) (problems []reason.Reason) {
	for _, e := range s.lab.Registry {
		if e.Fault != "" {
			problems = append(problems, e.Invalid())
		}
		for _, secret := range e.Secrets() {
			s.warn(codes.Secret, "in the entry of %.200q, %s", e.Name, secret)
		}
	}
	_, err := s.readPast()
	return append(problems, reason.Of(err)...)
}

// ResourceOf is the resource that pays for a server, or "".
func ResourceOf(s *Site, server string) string {
	if e := s.lab.Named(server); e != nil {
		return e.ResourceID
	}
	return ""
}
