package ops

import (
	"fmt"
	"math"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
)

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

func (s *Site) warnOfGPUDrift(n *cluster.Node, match snapshot.Match) {
	var missing, resized []string
	for _, d := range match.Missing {
		missing = append(missing, d.ID)
	}
	for i := range match.GPUs {
		seen := &match.GPUs[i]
		g := n.GPU(snapshot.IDOf(seen))
		if g == nil {
			continue
		}
		declared, actual := n.Blocks[g.Block].MemGB, seen.MemTotalGB
		if declared != nil && actual != nil && math.Abs(*declared-*actual) > *declared/10 {
			resized = append(resized,
				fmt.Sprintf("GPU %s has %s GB, not %s", g.ID, phrase.Number(*actual), phrase.Number(*declared)))
		}
	}
	switch {
	case missing != nil && match.ByUUID && match.Extra == 0:
		s.warn(codes.PartialCapture, "GPU %s of %s is missing from the capture, as it would be in a container",
			phrase.Some(missing), n.Name)
	case missing != nil:
		s.warn(codes.Drift, "drift: the registry gives %s %s, but GPU %s is missing from the capture",
			n.Name, phrase.GPUs(len(n.GPUs)), phrase.Some(missing))
	}
	if match.Extra > 0 {
		s.warn(codes.Drift, "drift: the capture shows %s that the registry does not give %s",
			phrase.GPUs(match.Extra), n.Name)
	}
	if resized != nil {
		s.warn(codes.Drift, "drift: on %s, memory differs from the registry: %s", n.Name, phrase.Some(resized))
	}
}
