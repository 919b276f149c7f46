package ops

import (
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A container, or a Slurm job, may see only some of a server's cards, and counts those from 0. The ledger names
// such a caller's GPUs by their UUIDs, which hold everywhere. The caller itself is told its own numbers, because
// DeepSpeed and vLLM read CUDA_VISIBLE_DEVICES as integers.

func checkVisible(f *field.Faults, visible []string) {
	if len(visible) > placement.MaxGPUs {
		f.Add(reason.TooLarge, "visible", "visible names more than %d cards", placement.MaxGPUs)
	}
}

// asSeenWith adds to an allocation the numbers that its GPUs have among the visible ones, if all of them are there.
func (d *Draft) asSeenWith(e ledger.Entry, visible []string) ledger.Entry {
	entry := d.lab.Named(e.Server)
	if len(visible) == 0 || entry == nil || e.Vendor == string(capture.AMD) {
		return e
	}
	server := d.lab.Server(entry)
	var numbers []string
	for _, id := range e.GPUIDs {
		g := server.GPU(id)
		if g == nil || g.UUID == "" {
			return e
		}
		number := slices.IndexFunc(visible, func(uuid string) bool { return strings.EqualFold(uuid, g.UUID) })
		if number < 0 {
			return e
		}
		numbers = append(numbers, strconv.Itoa(number))
	}
	return e.With(ledger.Remarks{LocalDevices: numbers})
}
