package operations

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/snapshot"
)

// SnapshotRequest records a capture.
type SnapshotRequest struct {
	Server   string     `json:"server"`
	Capture  blob.Bytes `json:"capture" jsonschema:"The output of nvidia-smi, amd-smi, rocm-smi, sinfo or scontrol show node"`
	TakenAt  float64    `json:"taken_at,omitempty" jsonschema:"Unix seconds; the default is now"`
	Modified float64    `json:"modified,omitempty" jsonschema:"When the capture's file was last modified, in Unix seconds"`
	MaxAge   *float64   `json:"max_age,omitempty" jsonschema:"Seconds for which a snapshot is fresh; the default is 600"`
}

// Stored is a snapshot and its place in the store.
type Stored struct {
	Path string `json:"path"`
	snapshot.Snapshot
}

// Snapshot replaces a server's snapshot.
func (s *Site) Snapshot(req SnapshotRequest) (Stored, error) {
	var f field.Faults
	e, err := s.lab.Find(req.Server)
	f.Include(err)
	c, err := capture.Parse(req.Capture)
	f.Include(err)
	f.Amount("taken_at", req.TakenAt)
	f.Amount("modified", req.Modified)
	maxAge := f.AmountOr("max_age", req.MaxAge, snapshot.DefaultMaxAge)
	if f == nil {
		s.checkCaptureFits(&f, e, c)
	}
	if f != nil {
		return Stored{}, f.Err()
	}

	now := s.caller.Now
	snap := snapshot.Snapshot{
		Server: e.Name,
		T:      cmp.Or(req.TakenAt, min(req.Modified, now), now),
		GPUs:   snapshot.Readings(c),
		Pools:  snapshot.Pools(c, e.Blocks),
	}
	if c.Vendor == capture.AMD {
		snap.Vendor = c.Vendor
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
		s.warnOfGPUDrift(e, &snap)
	}
	for i, p := range snap.Pools {
		if p.Type != nil {
			snap.Pools[i].Type = new(s.storableName("capture", *p.Type))
		}
	}

	data, err := snapshot.Encode(snap)
	if err != nil {
		return Stored{}, err
	}
	s.Changed.Snapshots = map[string]blob.Bytes{e.Name: data}
	return Stored{"_resources/snapshots/" + e.Name + ".json", snap}, nil
}

func (s *Site) checkCaptureFits(f *field.Faults, e *registry.Entry, c capture.Capture) {
	switch {
	case !shape.IsName(e.Name):
		fault := f.Add(codes.ServerInvalid, "server", "the name %q cannot be a file's", e.Name)
		fault.Hint = "register the server under a plain name"
	case len(c.Nodes) > 0 && e.Kind != registry.Slurm:
		fault := f.Add(codes.WrongCapture, "capture", "this is a Slurm capture, but %s is a server of kind %s",
			e.Name, e.Kind)
		fault.Hint = "capture it with: " + s.probes(e)[0].String()
	}
}

func (s *Site) warnOfPoolDrift(e *registry.Entry, snap *snapshot.Snapshot) {
	for _, b := range e.Blocks {
		switch pool := snapshot.PoolOf(snap, b); {
		case pool == nil:
			missing := s.warn(codes.Drift, "the capture has no pool of type %s, so its availability is unknown", b.Type)
			missing.Hint = `if Slurm calls it otherwise, set the block's "gres" to that name ("gpu" for untyped GPUs)`
		case pool.Total < b.Count:
			s.warn(codes.Drift, "drift: the registry gives %s %d of type %s, and the capture %d",
				e.Name, b.Count, b.Type, pool.Total)
		}
	}
}

func (s *Site) warnOfGPUDrift(e *registry.Entry, snap *snapshot.Snapshot) {
	view := s.lab.Supposing(e, snap).At(snap.T, 0)
	var missing, resized []string
	matched, hasSlices := 0, false
	for i := range view.GPUs {
		g := &view.GPUs[i]
		if _, err := strconv.Atoi(g.ID); err != nil {
			hasSlices = true // a capture shows the card, and not its MIG slices
			continue
		}
		seen := view.Reading(g)
		if seen == nil {
			missing = append(missing, g.ID)
			continue
		}
		matched++
		declared, actual := e.Blocks[g.Block].MemGB, seen.MemTotalGB
		if declared != nil && actual != nil && math.Abs(*declared-*actual) > *declared/10 {
			resized = append(resized,
				fmt.Sprintf("GPU %s has %s GB, not %s", g.ID, phrase.Number(*actual), phrase.Number(*declared)))
		}
	}
	if missing != nil {
		s.warn(codes.Drift, "drift: the registry gives %s %s, but GPU %s is missing from the capture",
			e.Name, phrase.GPUs(len(view.GPUs)), phrase.Some(missing))
	}
	if matched < len(snap.GPUs) && !hasSlices {
		s.warn(codes.Drift, "drift: the capture shows %s that the registry does not give %s",
			phrase.GPUs(len(snap.GPUs)-matched), e.Name)
	}
	if resized != nil {
		s.warn(codes.Drift, "drift: on %s, memory differs from the registry: %s", e.Name, phrase.Some(resized))
	}
}
