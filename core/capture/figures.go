package capture

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// maxGPUs bounds the GPUs of one machine, and of one type on one node.
const maxGPUs = 65536

// absent reports whether a tool printed one of its words for "I cannot tell".
func absent(cell string) bool {
	if len(cell) > 2 && cell[0] == '[' && cell[len(cell)-1] == ']' {
		return true
	}
	switch strings.ToLower(cell) {
	case "n/a", "err!", "not supported", "unknown error", "insufficient permissions", "gpu is lost",
		"gpu requires reset":
		return true
	}
	return false
}

// quantity splits "12.5 MiB". It takes no sign, exponent or NaN.
func quantity(cell string) (n float64, unit string, ok bool) {
	unit = strings.TrimLeft(cell, "0123456789.")
	n, err := strconv.ParseFloat(cell[:len(cell)-len(unit)], 64)
	return n, strings.TrimSpace(unit), err == nil && n < 1e18
}

// memory reads a size as MiB; unit is that of a bare number. The figure is nil where the tool gave none.
func memory(cell, unit string) (mib *float64, ok bool) {
	cell = strings.TrimSpace(cell)
	if absent(cell) {
		return nil, true
	}
	n, given, ok := quantity(cell)
	if given != "" {
		unit = given
	}
	switch unit {
	case "MiB", "MB", "":
	case "GiB", "GB":
		n *= 1024
	case "B":
		n = float64(int64(n) >> 20)
	default:
		return nil, false
	}
	return &n, ok
}

func percent(cell string) (util *float64, ok bool) {
	cell = strings.TrimSpace(cell)
	if absent(cell) {
		return nil, true
	}
	n, unit, ok := quantity(cell)
	isPercent := unit == "" || unit == "%"
	return &n, ok && isPercent && n <= 100
}

func index(cell string) (int, bool) {
	n, err := strconv.ParseUint(strings.TrimSpace(cell), 10, 32)
	return int(n), err == nil && n < maxGPUs
}

// validUUID is "" for what a tool prints in place of one.
func validUUID(cell string) string {
	const characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-/"
	cell = strings.TrimSpace(cell)
	if len(cell) > 128 || !strings.Contains(cell, "-") || strings.Trim(cell, characters) != "" {
		return ""
	}
	return Identity(cell)
}

// Identity returns a UUID that tells one card from all others, and "" for one that many cards share.
// AMD's tools make a UUID from the card's serial number, which is zero on cards that have none.
func Identity(uuid string) string {
	// amd-smi puts the model and the partition first, and the serial number around them.
	const amdWithoutSerial = "-0000-1000-8000-000000000000"
	digits := strings.TrimPrefix(uuid, "GPU-")
	isZero := len(digits) >= 16 && strings.Trim(digits, "0-") == ""
	lacksSerial := strings.HasPrefix(uuid, "00") && strings.HasSuffix(uuid, amdWithoutSerial)
	if isZero || lacksSerial || uuid == "GPU-XX" {
		return ""
	}
	return uuid
}

// faultIn is what is wrong with a card, if any of its cells says so. Without the fan, a card still works.
func faultIn(cells ...string) string {
	for _, cell := range cells {
		switch strings.ToLower(strings.Trim(cell, "[] ")) {
		case "gpu requires reset":
			return "it requires a reset"
		case "gpu is lost":
			return "it has fallen off the bus"
		case "err!", "unknown error":
			return "the driver gives errors for it"
		}
	}
	return ""
}

// cells are a GPU as printed. An empty one is not in the capture.
type cells struct {
	used, total, free, util, unit string
	name, uuid, mig, mode         string
	// recovery is what the driver says must be done for the card, and fault what other cells say is wrong.
	recovery, fault string
}

func (c cells) health() (fault string) {
	recovery := strings.ToLower(strings.TrimSpace(c.recovery))
	switch {
	case strings.Contains(recovery, "yes") || strings.Contains(recovery, "reset"):
		return "it requires a reset"
	case strings.Contains(recovery, "reboot"):
		return "it requires a reboot"
	case strings.Contains(c.mode, "Prohibited"):
		return "its compute mode is Prohibited"
	}
	return cmp.Or(c.fault, faultIn(c.name, c.used, c.total, c.util))
}

func (c cells) gpu(index int) (GPU, bool) {
	mode := strings.TrimSpace(c.mode)
	g := GPU{
		Index: index, MIG: strings.TrimSpace(c.mig) == "Enabled", UUID: validUUID(c.uuid), Fault: c.health(),
		Exclusive: strings.HasPrefix(mode, "Exclusive") || strings.HasPrefix(mode, "E. "),
	}
	if name := strings.TrimSpace(c.name); !absent(name) && len(name) <= 128 {
		g.Name = name
	}
	valid := true
	size := func(cell string) *float64 {
		if cell == "" {
			return nil
		}
		mib, ok := memory(cell, c.unit)
		valid = valid && ok
		return mib
	}
	free := size(c.free)
	g.UsedMiB, g.TotalMiB = size(c.used), size(c.total)
	if g.UsedMiB == nil && g.TotalMiB != nil && free != nil {
		g.UsedMiB = new(*g.TotalMiB - *free)
	}
	if c.util != "" {
		util, ok := percent(c.util)
		g.Util, valid = util, valid && ok
	}
	isImpossible := g.UsedMiB != nil && g.TotalMiB != nil && (*g.UsedMiB > *g.TotalMiB || *g.UsedMiB < 0)
	if isImpossible {
		return g, false
	}
	return g, valid && index < maxGPUs
}

// samples keeps the last reading of each GPU.
type samples map[int]GPU

func (s samples) capture() Capture {
	var c Capture
	for _, g := range s {
		c.GPUs = append(c.GPUs, g)
	}
	slices.SortStableFunc(c.GPUs, func(a, b GPU) int { return a.Index - b.Index })
	return c
}

// sliceCells are a MIG device as printed.
type sliceCells struct{ index, gpuInstance, computeInstance, used, total string }

func (c sliceCells) slice(gpu int) (Slice, bool) {
	number, numbered := index(c.index)
	figures, ok := cells{used: c.used, total: c.total}.gpu(gpu)
	return Slice{
		GPU: gpu, Index: number, Instance: instance(c.gpuInstance, c.computeInstance),
		UsedMiB: figures.UsedMiB, TotalMiB: figures.TotalMiB,
	}, numbered && ok
}
