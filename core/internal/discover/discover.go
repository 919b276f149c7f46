// Package discover makes a server's entry from a capture of it.
package discover

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Draft is an entry as a person would write it.
type Draft struct {
	Name    string   `json:"name"`
	Kind    string   `json:"kind"`
	Control *Control `json:"control,omitempty"`
	GPUs    []block  `json:"gpus"`
	Slurm   *slurm   `json:"slurm,omitempty"`
}

// Control is how a server is reached.
type Control struct {
	Host string `json:"host"`
}

type block struct {
	Type       string         `json:"type"`
	Count      int            `json:"count"`
	MemGB      float64        `json:"mem_gb,omitempty"`
	Vendor     capture.Vendor `json:"vendor,omitempty"`
	IDs        []string       `json:"ids,omitempty"`
	UUIDs      []string       `json:"uuids,omitempty"`
	RuntimeIDs []string       `json:"runtime_ids,omitempty"`
	Gres       string         `json:"gres,omitempty"`
	PerNode    int            `json:"per_node,omitempty"`
}

// untyped is the type of a GPU whose name is not known.
const untyped = "gpu"

// Describe gives a draft its GPUs, and warns of what the capture does not tell.
func Describe(c capture.Capture) (d Draft, warnings []reason.Reason) {
	if len(c.Nodes) > 0 {
		d = describeCluster(c)
	} else {
		d.GPUs = blocksOf(devicesOf(c), c.Vendor)
	}
	var unnamed, unsized []string
	for i, b := range d.GPUs {
		if b.Type == untyped && b.Gres == "" {
			unnamed = append(unnamed, "gpus."+strconv.Itoa(i)+".type")
		}
		if b.MemGB == 0 {
			unsized = append(unsized, "gpus."+strconv.Itoa(i)+".mem_gb")
		}
	}
	if unknown := slices.Concat(unnamed, unsized); unknown != nil {
		warnings = append(warnings, reason.New(placement.CodeNotCaptured, "the capture does not tell %s",
			phrase.Some(unknown)).
			WithHint("give each with `berth edit --server NAME --set "+unknown[0]+"=VALUE`"))
	}
	for _, g := range c.GPUs {
		if g.MIG && !slices.ContainsFunc(c.Slices, func(s capture.Slice) bool { return s.GPU == g.Index }) {
			warnings = append(warnings, reason.New(placement.CodeNotCaptured,
				"GPU %d is in MIG mode, and the capture does not show its slices", g.Index).
				WithHint("register it from the output of: nvidia-smi; nvidia-smi -L"))
		}
	}
	return d, warnings
}

// A device is a card or a slice.
type device struct {
	id, uuid, runtimeID string
	gpuType             string
	memGB               float64
}

// isLike reports whether two devices can share a block.
func (d device) isLike(other device) bool {
	return d.gpuType == other.gpuType && d.memGB == other.memGB &&
		registry.IsSlice(d.id) == registry.IsSlice(other.id) &&
		(d.uuid == "") == (other.uuid == "") && (d.runtimeID == "") == (other.runtimeID == "")
}

// devicesOf puts a card's slices in its place.
func devicesOf(c capture.Capture) (devices []device) {
	slicesOf := map[int][]device{}
	for _, s := range c.Slices {
		slicesOf[s.GPU] = append(slicesOf[s.GPU], sliceOf(s))
	}
	for position, g := range c.GPUs {
		if slicesOf[g.Index] != nil {
			devices = append(devices, slicesOf[g.Index]...)
			continue
		}
		// Some versions of rocm-smi also count the machine's other display adapters.
		if c.Vendor == capture.AMD {
			g.Index = position
		}
		card := device{strconv.Itoa(g.Index), g.UUID, g.RuntimeID, typeOf(g.Name), nominalGB(g.TotalMiB)}
		devices = append(devices, card)
	}
	return devices
}

func sliceOf(s capture.Slice) device {
	d := device{id: cmp.Or(s.UUID, registry.SliceID(s.GPU, s.Index)), gpuType: s.Profile}
	d.memGB = cmp.Or(profileGB(s.Profile), nominalGB(s.TotalMiB))
	if d.gpuType == "" {
		d.gpuType = "mig-" + phrase.Number(d.memGB) + "gb"
	}
	return d
}

func blocksOf(devices []device, vendor capture.Vendor) (blocks []block) {
	needsIDs := false
	for i, d := range devices {
		if i == 0 || !d.isLike(devices[i-1]) {
			blocks = append(blocks, block{Type: d.gpuType, MemGB: d.memGB, Vendor: vendor})
		}
		b := &blocks[len(blocks)-1]
		b.Count++
		b.IDs = append(b.IDs, d.id)
		if d.uuid != "" {
			b.UUIDs = append(b.UUIDs, d.uuid)
		}
		if d.runtimeID != "" {
			b.RuntimeIDs = append(b.RuntimeIDs, d.runtimeID)
		}
		needsIDs = needsIDs || d.id != strconv.Itoa(i)
	}
	if !needsIDs {
		for i := range blocks {
			blocks[i].IDs = nil
		}
	}
	return blocks
}
