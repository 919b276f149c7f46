package ops

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/reason"
)

// SnapshotRequest records a capture.
type SnapshotRequest struct {
	Server   string     `json:"server"`
	Capture  blob.Bytes `json:"capture" jsonschema:"The output of nvidia-smi, amd-smi, rocm-smi, sinfo or scontrol show node"`
	TakenAt  float64    `json:"taken_at,omitempty" jsonschema:"Unix seconds; the default is now"`
	Modified float64    `json:"modified,omitempty" jsonschema:"When the capture's file was last modified, in Unix seconds"`
	MaxAge   *float64   `json:"max_age,omitempty" jsonschema:"Seconds for which a snapshot is fresh; the default is 600"`
	Probed   bool       `json:"probed,omitempty" jsonschema:"The capture is of all that the caller can see, and not one that was picked or cut"`
	Confined bool       `json:"confined,omitempty" jsonschema:"The caller is known to see only some of the cards, as in a container"`
	// Contradicted is sent, with no capture, after a probe that was refused for showing other cards.
	Contradicted bool `json:"contradicted,omitempty" jsonschema:"In place of a capture: the cards have changed, so none is known to be free"`
}

// Stored is a snapshot and its place in the store.
type Stored struct {
	Path string `json:"path"`
	snapshot.Snapshot
	// Hidden are the UUIDs of the server's cards that the capture did not see.
	Hidden []string `json:"hidden,omitempty"`
	// Visible are those of the cards that it did see, in its own order, if that is not the registry's.
	Visible []string `json:"visible,omitempty"`
}

// Snapshot replaces a server's snapshot.
func (s *Site) Snapshot(req SnapshotRequest) (Stored, error) {
	return s.takeSnapshot(req, snapshot.ByProbe)
}

func (s *Site) takeSnapshot(req SnapshotRequest, probedBy string) (Stored, error) {
	var f field.Faults
	e, err := s.lab.Find(req.Server)
	f.Include(err)
	if bound := s.caller.BoundTo; bound != "" && bound != req.Server {
		f.Add(reason.Forbidden, "server", "this token is the machine %s's, and takes no snapshot of another", bound)
	}
	if req.Contradicted && f == nil {
		return s.doubtSnapshot(s.lab.Node(e))
	}
	c, err := s.parseFor(e, req.Capture)
	f.Include(err)
	f.Amount("taken_at", req.TakenAt)
	f.Amount("modified", req.Modified)
	maxAge := f.AmountOr("max_age", req.MaxAge, snapshot.DefaultMaxAge)
	if f != nil {
		return Stored{}, f.Err()
	}
	node, match := s.lab.Node(e), snapshot.MatchTo(e, c)
	if err := misfit(node, c, match, req.Probed); err != nil {
		return Stored{}, err
	}

	now := s.caller.Now
	snap := s.snapshotOf(node, c, match, cmp.Or(req.TakenAt, min(req.Modified, now), now))
	snapshot.Follow(&snap, node.Snapshot, absencesFrom(node, c, match, req.Confined))
	if req.Probed {
		snap.TakenBy = probedBy
	}
	s.Warnings = append(s.Warnings, c.Warnings...)
	if !snapshot.IsFresh(&snap, now, maxAge) {
		stale := s.warn(codes.Stale,
			"the capture is already stale (%s), so availability stays unknown", snapshot.Age(&snap, now))
		stale.Hint = "capture again, or give its true time with --taken-at"
	}
	if snap.Pools != nil {
		s.warnOfPoolDrift(e, &snap)
	} else {
		s.warnOfGPUDrift(node, match)
	}
	s.keepUse(e.Name, snapshot.TakeOverUse(&snap, node.Snapshot, node.ChangedHands(), now))
	if err := s.saveSnapshot(snap); err != nil {
		return Stored{}, err
	}

	stored := storedOf(snap)
	// CUDA does not count a card in MIG mode as its tools do.
	if match.Renumbered && !slices.ContainsFunc(c.GPUs, func(g capture.GPU) bool { return g.MIG }) {
		for _, g := range c.GPUs {
			stored.Visible = append(stored.Visible, g.UUID)
		}
	}
	for _, d := range match.Missing {
		if d.UUID != "" && (match.ByUUID || registry.IsSlice(d.ID)) {
			stored.Hidden = append(stored.Hidden, d.UUID)
		}
	}
	return stored, nil
}

func storedOf(snap snapshot.Snapshot) Stored {
	snap.Recent = nil
	return Stored{Path: "_resources/snapshots/" + snap.Server + ".json", Snapshot: snap}
}

func (s *Site) doubtSnapshot(n *cluster.Node) (Stored, error) {
	if n.Snapshot == nil {
		return Stored{}, reason.Refuse(codes.NoEvidence, "%s has no snapshot", n.Name)
	}
	doubted := snapshot.Doubted(*n.Snapshot)
	return storedOf(doubted), s.saveSnapshot(doubted)
}

// parseFor names the server's own command where a capture does not show which tool was meant. The entry may be nil.
func (s *Site) parseFor(e *registry.Entry, data []byte) (capture.Capture, error) {
	c, err := capture.Parse(data)
	if why := reason.Of(err); e != nil && why.Has(capture.NoGPU) {
		err = why[0].WithHint(captureWith(s.lab.Node(e))).Refusal()
	}
	return c, err
}

func captureWith(n *cluster.Node) string {
	return "capture it with: " + capture.Queries(vendorsOf(n)[0], capture.Wanted{})[0].Commands[0].String()
}

// misfit refuses a capture whose figures could land on the wrong GPUs.
func misfit(n *cluster.Node, c capture.Capture, match snapshot.Match, probed bool) error {
	var why reason.Reason
	switch {
	case !shape.IsName(n.Name):
		return reason.New(codes.ServerInvalid, "the name %q cannot be a file's", n.Name).At("/server").
			WithHint("give the server a plain name with `berth rename`").Refusal()
	case len(c.Nodes) > 0 && n.Kind != registry.Slurm:
		why = reason.New(codes.WrongCapture, "this is a Slurm capture, but %s is a server of kind %s", n.Name, n.Kind).
			WithHint(captureWith(n))
	case match.Foreign:
		why = reason.New(codes.OtherMachine,
			"no GPU in the capture has a UUID of %s, so it is of another machine", n.Name).
			WithHint("if the cards were replaced, run `berth register --probe --name " + n.Name + "` there")
	// A tool that has lost a card says so, and numbers the others as before.
	case match.Ambiguous && (probed || n.HasUUIDs()) && !reason.Refusal(c.Warnings).Has(capture.ToolError):
		why = reason.New(codes.PartialCapture, "the capture shows %d of the %s of %s, and no UUID tells which; "+
			"a container numbers its own from 0", len(c.GPUs), phrase.GPUs(len(match.GPUs)+len(match.Missing)), n.Name).
			WithHint("run `berth register --probe --name " + n.Name + "` where all the cards can be seen")
	default:
		return nil
	}
	return why.At("/capture").Refusal()
}

// mostAccounts is more than the users who have a process on one machine.
const mostAccounts = 500

func (s *Site) snapshotOf(n *cluster.Node, c capture.Capture, match snapshot.Match, t float64) snapshot.Snapshot {
	snap := snapshot.Snapshot{
		Server: n.Name, T: t, GPUs: append([]snapshot.Reading{}, match.GPUs...), Slices: match.Slices,
		Pools: snapshot.Pools(c, n.Blocks), Renumbered: match.Renumbered,
	}
	if c.Vendor == capture.AMD {
		snap.Vendor = c.Vendor
	}
	for i, p := range snap.Pools {
		if p.Type != nil {
			snap.Pools[i].Type = new(s.storableName("capture", *p.Type))
		}
		snap.Pools[i].Partition = s.storableName("capture", p.Partition)
	}
	if len(c.Processes) > 0 {
		snap.Accounts = c.Accounts[:min(len(c.Accounts), mostAccounts)]
	}

	return snap
}

// absencesFrom says why each of a server's GPUs that a capture lacks is not in it.
func absencesFrom(n *cluster.Node, c capture.Capture, match snapshot.Match, isConfined bool) map[string]snapshot.Absence {
	absences := map[string]snapshot.Absence{}
	for _, d := range match.Missing {
		switch {
		case !match.ByUUID || reason.Refusal(c.Warnings).Has(capture.ToolError):
			// It is lost, or cannot be told from another, and its last reading says nothing.
		case match.Extra > 0:
			absences[d.ID] = snapshot.Replaced
		case isConfined:
			absences[d.ID] = snapshot.OutOfSight
		default:
			absences[d.ID] = snapshot.Unexplained
		}
	}
	for _, g := range n.GPUs {
		isOtherVendors := (n.Traits[g.Block].Vendor == capture.AMD) != (c.Vendor == capture.AMD)
		if n.Mixed && isOtherVendors {
			absences[g.ID] = snapshot.OutOfSight
		}
	}
	return absences
}

func (s *Site) saveSnapshot(snap snapshot.Snapshot) error {
	data, err := snapshot.Encode(snap)
	s.changeSnapshot(snap.Server, data)
	return err
}

func (s *Site) changeSnapshot(server string, data []byte) {
	if s.Changed.Snapshots == nil {
		s.Changed.Snapshots = map[string]blob.Bytes{}
	}
	s.Changed.Snapshots[server] = data
}

// keepUse adds a span to the history, unless it is empty, or dated outside the days that are kept.
func (s *Site) keepUse(server string, span use.Span) {
	age := s.caller.Now - span.From
	if len(span.GPUs) > 0 && span.To > span.From && age > -snapshot.ClockSkew && age < use.KeptDays*24*3600 {
		s.Use = map[string]blob.Bytes{span.File(server): span.Line()}
	}
}
