package capture

import (
	"slices"
	"strings"
)

// A tableReader reads nvidia-smi's default output: a table of GPUs, then one of MIG devices, then one of processes.
type tableReader struct {
	gpus      samples
	slices    []Slice
	processes []Process
	// readRow is the reader of the current table. It reports whether the row is whole.
	readRow func(boxes []string) bool

	// A GPU is a row with a bus id, a row of figures, and on newer drivers a row with the MIG mode.
	// index and name are from its first row, and rowsRead is how many have come.
	index, rowsRead int
	name            string
}

func readTable(s string) (Capture, error) {
	r := &tableReader{gpus: samples{}}
	r.readRow = r.gpuRow
	number := 0
	cut := func() error { return unreadable(number, "this row of the table is cut or wrapped", NVIDIASMI()) }
	for line := range strings.Lines(s) {
		number++
		line = strings.TrimSpace(line)
		switch {
		case line == "":
		case r.rowsRead != 1 && r.startTable(line):
		case !r.readRow(strings.Split(line, "|")):
			return Capture{}, cut()
		}
	}
	if r.rowsRead == 1 {
		return Capture{}, cut()
	}
	c := r.gpus.capture()
	c.Slices, c.Processes = r.slices, r.processes
	return c, nil
}

// startTable reports whether the line is a table's title.
func (r *tableReader) startTable(line string) bool {
	title := strings.TrimLeft(line, "| ")
	switch {
	case strings.HasPrefix(title, "NVIDIA-SMI"):
		r.readRow, r.slices, r.processes = r.gpuRow, nil, nil
	case strings.HasPrefix(title, "MIG devices:"):
		r.readRow = r.sliceRow
	case strings.HasPrefix(title, "Processes:"):
		r.readRow, r.processes = r.processRow, []Process{}
	default:
		return false
	}
	r.rowsRead = 0
	return true
}

func (r *tableReader) gpuRow(boxes []string) bool {
	whole := len(boxes) == 5 && boxes[4] == ""
	switch {
	case r.rowsRead == 1:
		return whole && r.figureRow(boxes[2], boxes[3])
	case len(boxes) < 2:
		return true
	case r.rowsRead == 2 && whole && strings.TrimSpace(boxes[1]) == "":
		g := r.gpus[r.index]
		g.MIG = strings.Contains(boxes[3], "Enabled")
		r.gpus[r.index], r.rowsRead = g, 0
		return true
	}
	words := strings.Fields(boxes[1])
	i, isGPU := index(strings.Join(words[:min(1, len(words))], ""))
	if !isGPU {
		return !slices.ContainsFunc(boxes, has("MiB"))
	}
	// The last word is the persistence mode.
	r.index, r.name, r.rowsRead = i, strings.Join(words[1:max(1, len(words)-1)], " "), 1
	return whole && strings.Contains(boxes[2], ":")
}

func (r *tableReader) figureRow(memory, rest string) bool {
	c := cells{name: r.name}
	c.used, c.total, _ = strings.Cut(memory, " / ")
	if absent(strings.TrimSpace(memory)) {
		c.used, c.total = "", ""
	} else if c.total == "" {
		c.total = "?"
	}
	c.util, c.mode, _ = strings.Cut(strings.TrimSpace(rest), " ")
	c.fault = faultIn(memory, c.util)
	if !strings.HasSuffix(c.util, "%") {
		c.util = ""
	}
	g, ok := c.gpu(r.index)
	r.gpus[r.index], r.rowsRead = g, 2
	return ok
}

// sliceRow reads "|  0  2  0  0  | 11091MiB / 40448MiB | …": the card, two instances, and the device.
func (r *tableReader) sliceRow(boxes []string) bool {
	if len(boxes) < 2 {
		return true
	}
	ids := strings.Fields(boxes[1])
	if len(ids) != 4 || !isDigits(ids[0]) {
		return true
	}
	if len(boxes) < 4 {
		return false
	}
	c := sliceCells{gpuInstance: ids[1], computeInstance: ids[2], index: ids[3]}
	c.used, c.total, _ = strings.Cut(boxes[2], " / ")
	card, numbered := index(ids[0])
	s, ok := c.slice(card)
	r.slices = append(r.slices, s)
	return numbered && ok
}

// processRow reads "| 0  2  0  21180  C  python  2296MiB |", which before MIG lacks the two instances.
// It passes over a row that is cut, since the GPUs' own figures stand without it.
func (r *tableReader) processRow(boxes []string) bool {
	words := strings.Fields(strings.Join(boxes, " "))
	kind := slices.IndexFunc(words, func(word string) bool { return strings.Trim(word, "CGMO+") == "" })
	whole := len(boxes) > 2 && boxes[len(boxes)-1] == ""
	isOtherLayout := kind != 2 && kind != 4
	if !whole || isOtherLayout || len(words) < kind+2 {
		return true
	}
	last := len(words) - 1
	c := processCells{
		pid: words[kind-1], kind: words[kind], command: strings.Join(words[kind+1:last], " "), memory: words[last],
	}
	if kind == 4 {
		c.gpuInstance, c.computeInstance = words[1], words[2]
	}
	card, numbered := index(words[0])
	if p, ok := c.process(card); ok && numbered {
		r.processes = append(r.processes, p)
	}
	return true
}
