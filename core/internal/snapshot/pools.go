package snapshot

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/placement"
)

// A Kind is the nodes that have one type of GPU, which is "" for those that Slurm knows by none.
type Kind struct {
	Type       string
	nodes      []nodeShare
	partitions map[string]capture.Partition
}

type nodeShare struct {
	*capture.Node
	gres capture.Gres
}

// Kinds sorts a Slurm capture by type, in the order in which the types come.
func Kinds(c capture.Capture) (kinds []Kind) {
	partitions := map[string]capture.Partition{}
	for _, p := range c.Partitions {
		partitions[p.Name] = p
	}
	byType := map[string]int{}
	for n := range c.Nodes {
		for _, gres := range c.Nodes[n].GPUs {
			i, seen := byType[strings.ToLower(gres.Type)]
			if !seen {
				i = len(kinds)
				byType[strings.ToLower(gres.Type)] = i
				kinds = append(kinds, Kind{Type: gres.Type, partitions: partitions})
			}
			kinds[i].nodes = append(kinds[i].nodes, nodeShare{&c.Nodes[n], gres})
		}
	}
	return kinds
}

// Home is the partition to submit to: the default if it has the type, or else the open one that has most of it.
// It has no name if the capture shows no partitions.
func (k Kind) Home() (home capture.Partition) {
	gpus := map[string]int{}
	for _, n := range k.nodes {
		for _, name := range n.Partitions {
			gpus[name] += n.gres.Total
		}
	}
	merit := func(p capture.Partition) int {
		switch {
		case p.Default:
			return math.MaxInt
		case p.Closed:
			return 0
		}
		return gpus[p.Name]
	}
	for _, name := range slices.Sorted(maps.Keys(gpus)) {
		p := k.partitions[name]
		p.Name = name
		if home.Name == "" || merit(p) > merit(home) {
			home = p
		}
	}
	return home
}

// In adds up the nodes in a partition, or in any of a list with commas. With "" it takes them all.
func (k Kind) In(partitions string) placement.Pool {
	p := placement.Pool{Free: new(0), FreeOnOneNode: new(0)}
	if k.Type != "" {
		p.Type = &k.Type
	}
	for _, n := range k.nodes {
		isIn, isOpen := k.standing(n.Node, partitions)
		if !isIn {
			continue
		}
		p.Total += n.gres.Total
		p.NodeGPUs = max(p.NodeGPUs, n.gres.Total)
		switch {
		case !isOpen || !n.TakesJobs:
		case n.gres.Used == nil || p.Free == nil:
			p.Free, p.FreeOnOneNode = nil, nil
		case !n.Full:
			*p.Free += n.gres.Total - *n.gres.Used
			*p.FreeOnOneNode = max(*p.FreeOnOneNode, n.gres.Total-*n.gres.Used)
		}
	}
	p.MaxHours = k.partitions[partitions].MaxHours
	return p
}

// standing reports whether a node is in any of the partitions, and whether one of those takes jobs.
// Both hold where the capture shows no partitions.
func (k Kind) standing(node *capture.Node, partitions string) (isIn, isOpen bool) {
	for _, name := range node.Partitions {
		if partitions == "" || slices.Contains(strings.Split(partitions, ","), name) {
			isIn = true
			isOpen = isOpen || !k.partitions[name].Closed
		}
	}
	return isIn || len(node.Partitions) == 0, isOpen || len(node.Partitions) == 0
}

// Pools adds up a Slurm capture by type, within the partition that a block of that type names.
func Pools(c capture.Capture, blocks []placement.Block) (pools []placement.Pool) {
	hasDefault := slices.ContainsFunc(c.Partitions, func(p capture.Partition) bool { return p.Default })
	for _, kind := range Kinds(c) {
		named := ""
		isOfKind := func(b placement.Block) bool { return strings.EqualFold(kind.Type, registry.InSlurm(b).Type) }
		if i := slices.IndexFunc(blocks, isOfKind); i >= 0 {
			named = registry.InSlurm(blocks[i]).Partition
		}
		pool := kind.In(named)
		if named == "" && hasDefault {
			home := kind.Home()
			there := kind.In(home.Name)
			pool.NodeGPUs, pool.FreeOnOneNode, pool.MaxHours = there.NodeGPUs, there.FreeOnOneNode, there.MaxHours
			if !home.Default {
				pool.Partition = home.Name
			}
		}
		pools = append(pools, pool)
	}
	return pools
}

// TypeOf is a pool's type as Slurm spells it, or "" for untyped GPUs.
func TypeOf(p placement.Pool) string {
	if p.Type == nil {
		return ""
	}
	return *p.Type
}

func isPoolOf(p placement.Pool, b placement.Block) bool {
	return strings.EqualFold(TypeOf(p), registry.InSlurm(b).Type)
}

// PoolOf is a snapshot's pool of a block's type. It is nil if there is none, or no snapshot.
func PoolOf(s *placement.Snapshot, b placement.Block) *placement.Pool {
	if s == nil {
		return nil
	}
	for i := range s.Pools {
		if isPoolOf(s.Pools[i], b) {
			return &s.Pools[i]
		}
	}
	return nil
}
