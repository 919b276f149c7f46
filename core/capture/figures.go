package capture

import (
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
	return &n, ok && (unit == "" || unit == "%") && n <= 100
}

func index(cell string) (int, bool) {
	n, err := strconv.ParseUint(strings.TrimSpace(cell), 10, 32)
	return int(n), err == nil && n < maxGPUs
}

// cells are a GPU's figures as printed. An empty one is not in the capture.
type cells struct{ used, total, free, util, mig, unit string }

func (c cells) gpu(index int) (GPU, bool) {
	g := GPU{Index: index, MIG: strings.TrimSpace(c.mig) == "Enabled"}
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
	if g.UsedMiB != nil && g.TotalMiB != nil && (*g.UsedMiB > *g.TotalMiB || *g.UsedMiB < 0) {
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
