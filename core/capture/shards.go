package capture

import (
	"strings"
)

// A GPU that is lent out in shards does not count in Slurm as used, yet no job can have it whole.

// A shardCount is one item of a GRES list, such as "shard:l40:8(4/4,4/4)".
type shardCount struct {
	gpuType string
	count   int
	// perGPU is "used/total" for each GPU, where Slurm gives that.
	perGPU []string
}

// shardsIn reads a list of GRES, or of TRES such as "cpu=2,gres/shard=3".
func shardsIn(list string) (all []shardCount) {
	for _, item := range strings.Split(strings.ReplaceAll(list, ":(null)", ""), "shard")[1:] {
		end := strings.IndexAny(item+",", "(,")
		parts := strings.Split(strings.ReplaceAll(item[:end], "=", ":"), ":")
		count, counted := index(parts[len(parts)-1])
		if !counted || len(parts) < 2 || len(all) > 64 {
			continue
		}
		s := shardCount{gpuType: strings.Join(parts[1:len(parts)-1], ""), count: count}
		detail, _, _ := strings.Cut(item[end:], ")")
		if strings.HasPrefix(detail, "(") && !strings.Contains(detail, ":") {
			s.perGPU = strings.Split(detail[1:], ",")
		}
		all = append(all, s)
	}
	return all
}

// gpusTaken is how many of some GPUs the shards in use lie on, at the least and at the most.
func (s shardCount) gpusTaken(gpus, shards int) (least, most int) {
	if s.perGPU == nil {
		return (s.count*gpus + shards - 1) / shards, min(s.count, gpus)
	}
	for _, share := range s.perGPU {
		if !strings.HasPrefix(share, "0/") {
			least++
		}
	}
	return least, least
}

// addShardUse makes a type's use unknown where it cannot tell how many GPUs the shards take.
func addShardUse(gpus []Gres, configured, inUse string) {
	for i := range gpus {
		g := &gpus[i]
		shards, isShared := shardsOf(g.Type, shardsIn(configured))
		used, isShown := shardsOf(g.Type, shardsIn(inUse))
		if isShared && !isShown {
			g.Used = nil
		}
		if used.count == 0 || g.Used == nil {
			continue
		}
		least, most := used.gpusTaken(g.Total, max(shards.count, used.count))
		least, most = min(g.Total, *g.Used+least), min(g.Total, *g.Used+most)
		isOfThisType := used.gpuType != "" || len(gpus) == 1
		g.Used = nil
		if least == most && isOfThisType {
			g.Used = &least
		}
	}
}

// shardsOf prefers the item that names the type to one that names none.
func shardsOf(gpuType string, all []shardCount) (found shardCount, ok bool) {
	for _, s := range all {
		if strings.EqualFold(s.gpuType, gpuType) {
			return s, true
		}
		if s.gpuType == "" {
			found, ok = s, true
		}
	}
	return found, ok
}
