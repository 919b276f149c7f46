package placement

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/capture"
)

// Pool is a Slurm cluster's GPUs of one type.
type Pool struct {
	// Type is nil for GPUs that Slurm knows by no type.
	Type  *string `json:"type"`
	Total int     `json:"total"`
	Free  *int    `json:"free"`
}

// Pools adds up a Slurm capture by type, within the partition that a block of that type names.
func Pools(c capture.Capture, blocks []Block) (pools []Pool) {
	at := map[string]int{}
	for _, node := range c.Nodes {
		for _, g := range node.GPUs {
			i, seen := at[strings.ToLower(g.Type)]
			if !seen {
				i, pools = len(pools), append(pools, Pool{Free: new(0)})
				if at[strings.ToLower(g.Type)] = i; g.Type != "" {
					pools[i].Type = &g.Type
				}
			}
			p := &pools[i]
			if k := slices.IndexFunc(blocks, p.matches); k >= 0 && !blocks[k].reaches(node) {
				continue
			}
			switch p.Total += g.Total; {
			case !node.TakesJobs:
			case g.Used == nil || p.Free == nil:
				p.Free = nil
			default:
				*p.Free += g.Total - *g.Used
			}
		}
	}
	return pools
}

func (b Block) reaches(node capture.Node) bool {
	return b.partition == "" || len(node.Partitions) == 0 ||
		slices.ContainsFunc(strings.Split(b.partition, ","), func(name string) bool { return slices.Contains(node.Partitions, name) })
}

// gresType is Slurm's name for the block's type, which is "" for GPUs that it knows by none.
func (b Block) gresType() string {
	name := strings.TrimPrefix(cmp.Or(b.gres, b.Type), "gpu:")
	if name == "gpu" || name == "untyped" {
		return ""
	}
	return name
}

func (p Pool) name() string {
	if p.Type == nil {
		return ""
	}
	return *p.Type
}

func (p Pool) matches(b Block) bool { return strings.EqualFold(p.name(), b.gresType()) }

func (snap *Snapshot) pool(b Block) *Pool {
	if snap != nil {
		if i := slices.IndexFunc(snap.Pools, func(p Pool) bool { return p.matches(b) }); i >= 0 {
			return &snap.Pools[i]
		}
	}
	return nil
}
