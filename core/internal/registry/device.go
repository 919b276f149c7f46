package registry

import (
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/placement"
)

// A Device is one GPU of a server, or one MIG slice.
type Device struct {
	ID string
	// Position is its place among the server's GPUs, and Block that of its block.
	Position, Block int
	// Index is its number in its vendor's tools, or -1 if the registry does not tell.
	Index int
	// UUID and RuntimeID are "" unless the registry has them. The second is what ROCm's runtime calls the card.
	UUID, RuntimeID string
	// OutOfService is the reason, which may be empty, or nil for a GPU in service.
	OutOfService *string
}

// IsSame compares two devices of one machine: by their UUIDs if both have one, and else by their ids.
func (d Device) IsSame(other Device) bool {
	if d.UUID != "" && other.UUID != "" {
		return strings.EqualFold(d.UUID, other.UUID)
	}
	return d.ID == other.ID
}

// IsOtherCard reports whether a UUID is known to be another card's. UUIDs of different lengths prove nothing,
// since AMD's tools and its runtime each have a form of their own.
func (d Device) IsOtherCard(uuid string) bool {
	return d.UUID != "" && len(uuid) == len(d.UUID) && !strings.EqualFold(uuid, d.UUID)
}

// DeclaresSameGPUs reports whether two entries list the same types, counts and sizes.
func (e *Entry) DeclaresSameGPUs(other *Entry) bool {
	return slices.EqualFunc(e.Blocks, other.Blocks, func(a, b placement.Block) bool {
		sizesDiffer := a.MemGB != nil && b.MemGB != nil && *a.MemGB != *b.MemGB
		return strings.EqualFold(a.Type, b.Type) && a.Count == b.Count && !sizesDiffer
	})
}

// Devices lists the GPUs in order. Those whose block gives no ids are numbered by their position.
func (e *Entry) Devices() []Device {
	all := devicesOf(e.Server)
	if e.Mixed {
		// Each vendor's tools count their own cards from 0.
		next := map[bool]int{}
		for i, d := range all {
			if d.Index >= 0 {
				side := isAMD(e.Blocks[d.Block])
				all[i].Index = next[side]
				next[side]++
			}
		}
	}
	return all
}

func devicesOf(s placement.Server) []Device {
	all := make([]Device, 0, s.GPUCount())
	for i, b := range s.Blocks {
		outOfService := map[string]*string{}
		for _, m := range b.Stored.Get("out_of_service").Fields() {
			outOfService[m.Key] = new(m.Value.Str())
		}
		ids, uuids, runtimeIDs := listOf(b, "ids"), listOf(b, "uuids"), listOf(b, "runtime_ids")
		for k := range b.Count {
			d := Device{ID: strconv.Itoa(len(all)), Position: len(all), Block: i, Index: len(all)}
			if ids != nil {
				d.ID, d.Index = ids[k], numberIn(ids[k])
			}
			if uuids != nil {
				d.UUID = capture.Identity(uuids[k])
			} else if isUUID(d.ID) {
				d.UUID = d.ID
			}
			if runtimeIDs != nil {
				d.RuntimeID = capture.Identity(runtimeIDs[k])
			}
			d.OutOfService = outOfService[d.ID]
			all = append(all, d)
		}
	}
	return all
}

// listOf is a list of the block that has an item for each GPU, or nil.
func listOf(b placement.Block, key string) []string {
	items := b.Stored.Get(key).Elements()
	if len(items) != b.Count {
		return nil
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.Scalar()
	}
	return texts
}

func isUUID(id string) bool { return strings.HasPrefix(id, "GPU-") || strings.HasPrefix(id, "MIG-") }

func numberIn(id string) int {
	n, err := strconv.Atoi(id)
	if err != nil || n < 0 {
		return -1
	}
	return n
}

// HasUUIDs reports whether any block names its GPUs so.
func (e *Entry) HasUUIDs() bool {
	return slices.ContainsFunc(e.Blocks, func(b placement.Block) bool {
		return b.Stored.Get("uuids").Given() || slices.ContainsFunc(listOf(b, "ids"), isUUID)
	})
}

// SliceID is the id of a MIG slice whose UUID is not known.
func SliceID(card, index int) string { return strconv.Itoa(card) + ":" + strconv.Itoa(index) }

// IsSlice reports whether an id is that of a MIG slice.
func IsSlice(id string) bool {
	card, index, _ := strings.Cut(id, ":")
	isCardAndIndex := index != "" && numberIn(card) >= 0 && numberIn(index) >= 0
	return strings.HasPrefix(id, "MIG-") || isCardAndIndex
}

// VendorOf is a block's own word, or else what the name of its type shows, or "".
func VendorOf(b placement.Block) capture.Vendor {
	if vendor := b.Stored.Get("vendor").Str(); vendor != "" {
		return capture.Vendor(strings.ToLower(vendor))
	}
	name := strings.ToLower(b.Type)
	family := strings.TrimRight(name[:strings.IndexAny(name+"0", "0123456789")], " -_")
	isNumbered := family != name
	mentions := func(brands ...string) bool {
		return slices.ContainsFunc(brands, func(brand string) bool { return strings.Contains(name, brand) })
	}
	switch {
	case slices.Contains([]string{"mi", "rx", "gfx"}, family), strings.HasPrefix(name, "amd"),
		mentions("radeon", "instinct"):
		return capture.AMD
	case isNumbered && slices.Contains([]string{"a", "b", "gb", "gh", "gt", "h", "k", "l", "m", "p", "t"}, family),
		mentions("nvidia", "geforce", "tesla", "quadro", "titan", "rtx", "gtx", "v100", "g."):
		return capture.NVIDIA
	}
	return ""
}

// HasAMD reports whether any block is known to be AMD's.
func (e *Entry) HasAMD() bool { return slices.ContainsFunc(e.Blocks, isAMD) }

func isAMD(b placement.Block) bool { return VendorOf(b) == capture.AMD }

func isMixed(blocks []placement.Block) bool {
	isOther := func(b placement.Block) bool { return !isAMD(b) && VendorOf(b) != "" }
	return len(blocks) > 1 && slices.ContainsFunc(blocks, isAMD) && slices.ContainsFunc(blocks, isOther)
}
