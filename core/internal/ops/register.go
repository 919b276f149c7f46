package ops

import (
	"cmp"
	"strings"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Register stores all the servers, or none.
func (d *Draft) Register(req placement.RegisterRequest) (placement.Registered, error) {
	given, single, err := registry.ReadInput(req.Servers)
	if err != nil {
		return placement.Registered{}, err
	}
	byLowerName := map[string]*registry.Entry{}
	for _, e := range d.lab.Registry {
		byLowerName[strings.ToLower(e.Name)] = e
	}
	var f field.Faults
	var added registry.Registry
	replacements := map[string]*registry.Entry{}
	for _, e := range given {
		switch old, lookalike := d.lab.Named(e.Name), byLowerName[strings.ToLower(e.Name)]; {
		case old != nil:
			replacements[e.Name] = e.Succeeding(old)
			d.checkHeldCardsStay(&f, old, e)
			d.warnOfReplacing(old, replacements[e.Name])
		case lookalike != nil:
			clash := f.Add(placement.CodeNameClash, "name",
				"name %q differs only by case from the server %q", e.Name, lookalike.Name)
			clash.Hint = "use that name, or another"
		default:
			added = append(added, e)
		}
	}
	if f != nil {
		return placement.Registered{}, f.Err()
	}

	var next registry.Registry
	for _, e := range d.lab.Registry {
		switch replacement := replacements[e.Name]; {
		case replacement == nil:
			next = append(next, e)
		case e == d.lab.Named(e.Name):
			next = append(next, replacement)
		default:
			// A hand edit had left a second entry under that name.
		}
	}
	for i, e := range given {
		given[i] = cmp.Or(replacements[e.Name], e)
	}
	return placement.Registered{Servers: given.Servers(), Single: single},
		d.saveEntries(append(next, added...), given...)
}

// checkHeldCardsStay refuses an entry in which a card that is held has another id, under which it would look free.
func (d *Draft) checkHeldCardsStay(f *field.Faults, old, next *registry.Entry) {
	ids := map[string]string{}
	for _, device := range next.Devices() {
		ids[strings.ToLower(device.UUID)] = device.ID
	}
	for _, g := range d.lab.Server(old).GPUs {
		id, isThere := ids[strings.ToLower(g.UUID)]
		if len(g.Holders) > 0 && g.UUID != "" && isThere && id != g.ID {
			f.Add(placement.CodeInUse, "gpus", "GPU %s of %s is held, and would become GPU %s", g.ID, old.Name, id).
				Hint = "release what is open there first"
		}
	}
}

func (d *Draft) warnOfReplacing(old, next *registry.Entry) {
	if lost := old.DroppedBy(next); len(lost) > 0 {
		d.warn(placement.CodeFieldDropped,
			"%s was replaced whole, which drops %s", next.Name, sensitive.Redact(phrase.Some(lost)))
	}
	d.warnOfConflicts(next)
}

func (d *Draft) warnOfConflicts(next *registry.Entry) {
	for _, c := range health.Conflicts(d.lab.Supposing(next)) {
		d.warn(placement.CodeConflict, "%s", c.Subject)
	}
}

// saveEntries is saveRegistry for entries that are new or changed. It keeps what they were, and warns of their twins.
func (d *Draft) saveEntries(next registry.Registry, changed ...*registry.Entry) error {
	if err := d.saveRegistry(next); err != nil {
		return err
	}
	if err := d.remember(d.changesBy(changed)...); err != nil {
		return err
	}
	after, err := d.withChangedRegistry()
	if err != nil {
		return err
	}
	warned := map[string]bool{}
	for _, e := range changed {
		server := after.lab.Server(after.lab.Named(e.Name))
		for _, twin := range server.Twins {
			if !warned[twin.Name] {
				d.warnOfTwin(server, twin)
			}
		}
		warned[e.Name] = true
	}
	return nil
}

// withChangedRegistry is a draft on the store as it will be with the registry that this decision has saved.
func (d *Draft) withChangedRegistry() (*Draft, error) {
	after := &Draft{Caller: d.Caller, Stored: d.Stored, Cache: new(Cache), state: d.state}
	after.Stored.Servers = d.Changed.Servers
	return after, after.openLab()
}

func (d *Draft) warnOfTwin(server *cluster.Server, twin cluster.Twin) {
	d.warn(placement.CodeSameGPUs,
		"%s and %s are the same cards (GPU %s of %[1]s), so what is held on one is held on both",
		server.Name, twin.Name, phrase.Some(twin.GPUIDs)).
		Hint = "drop one with `berth remove`; " +
		"if they are two machines, give each its host with `berth edit --set control.host=HOST`"
}

// checkRegistry gives every fault of the stored entries, and of their past.
// A secret blocks nothing, so it is only a warning.
func (d *Draft) checkRegistry() (problems []reason.Reason) {
	for _, e := range d.lab.Registry {
		if e.Fault != "" {
			problems = append(problems, e.Invalid())
		}
		for _, secret := range e.Secrets() {
			d.warn(placement.CodeSecret, "in the entry of %.200q, %s", e.Name, secret)
		}
	}
	_, err := d.readPast()
	return append(problems, reason.Of(err)...)
}
