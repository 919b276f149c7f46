package capture

import "strings"

// readTable reads nvidia-smi's default output. A GPU is a row with a bus id, a row of figures, and
// on newer drivers a row with the MIG mode.
func readTable(s string) (Capture, error) {
	gpus := samples{}
	number, at, row := 0, 0, 0
	inGPUs := true
	cut := func() error { return unreadable(number, "this row of the table is cut or wrapped", NVIDIASMI()) }
	for line := range strings.Lines(s) {
		number++
		line = strings.TrimSpace(line)
		boxes := strings.SplitN(line, "|", 8)
		whole := len(boxes) == 5 && boxes[4] == ""
		switch {
		case line == "":
		case row == 1:
			if !whole {
				return Capture{}, cut()
			}
			g, ok := figureRow(boxes[2], boxes[3]).gpu(at)
			if !ok {
				return Capture{}, cut()
			}
			gpus[at], row = g, 2
		case strings.Contains(line, "NVIDIA-SMI"):
			inGPUs, row = true, 0
		case strings.Contains(line, "Processes:") || strings.Contains(line, "MIG devices:"):
			inGPUs = false
		case !inGPUs || len(boxes) < 2:
		case row == 2 && whole && strings.TrimSpace(boxes[1]) == "":
			g := gpus[at]
			g.MIG = strings.Contains(boxes[3], "Enabled")
			gpus[at], row = g, 0
		default:
			first, _, _ := strings.Cut(strings.TrimSpace(boxes[1]), " ")
			if i, ok := index(first); ok {
				if !whole || !strings.Contains(boxes[2], ":") {
					return Capture{}, cut()
				}
				at, row = i, 1
			} else if strings.Contains(line, "MiB") {
				return Capture{}, cut()
			}
		}
	}
	if row == 1 {
		return Capture{}, cut()
	}
	return gpus.capture(), nil
}

func figureRow(memory, rest string) (c cells) {
	c.used, c.total, _ = strings.Cut(memory, " / ")
	if absent(strings.TrimSpace(memory)) {
		c.used, c.total = "", ""
	} else if c.total == "" {
		c.total = "?"
	}
	c.util, _, _ = strings.Cut(strings.TrimSpace(rest), " ")
	if !strings.HasSuffix(c.util, "%") {
		c.util = ""
	}
	return c
}
