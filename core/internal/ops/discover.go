package ops

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/discover"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Discover returns the entry as it would be stored.
func (d *Draft) Discover(req placement.DiscoverRequest) (placement.Server, error) {
	var f field.Faults
	req.Name = cmp.Or(d.ownName(req.Name), d.Caller.BoundTo)
	if req.Here == nil {
		f.Required("name", req.Name)
	}
	f.Text("host", req.Host)
	c, err := capture.Parse(req.Capture)
	f.Include(cmp.Or(err, d.checkOwnEntry(req, c)))
	if f != nil {
		return placement.Server{}, f.Err()
	}
	draft, unknown := discover.Describe(c)
	draft.Name, draft.Kind = req.Name, cmp.Or(req.Kind, d.kindOf(c, req.Here))
	if req.Name == "" {
		draft.Name = d.nameOf(*req.Here, c)
	}
	if req.Here != nil {
		req.Host = cmp.Or(req.Host, req.Here.Hostname)
	}
	if req.Host != "" {
		draft.Control = &discover.Control{Host: req.Host}
	}
	if len(c.Nodes) > 0 && draft.Kind != placement.Slurm {
		return placement.Server{},
			reason.New(placement.CodeWrongCapture, "this is a Slurm capture, so the kind must be slurm").
				At("/kind").Refusal()
	}
	given, _, err := registry.ReadInput(jsondoc.File(jsondoc.From(draft)))
	if err != nil {
		return placement.Server{}, withoutPositions(err)
	}

	e := given[0]
	next := append(slices.Clone(d.lab.Registry), e)
	if old := d.lab.Named(e.Name); old != nil {
		e, err = d.renewed(old, e, req, c)
		next = d.lab.Registry.Replacing(old, e)
	} else {
		err = d.nameClash(e.Name, nil)
	}
	if err == nil {
		d.Warnings = slices.Concat(d.Warnings, c.Warnings, unknown)
		err = d.saveEntries(next, e)
	}
	if err == nil && req.Here != nil {
		err = d.snapshotAtRegistration(e.Name, req.Capture)
	}
	if !req.Apply {
		d.Changed, d.NewUse = placement.Documents{}, nil
	}
	return e.Server, err
}

// snapshotAtRegistration keeps what the probe has just seen of a server that this decision registers.
func (d *Draft) snapshotAtRegistration(server string, data []byte) error {
	after, err := d.withChangedRegistry()
	if err == nil {
		_, err = after.takeSnapshot(placement.SnapshotRequest{Server: server, Capture: data, Probed: true},
			placement.ByRegister)
		d.Changed.Snapshots, d.NewUse = after.Changed.Snapshots, after.NewUse
	}
	return err
}

// withoutPositions is for the faults of a text that the caller never saw.
func withoutPositions(err error) error {
	refusal := reason.Of(err)
	for i := range refusal {
		refusal[i].Line, refusal[i].Column = 0, 0
	}
	return refusal
}

func (d *Draft) kindOf(c capture.Capture, here *placement.Machine) string {
	switch {
	case len(c.Nodes) > 0:
		return placement.Slurm
	case here != nil && d.Caller.OneMachine:
		return placement.Local
	}
	return placement.SSH
}

// nameOf is that of the entry which a machine has already, or else its short host name.
func (d *Draft) nameOf(m placement.Machine, c capture.Capture) string {
	if m.Here != "" {
		return m.Here
	}
	for _, e := range d.lab.Registry {
		if e.HasUUIDs() && snapshot.MatchTo(e, c).ByUUID {
			return e.Name
		}
	}
	here, _ := d.lab.Here(m, d.Caller.OneMachine)
	here = slices.DeleteFunc(slices.Clone(here), func(e *registry.Entry) bool {
		// One that is this machine only for being local may be another's, if it names a host or other cards.
		isOtherKind := (e.Kind == placement.Slurm) != (len(c.Nodes) > 0)
		namesMachine := e.Host != "" || e.HasUUIDs()
		mayBeAnothers := namesMachine && !cluster.Bears(e, m)
		return isOtherKind || mayBeAnothers
	})
	if len(here) == 1 {
		return here[0].Name
	}
	name, _, _ := strings.Cut(m.Hostname, ".")
	return name
}

// renewed keeps all of an entry but its GPUs, and what the request gives anew.
func (d *Draft) renewed(
	old, fresh *registry.Entry, req placement.DiscoverRequest, c capture.Capture,
) (*registry.Entry, error) {
	match := snapshot.MatchTo(old, c)
	switch {
	case (old.Kind == placement.Slurm) != (fresh.Kind == placement.Slurm), old.Mixed:
		return old, reason.New(placement.CodeWrongCapture,
			"%s is registered with GPUs that this capture could not show", old.Name).
			WithHint("give another --name").Refusal()
	case match.ByUUID && len(match.Missing) > 0 && match.Extra == 0 && len(c.Slices) == 0 && !hasSlices(match.Missing):
		return old, reason.New(placement.CodePartialCapture,
			"the capture shows only some of the cards of %s, as in a container", old.Name).
			WithHint("capture it where all can be seen; if cards were taken out, `berth remove` it first").Refusal()
	}
	e := old.WithGPUsOf(fresh)
	if req.Kind != "" {
		e, _ = e.WithField("kind", req.Kind)
	}
	mayReplaceHost := old.Host == "" || req.Here == nil || req.Host != req.Here.Hostname
	if req.Host != "" && mayReplaceHost {
		e, _ = e.WithField("control.host", req.Host)
	}
	if err := e.Check(); err != nil {
		return old, err
	}
	if moved := movedFromUnder(d.lab.Server(old), e); moved != nil {
		return old, reason.New(placement.CodeInUse, "GPU %s of %s is held, and would be another card or none",
			phrase.Some(moved), old.Name).
			WithHint("release what is open there first").Refusal()
	}
	if old.Summary() != e.Summary() {
		d.warn(placement.CodeDrift, "%s had %s, and now has %s", old.Name, cmp.Or(old.Summary(), "no GPU"), e.Summary())
	}
	return e, nil
}

func hasSlices(devices []registry.Device) bool {
	return slices.ContainsFunc(devices, func(device registry.Device) bool { return registry.IsSlice(device.ID) })
}

// movedFromUnder is the held GPUs whose ids would not stand for the same cards in another entry.
func movedFromUnder(server *cluster.Server, next *registry.Entry) (ids []string) {
	byID := map[string]registry.Device{}
	for _, device := range next.Devices() {
		byID[device.ID] = device
	}
	for _, g := range server.GPUs {
		if len(g.Holders) > 0 && !g.IsSame(byID[g.ID]) {
			ids = append(ids, g.ID)
		}
	}
	return ids
}
