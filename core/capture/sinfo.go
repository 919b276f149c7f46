package capture

import (
	"maps"
	"slices"
	"strings"
)

func isSinfo(s string) bool {
	return has("gpu:", "GRES", "NODELIST", "|(null)")(s) && !strings.Contains(s, "memory.")
}

// sinfoColumns are positions, or -1 for a column that the capture lacks.
type sinfoColumns struct{ width, node, partition, available, timeLimit, state, gres, used int }

func sinfoCells(line string) []string {
	if strings.Contains(line, "|") {
		return split(line, "|")
	}
	return strings.Fields(line)
}

func sinfoHeader(row []string) (c sinfoColumns, ok bool) {
	find := func(names ...string) int {
		return slices.IndexFunc(row, func(cell string) bool {
			return slices.Contains(names, strings.ReplaceAll(strings.ToUpper(cell), " ", "_"))
		})
	}
	c = sinfoColumns{
		width:     len(row),
		node:      find("NODELIST", "HOSTNAMES"),
		partition: find("PARTITION"),
		available: find("AVAIL"),
		timeLimit: find("TIMELIMIT"),
		state:     find("STATE", "STATECOMPLETE"),
		gres:      find("GRES"),
		used:      find("GRES_USED"),
	}
	namesNodes := c.node >= 0 && c.state >= 0
	return c, namesNodes || c.gres >= 0
}

type sinfoReader struct {
	nodes
	columns    sinfoColumns
	partitions map[string]Partition
	// isAligned is set if a row shows that sinfo has padded its columns, and so may have cut them.
	isAligned bool
}

func readSinfo(s string) (Capture, error) {
	r := sinfoReader{nodes: nodes{at: map[string]int{}}, partitions: map[string]Partition{}}
	var gpuRows [][]string
	for line := range strings.Lines(s) {
		if strings.Contains(line, "gpu:") {
			gpuRows = append(gpuRows, sinfoCells(strings.TrimSpace(line)))
			isPadded := !strings.Contains(line, "|") && strings.Contains(strings.TrimSpace(line), "  ")
			r.isAligned = r.isAligned || isPadded
		}
	}
	number := 0
	for line := range strings.Lines(s) {
		number++
		row := sinfoCells(strings.TrimSpace(line))
		if header, ok := sinfoHeader(row); ok {
			r.columns = header
			continue
		}
		hasGPU := strings.Contains(line, "gpu:")
		if r.columns.width == 0 && hasGPU {
			r.columns = guessColumns(gpuRows)
		}
		problem := ""
		width := r.columns.width
		hasSeparators := strings.Contains(line, "|") && !strings.Contains(line, "(null)")
		isFragment := len(row) == 1 && strings.ContainsAny(line, ":)")
		isPartOfRow := hasSeparators || isFragment
		switch {
		case hasGPU:
			problem = r.addRow(row)
		case width > 0 && len(row) > 0 && len(row) != width && isPartOfRow:
			problem = "the row is cut or wrapped"
		}
		if problem != "" {
			return Capture{}, unreadable(number, problem, Sinfo())
		}
	}
	c := Capture{Nodes: r.list}
	for _, name := range slices.Sorted(maps.Keys(r.partitions)) {
		c.Partitions = append(c.Partitions, r.partitions[name])
	}
	return c, nil
}

func (r *sinfoReader) addRow(row []string) (problem string) {
	c := r.columns
	switch {
	case c.node < 0 || c.state < 0 || c.gres < 0:
		return "the capture does not show each node's name, state and GRES in columns of their own"
	case len(row) != c.width:
		return "the row is cut, wrapped or run together"
	}
	gpus, ok := parseGres(row[c.gres])
	state, known := readNodeState(row[c.state])
	// sinfo cuts a padded column at 20 characters without a sign, even between two types.
	mayBeCut := r.isAligned && len(row[c.gres]) == 20
	if !ok || !known || mayBeCut || strings.Contains(row[c.gres], "IDX") {
		return "the node's state or GRES is cut, or in another column"
	}
	if c.used >= 0 {
		used, ok := parseGres(row[c.used])
		if !ok {
			return "the node's GRES_USED is cut"
		}
		setUse(gpus, used)
		addShardUse(gpus, row[c.gres], row[c.used])
	}
	names, ok := hostList(row[c.node])
	if !ok || len(r.list)+len(names) > maxGPUs {
		return "the list of nodes is cut, or too long"
	}
	partitions := r.addPartition(row)
	for _, name := range names {
		r.add(Node{Name: name, Partitions: partitions, GPUs: gpus}, state)
	}
	return ""
}

func isClosed(availability string) bool {
	return slices.Contains([]string{"down", "drain", "inact", "inactive"}, strings.ToLower(availability))
}

// addPartition returns the row's partition as a list, which is nil if it shows none.
func (r *sinfoReader) addPartition(row []string) []string {
	c := r.columns
	if c.partition < 0 {
		return nil
	}
	var p Partition
	p.Name, p.Default = strings.CutSuffix(row[c.partition], "*")
	p.Closed = c.available >= 0 && isClosed(row[c.available])
	if c.timeLimit >= 0 {
		p.MaxHours = hoursIn(row[c.timeLimit])
	}
	r.partitions[p.Name] = p
	return []string{p.Name}
}

// hoursIn reads a limit as sinfo prints it: "30:00", "4:00:00" or "2-00:00:00". Anything else is 0.
func hoursIn(limit string) float64 {
	parts := strings.FieldsFunc(limit, func(r rune) bool { return r == '-' || r == ':' })
	secondsIn := []int{1, 60, 3600, 86400}
	if len(parts) < 2 || len(parts) > 4 || strings.Contains(limit, "-") != (len(parts) == 4) {
		return 0
	}
	seconds := 0.0
	for i, part := range parts {
		n, ok := index(part)
		if !ok {
			return 0
		}
		seconds += float64(n) * float64(secondsIn[len(parts)-1-i])
	}
	return seconds / 3600
}
