package placement

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/reason"
)

const (
	defaultMaxAge = 600
	// clockSkew is how far ahead a snapshot may be dated.
	clockSkew = 60
	// maxSnapshotBytes is room for 7,000 GPUs. Any user can take a snapshot, and every booking reads it.
	maxSnapshotBytes = 1 << 20
)

// Snapshot is what a server's GPUs were doing at one time.
type Snapshot struct {
	Server string         `json:"server"`
	T      float64        `json:"t"`
	GPUs   []Reading      `json:"gpus"`
	Pools  []Pool         `json:"pools,omitempty"`
	Vendor capture.Vendor `json:"vendor,omitempty"`
}

// Reading is one GPU of a snapshot. What the capture does not give is nil.
type Reading struct {
	Index      int      `json:"index"`
	MemUsedGB  *float64 `json:"mem_used_gb"`
	MemTotalGB *float64 `json:"mem_total_gb"`
	Util       *float64 `json:"util"`
	Free       *bool    `json:"free"`
	MIG        bool     `json:"mig,omitempty"`
}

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
	Snapshot
}

// Snapshot replaces a server's snapshot.
func (s *Site) Snapshot(req SnapshotRequest) (Stored, error) {
	server, err := s.find(req.Server)
	c, unread := capture.Parse(req.Capture)
	f := faults(slices.Concat(reason.Of(err), reason.Of(unread)))
	f.amount("taken_at", req.TakenAt)
	f.amount("modified", req.Modified)
	maxAge := f.maxAge(req.MaxAge)
	switch {
	case f != nil:
	case !shape.IsName(server.Name):
		f.add(CodeServerInvalid, "server", "the name %q cannot be a file's; register the server under a plain name", server.Name)
	case len(c.Nodes) > 0 && server.Kind != Slurm:
		f.add(CodeWrongCapture, "capture", "this is a Slurm capture, but %s is a server of kind %s; capture it with: %s", server.Name, server.Kind, s.probes(server)[0])
	}
	if f != nil {
		return Stored{}, reason.Refusal(f)
	}
	s.Warnings = append(s.Warnings, c.Warnings...)
	snap := Snapshot{Server: server.Name, T: cmp.Or(req.TakenAt, min(req.Modified, s.caller.Now), s.caller.Now), GPUs: Readings(c), Pools: Pools(c, server.Blocks)}
	if c.Vendor == capture.AMD {
		snap.Vendor = c.Vendor
	}
	if !snap.fresh(s.caller.Now, maxAge) {
		s.warn(CodeStale, "the capture is already stale (%s), so availability stays unknown; capture again, or give its true time with --taken-at", snap.age(s.caller.Now))
	}
	s.warnOfDrift(server, &snap)
	for i, p := range snap.Pools {
		if p.Type != nil {
			snap.Pools[i].Type = new(s.storableName("capture", *p.Type))
		}
	}
	stored := document(jsondoc.From(snap))
	if len(stored) > maxSnapshotBytes {
		return Stored{}, reason.Refuse(reason.TooLarge,
			"the capture shows more GPUs or types than fit a snapshot of 1 MiB; give the capture of one server")
	}
	s.Changed.Snapshots = map[string]blob.Bytes{server.Name: stored}
	return Stored{"_resources/snapshots/" + server.Name + ".json", snap}, nil
}

func (f *faults) maxAge(given *float64) float64 {
	if given == nil {
		return defaultMaxAge
	}
	f.amount("max_age", *given)
	return *given
}

// Readings judges each GPU of a capture.
func Readings(c capture.Capture) []Reading {
	gb := func(mib *float64) *float64 {
		if mib == nil {
			return nil
		}
		return new(tenths(*mib / 1024))
	}
	readings := make([]Reading, len(c.GPUs))
	for i, g := range c.GPUs {
		r := Reading{Index: g.Index, MemUsedGB: gb(g.UsedMiB), MemTotalGB: gb(g.TotalMiB), Util: g.Util, MIG: g.MIG}
		switch {
		case g.MIG || g.Util != nil && *g.Util > 10:
			r.Free = new(false)
		case g.UsedMiB != nil && g.TotalMiB != nil && *g.TotalMiB > 0:
			r.Free = new(*g.UsedMiB*10 <= *g.TotalMiB)
		}
		readings[i] = r
	}
	return readings
}

func (s *Site) warnOfDrift(server *Server, snap *Snapshot) {
	if snap.Pools != nil {
		for _, b := range server.Blocks {
			if p := snap.pool(b); p == nil {
				s.warn(CodeDrift, `the capture has no pool of type %s, so its availability is unknown; if Slurm calls it otherwise, set the block's "gres" to that name ("gpu" for untyped GPUs)`, b.Type)
			} else if p.Total < b.Count {
				s.warn(CodeDrift, "drift: the registry gives %s %d of type %s, and the capture %d", server.Name, b.Count, b.Type, p.Total)
			}
		}
		return
	}
	var missing, resized []string
	o, matched, sliced := s.occupy(server, snap), 0, false
	for _, g := range o.slots {
		_, err := strconv.Atoi(g.id)
		switch declared := server.Blocks[g.block].MemGB; {
		case err != nil:
			sliced = true
		case g.reading == nil:
			missing = append(missing, g.id)
		default:
			if matched++; declared != nil && g.reading.MemTotalGB != nil && math.Abs(*declared-*g.reading.MemTotalGB) > *declared/10 {
				resized = append(resized, "GPU "+g.id+" has "+figure(*g.reading.MemTotalGB)+" GB, not "+figure(*declared))
			}
		}
	}
	if missing != nil {
		s.warn(CodeDrift, "drift: the registry gives %s %s, but GPU %s is missing from the capture", server.Name, gpus(len(o.slots)), some(missing))
	}
	if matched < len(snap.GPUs) && !sliced {
		s.warn(CodeDrift, "drift: the capture shows %s that the registry does not give %s", gpus(len(snap.GPUs)-matched), server.Name)
	}
	if resized != nil {
		s.warn(CodeDrift, "drift: on %s, memory differs from the registry: %s", server.Name, some(resized))
	}
}

var readSnapshot = jsondoc.Reader[Snapshot]()

// snapshotOf returns a server's snapshot, fresh or not. A damaged one is no evidence.
func (s *Site) snapshotOf(server *Server) *Snapshot {
	data, ok := s.stored.Snapshots[server.Name]
	if !ok {
		return nil
	}
	doc, err := parseStored(data)
	snap := &Snapshot{}
	if err == nil {
		err = reason.Err(slices.DeleteFunc(reason.Of(readSnapshot(doc, snap)), func(r reason.Reason) bool { return r.Code == reason.UnknownField }))
	}
	if err != nil || !snap.isSound() {
		s.warn(CodeSnapshotDamaged, "the snapshot of %s cannot be read, so its availability is unknown; take a new one", server.Name)
		return nil
	}
	return snap
}

// isSound reports whether a stored snapshot is one that a capture could have given.
func (snap *Snapshot) isSound() bool {
	seen := make(map[int]bool, len(snap.GPUs))
	for _, g := range snap.GPUs {
		if g.Index < 0 || seen[g.Index] {
			return false
		}
		seen[g.Index] = true
	}
	for _, p := range snap.Pools {
		if p.Free != nil && (*p.Free < 0 || *p.Free > p.Total) {
			return false
		}
	}
	return snap.T > 0 && snap.T <= 1e11
}

func (snap *Snapshot) fresh(now, maxAge float64) bool {
	return snap != nil && now-snap.T <= maxAge && snap.T-now <= clockSkew
}

func (snap *Snapshot) age(now float64) string {
	if snap.T-now > clockSkew {
		return "dated " + duration(snap.T-now) + " ahead"
	}
	return duration(max(0, now-snap.T)) + " old"
}
