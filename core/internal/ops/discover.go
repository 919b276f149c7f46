package ops

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/discover"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/reason"
)

// DiscoverRequest makes a server's entry from a capture. Of a server that is registered already, it renews the GPUs.
type DiscoverRequest struct {
	Name    string     `json:"name,omitempty" jsonschema:"Required, but for a capture of the caller's own machine"`
	Capture blob.Bytes `json:"capture" jsonschema:"The output of nvidia-smi, amd-smi, rocm-smi, sinfo or scontrol show node"`
	Kind    string     `json:"kind,omitempty" jsonschema:"local, ssh or slurm; the default follows from the capture"`
	Host    string     `json:"host,omitempty"`
	// Here is set when the capture is of the caller's own machine.
	Here  *cluster.Machine `json:"here,omitempty"`
	Apply bool             `json:"apply,omitempty" jsonschema:"Register it; without it nothing changes"`
}

// Discover returns the entry as it would be stored.
func (s *Site) Discover(req DiscoverRequest) (registry.Server, error) {
	var f field.Faults
	if req.Here == nil {
		f.Required("name", req.Name)
	}
	f.Text("host", req.Host)
	c, err := capture.Parse(req.Capture)
	f.Include(err)
	if f != nil {
		return registry.Server{}, f.Err()
	}
	draft, unknown := discover.Describe(c)
	draft.Name, draft.Kind = req.Name, cmp.Or(req.Kind, s.kindOf(c, req.Here))
	if req.Name == "" {
		draft.Name = s.nameOf(*req.Here, c)
	}
	if req.Here != nil {
		req.Host = cmp.Or(req.Host, req.Here.Hostname)
	}
	if req.Host != "" {
		draft.Control = &discover.Control{Host: req.Host}
	}
	if len(c.Nodes) > 0 && draft.Kind != registry.Slurm {
		return registry.Server{}, reason.New(codes.WrongCapture, "this is a Slurm capture, so the kind must be slurm").
			At("/kind").Refusal()
	}
	given, _, err := registry.ReadInput(jsondoc.File(jsondoc.From(draft)))
	if err != nil {
		return registry.Server{}, withoutPositions(err)
	}

	e := given[0]
	next := append(slices.Clone(s.lab.Registry), e)
	if old := s.lab.Named(e.Name); old != nil {
		e, err = s.renewed(old, e, req, c)
		next = s.lab.Registry.Replacing(old, e)
	} else {
		err = s.nameClash(e.Name, nil)
	}
	if err == nil {
		s.Warnings = slices.Concat(s.Warnings, c.Warnings, unknown)
		err = s.saveEntries(next, e)
	}
	if err == nil && req.Here != nil {
		err = s.snapshotAtRegistration(e.Name, req.Capture)
	}
	if !req.Apply {
		s.Changed, s.Use = Documents{}, nil
	}
	return e.Server, err
}

// snapshotAtRegistration keeps what the probe has just seen of a server that this decision registers.
func (s *Site) snapshotAtRegistration(server string, data []byte) error {
	after, err := s.withChangedRegistry()
	if err == nil {
		_, err = after.takeSnapshot(SnapshotRequest{Server: server, Capture: data, Probed: true}, snapshot.ByRegister)
		s.Changed.Snapshots, s.Use = after.Changed.Snapshots, after.Use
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

func (s *Site) kindOf(c capture.Capture, here *cluster.Machine) string {
	switch {
	case len(c.Nodes) > 0:
		return registry.Slurm
	case here != nil && s.caller.OneMachine:
		return registry.Local
	}
	return registry.SSH
}

// nameOf is that of the entry which a machine has already, or else its short host name.
func (s *Site) nameOf(m cluster.Machine, c capture.Capture) string {
	if m.Here != "" {
		return m.Here
	}
	for _, e := range s.lab.Registry {
		if e.HasUUIDs() && snapshot.MatchTo(e, c).ByUUID {
			return e.Name
		}
	}
	here, _ := s.lab.Here(m, s.caller.OneMachine)
	here = slices.DeleteFunc(slices.Clone(here), func(e *registry.Entry) bool {
		// One that is this machine only for being local may be another's, if it names a host or other cards.
		return (e.Kind == registry.Slurm) != (len(c.Nodes) > 0) || !cluster.Bears(e, m) && (e.Host != "" || e.HasUUIDs())
	})
	if len(here) == 1 {
		return here[0].Name
	}
	name, _, _ := strings.Cut(m.Hostname, ".")
	return name
}

// renewed keeps all of an entry but its GPUs, and what the request gives anew.
func (s *Site) renewed(old, fresh *registry.Entry, req DiscoverRequest, c capture.Capture) (*registry.Entry, error) {
	match := snapshot.MatchTo(old, c)
	switch {
	case (old.Kind == registry.Slurm) != (fresh.Kind == registry.Slurm), old.Mixed:
		return old, reason.New(codes.WrongCapture,
			"%s is registered with GPUs that this capture could not show", old.Name).
			WithHint("give another --name").Refusal()
	case match.ByUUID && len(match.Missing) > 0 && match.Extra == 0 && len(c.Slices) == 0 && !hasSlices(match.Missing):
		return old, reason.New(codes.PartialCapture,
			"the capture shows only some of the cards of %s, as in a container", old.Name).
			WithHint("capture it where all can be seen; if cards were taken out, `berth remove` it first").Refusal()
	}
	e := old.WithGPUsOf(fresh)
	if req.Kind != "" {
		e, _ = e.WithField("kind", req.Kind)
	}
	if req.Host != "" && (old.Host == "" || req.Here == nil || req.Host != req.Here.Hostname) {
		e, _ = e.WithField("control.host", req.Host)
	}
	if err := e.Check(); err != nil {
		return old, err
	}
	if moved := movedFromUnder(s.lab.Node(old), e); moved != nil {
		return old, reason.New(codes.InUse, "GPU %s of %s is held, and would be another card or none",
			phrase.Some(moved), old.Name).
			WithHint("release what is open there first").Refusal()
	}
	if old.Summary() != e.Summary() {
		s.warn(codes.Drift, "%s had %s, and now has %s", old.Name, cmp.Or(old.Summary(), "no GPU"), e.Summary())
	}
	return e, nil
}

func hasSlices(devices []registry.Device) bool {
	return slices.ContainsFunc(devices, func(d registry.Device) bool { return registry.IsSlice(d.ID) })
}

// movedFromUnder is the held GPUs whose ids would not stand for the same cards in another entry.
func movedFromUnder(n *cluster.Node, next *registry.Entry) (ids []string) {
	byID := map[string]registry.Device{}
	for _, d := range next.Devices() {
		byID[d.ID] = d
	}
	for _, g := range n.GPUs {
		if len(g.Holders) > 0 && !g.IsSame(byID[g.ID]) {
			ids = append(ids, g.ID)
		}
	}
	return ids
}
