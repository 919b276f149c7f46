package snapshot

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/registry"
)

// Pool is a Slurm cluster's GPUs of one type.
type Pool struct {
	// Type is nil for GPUs that Slurm knows by no type.
	Type  *string `json:"type"`
	Total int     `json:"total"`
	Free  *int    `json:"free"`
}

// Pools adds up a Slurm capture by type, within the partition that a block of that type names.
func Pools(c capture.Capture, blocks []registry.Block) (pools []Pool) {
	byType := map[string]int{}
	for _, node := range c.Nodes {
		for _, gres := range node.GPUs {
			i, seen := byType[strings.ToLower(gres.Type)]
			if !seen {
				i = len(pools)
				byType[strings.ToLower(gres.Type)] = i
				pools = append(pools, Pool{Free: new(0)})
				if gres.Type != "" {
					pools[i].Type = &gres.Type
				}
			}
			block := slices.IndexFunc(blocks, pools[i].matches)
			if block < 0 || isInPartition(node, blocks[block]) {
				pools[i].add(gres, node.TakesJobs)
			}
		}
	}
	return pools
}

func (p *Pool) add(gres capture.Gres, takesJobs bool) {
	p.Total += gres.Total
	switch {
	case !takesJobs:
	case gres.Used == nil || p.Free == nil:
		p.Free = nil
	default:
		*p.Free += gres.Total - *gres.Used
	}
}

// isInPartition is true where either the block or the capture names none.
func isInPartition(node capture.Node, b registry.Block) bool {
	wanted := registry.InSlurm(b).Partition
	if wanted == "" || len(node.Partitions) == 0 {
		return true
	}
	return slices.ContainsFunc(strings.Split(wanted, ","), func(name string) bool {
		return slices.Contains(node.Partitions, name)
	})
}

// TypeOf is a pool's type as Slurm spells it, or "" for untyped GPUs.
func TypeOf(p Pool) string {
	if p.Type == nil {
		return ""
	}
	return *p.Type
}

func (p Pool) matches(b registry.Block) bool {
	return strings.EqualFold(TypeOf(p), registry.InSlurm(b).Type)
}

// PoolOf is nil if there is no snapshot, or it has no pool of the block's type.
func PoolOf(s *Snapshot, b registry.Block) *Pool {
	if s == nil {
		return nil
	}
	for i := range s.Pools {
		if s.Pools[i].matches(b) {
			return &s.Pools[i]
		}
	}
	return nil
}
