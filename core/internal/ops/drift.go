package ops

import (
	"fmt"
	"math"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/placement"
)

func (d *Draft) warnOfPoolDrift(e *registry.Entry, snap *placement.Snapshot) {
	for _, b := range e.Blocks {
		switch pool := snapshot.PoolOf(snap, b); {
		case pool == nil:
			missing := d.warn(placement.CodeDrift, "the capture has no pool of type %s, so its availability is unknown",
				b.Type)
			missing.Hint = `if Slurm calls it otherwise, set the block's "gres" to that name ("gpu" for untyped GPUs)`
		case pool.Total < b.Count:
			d.warn(placement.CodeDrift, "drift: the registry gives %s %d of type %s, and the capture %d",
				e.Name, b.Count, b.Type, pool.Total)
		}
	}
}

func (d *Draft) warnOfGPUDrift(server *cluster.Server, match snapshot.Match) {
	var missing []string
	for _, device := range match.Missing {
		missing = append(missing, device.ID)
	}
	switch {
	case missing != nil && match.ByUUID && match.Extra == 0:
		d.warn(placement.CodePartialCapture, "GPU %s of %s is missing from the capture, as it would be in a container",
			phrase.Some(missing), server.Name)
	case missing != nil:
		d.warn(placement.CodeDrift, "drift: the registry gives %s %s, but GPU %s is missing from the capture",
			server.Name, phrase.GPUs(len(server.GPUs)), phrase.Some(missing))
	}
	if match.Extra > 0 {
		d.warn(placement.CodeDrift, "drift: the capture shows %s that the registry does not give %s",
			phrase.GPUs(match.Extra), server.Name)
	}
	if resized := resizedGPUs(server, match); resized != nil {
		d.warn(placement.CodeDrift, "drift: on %s, memory differs from the registry: %s",
			server.Name, phrase.Some(resized))
	}
}

// resizedGPUs says of each GPU whose memory is not the registry's what that is.
func resizedGPUs(server *cluster.Server, match snapshot.Match) (resized []string) {
	for i := range match.GPUs {
		seen := &match.GPUs[i]
		g := server.GPU(snapshot.IDOf(seen))
		if g == nil {
			continue
		}
		declared, actual := server.Blocks[g.Block].MemGB, seen.MemTotalGB
		if declared != nil && actual != nil && math.Abs(*declared-*actual) > *declared/10 {
			resized = append(resized,
				fmt.Sprintf("GPU %s has %s GB, not %s", g.ID, phrase.Number(*actual), phrase.Number(*declared)))
		}
	}
	return resized
}

// driftOf is what someone should know of how a server's cards have changed, or "". It leaves out those that are
// out of service, and those that have been replaced, which are faulty.
func driftOf(server *cluster.Server, match snapshot.Match, absences map[string]snapshot.Absence) string {
	changes, unaccounted := resizedGPUs(server, match), match.Extra
	for _, device := range match.Missing {
		switch absence := absences[device.ID]; {
		case absence == snapshot.Replaced:
			unaccounted--
		case absence != snapshot.OutOfSight && server.GPU(device.ID).OutOfService == nil:
			changes = append(changes, "GPU "+device.ID+" is missing")
		}
	}
	if unaccounted > 0 {
		changes = append(changes, "it has "+phrase.GPUs(unaccounted)+" that the registry lacks")
	}
	return phrase.Some(changes)
}
