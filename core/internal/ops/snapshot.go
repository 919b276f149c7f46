package ops

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Snapshot replaces a server's snapshot.
func (d *Draft) Snapshot(req placement.SnapshotRequest) (placement.Stored, error) {
	return d.takeSnapshot(req, placement.ByProbe)
}

func (d *Draft) takeSnapshot(req placement.SnapshotRequest, probedBy string) (placement.Stored, error) {
	var f field.Faults
	req.Server = d.ownName(req.Server)
	e, err := d.lab.Find(req.Server)
	f.Include(err)
	if bound := d.Caller.BoundTo; bound != "" && bound != req.Server {
		f.Add(reason.Forbidden, "server", "this token is the machine %s's, and takes no snapshot of another", bound)
	}
	if req.Contradicted && f == nil {
		return d.doubtSnapshot(d.lab.Server(e))
	}
	c, err := d.parseFor(e, req.Capture)
	f.Include(err)
	f.Amount("taken_at", req.TakenAt)
	f.Amount("modified", req.Modified)
	f.Amount("every", req.Every)
	maxAge := f.AmountOr("max_age", req.MaxAge, snapshot.DefaultMaxAge)
	if f != nil {
		return placement.Stored{}, f.Err()
	}
	server, match := d.lab.Server(e), snapshot.MatchTo(e, c)
	if err := misfit(server, c, match, req.Probed); err != nil {
		return placement.Stored{}, err
	}

	now := d.Caller.Now
	snap := d.snapshotOf(server, c, match, cmp.Or(req.TakenAt, min(req.Modified, now), now))
	absences := absencesFrom(server, c, match, req.Confined)
	snapshot.Follow(&snap, server.Snapshot, absences)
	if snap.Pools == nil && !req.Confined {
		snap.Drift = driftOf(server, match, absences)
	}
	if isOwnProbe := req.Every > 0 || d.Caller.BoundTo != ""; isOwnProbe && probedBy == placement.ByProbe {
		snap.Watch = &placement.Watch{Every: req.Every, At: snap.T}
	}
	if req.Probed {
		snap.TakenBy = probedBy
	}
	d.Warnings = append(d.Warnings, c.Warnings...)
	if !snapshot.IsFresh(&snap, now, maxAge) {
		stale := d.warn(placement.CodeStale,
			"the capture is already stale (%s), so availability stays unknown", snapshot.Age(&snap, now))
		stale.Hint = "capture again, or give its true time with --taken-at"
	}
	if snap.Pools != nil {
		d.warnOfPoolDrift(e, &snap)
	} else {
		d.warnOfGPUDrift(server, match)
	}
	d.keepUse(e.Name, snapshot.TakeOverUse(&snap, server.Snapshot, server.ChangedHands(), now))
	if err := d.saveSnapshot(snap); err != nil {
		return placement.Stored{}, err
	}

	stored := storedOf(snap)
	// CUDA does not count a card in MIG mode as its tools do.
	if match.Renumbered && !slices.ContainsFunc(c.GPUs, func(g capture.GPU) bool { return g.MIG }) {
		for _, g := range c.GPUs {
			stored.Visible = append(stored.Visible, g.UUID)
		}
	}
	for _, device := range match.Missing {
		isKnownByUUID := match.ByUUID || registry.IsSlice(device.ID)
		if device.UUID != "" && isKnownByUUID {
			stored.Hidden = append(stored.Hidden, device.UUID)
		}
	}
	return stored, nil
}

func storedOf(snap placement.Snapshot) placement.Stored {
	snap.Recent = nil
	return placement.Stored{Path: "_resources/snapshots/" + snap.Server + ".json", Snapshot: snap}
}

func (d *Draft) doubtSnapshot(server *cluster.Server) (placement.Stored, error) {
	if server.Snapshot == nil {
		return placement.Stored{}, reason.Refuse(placement.CodeNoEvidence, "%s has no snapshot", server.Name)
	}
	doubted := snapshot.Doubted(*server.Snapshot)
	doubted.Drift = "its probe shows other cards than the registry gives it, or fewer"
	return storedOf(doubted), d.saveSnapshot(doubted)
}

// parseFor names the server's own command where a capture does not show which tool was meant. The entry may be nil.
func (d *Draft) parseFor(e *registry.Entry, data []byte) (capture.Capture, error) {
	c, err := capture.Parse(data)
	if why := reason.Of(err); e != nil && why.Has(capture.NoGPU) {
		err = why[0].WithHint(captureWith(d.lab.Server(e))).Refusal()
	}
	return c, err
}

func captureWith(server *cluster.Server) string {
	return "capture it with: " + capture.Queries(vendorsOf(server)[0], capture.Wanted{})[0].Commands[0].String()
}

// misfit refuses a capture whose figures could land on the wrong GPUs.
func misfit(server *cluster.Server, c capture.Capture, match snapshot.Match, probed bool) error {
	var why reason.Reason
	shouldTellWhich := probed || server.HasUUIDs()
	switch {
	case !shape.IsName(server.Name):
		return reason.New(placement.CodeServerInvalid, "the name %q cannot be a file's", server.Name).At("/server").
			WithHint("give the server a plain name with `berth rename`").Refusal()
	case len(c.Nodes) > 0 && server.Kind != placement.Slurm:
		why = reason.New(placement.CodeWrongCapture, "this is a Slurm capture, but %s is a server of kind %s",
			server.Name, server.Kind).
			WithHint(captureWith(server))
	case match.Foreign:
		why = reason.New(placement.CodeOtherMachine,
			"no GPU in the capture has a UUID of %s, so it is of another machine", server.Name).
			WithHint("if the cards were replaced, run `berth register --probe --name " + server.Name + "` there")
	// A tool that has lost a card says so, and numbers the others as before.
	case match.Ambiguous && shouldTellWhich && !reason.Refusal(c.Warnings).Has(capture.ToolError):
		why = reason.New(placement.CodePartialCapture,
			"the capture shows %d of the %s of %s, and no UUID tells which; "+
				"a container numbers its own from 0", len(c.GPUs), phrase.GPUs(len(match.GPUs)+len(match.Missing)),
			server.Name).
			WithHint("run `berth register --probe --name " + server.Name + "` where all the cards can be seen")
	default:
		return nil
	}
	return why.At("/capture").Refusal()
}

// mostAccounts is more than the users who have a process on one machine.
const mostAccounts = 500

func (d *Draft) snapshotOf(
	server *cluster.Server, c capture.Capture, match snapshot.Match, t float64,
) placement.Snapshot {
	snap := placement.Snapshot{
		Server: server.Name, T: t, GPUs: append([]placement.Reading{}, match.GPUs...), Slices: match.Slices,
		Pools: snapshot.Pools(c, server.Blocks), Renumbered: match.Renumbered,
	}
	if c.Vendor == capture.AMD {
		snap.Vendor = c.Vendor
	}
	for i, p := range snap.Pools {
		if p.Type != nil {
			snap.Pools[i].Type = new(d.storableName("capture", *p.Type))
		}
		snap.Pools[i].Partition = d.storableName("capture", p.Partition)
	}
	if len(c.Processes) > 0 {
		snap.Accounts = c.Accounts[:min(len(c.Accounts), mostAccounts)]
	}

	return snap
}

// absencesFrom says why each of a server's GPUs that a capture lacks is not in it.
func absencesFrom(
	server *cluster.Server, c capture.Capture, match snapshot.Match, isConfined bool,
) map[string]snapshot.Absence {
	absences := map[string]snapshot.Absence{}
	for _, device := range match.Missing {
		switch {
		case !match.ByUUID || reason.Refusal(c.Warnings).Has(capture.ToolError):
			// It is lost, or cannot be told from another, and its last reading says nothing.
		case match.Extra > 0:
			absences[device.ID] = snapshot.Replaced
		case isConfined:
			absences[device.ID] = snapshot.OutOfSight
		default:
			absences[device.ID] = snapshot.Unexplained
		}
	}
	for _, g := range server.GPUs {
		isOtherVendors := (server.Traits[g.Block].Vendor == capture.AMD) != (c.Vendor == capture.AMD)
		if server.Mixed && isOtherVendors {
			absences[g.ID] = snapshot.OutOfSight
		}
	}
	return absences
}

func (d *Draft) saveSnapshot(snap placement.Snapshot) error {
	data, err := snapshot.Encode(snap)
	d.changeSnapshot(snap.Server, data)
	return err
}

func (d *Draft) changeSnapshot(server string, data []byte) {
	if d.Changed.Snapshots == nil {
		d.Changed.Snapshots = map[string]blob.Bytes{}
	}
	d.Changed.Snapshots[server] = data
}

// keepUse adds a span to the history, unless it is empty, or dated outside the days that are kept.
func (d *Draft) keepUse(server string, span use.Span) {
	age := d.Caller.Now - span.From
	if len(span.GPUs) > 0 && span.To > span.From && age > -snapshot.ClockSkew && age < use.KeptDays*24*3600 {
		d.NewUse = map[string]blob.Bytes{span.File(server): span.Line()}
	}
}
