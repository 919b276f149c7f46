package capture

import (
	"slices"
	"strconv"
	"strings"
)

func isSinfo(s string) bool {
	return has("gpu:", "GRES", "NODELIST", "|(null)")(s) && !strings.Contains(s, "memory.")
}

// sinfoColumns are positions, or -1 for a column that the capture lacks.
type sinfoColumns struct{ width, node, partition, state, gres, used int }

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
		len(row), find("NODELIST", "HOSTNAMES"), find("PARTITION"), find("STATE"), find("GRES"), find("GRES_USED"),
	}
	return c, c.node >= 0 && c.state >= 0 || c.gres >= 0
}

// guessColumns reads a row that has no header. The node comes first, and Gres before GresUsed.
func guessColumns(row []string) sinfoColumns {
	c := sinfoColumns{len(row), 0, -1, -1, -1, -1}
	for i := 1; i < len(row); i++ {
		_, _, isState := nodeState(row[i])
		isGres := strings.Contains(row[i], "gpu:") || row[i] == "(null)"
		switch {
		case isGres && c.gres < 0:
			c.gres = i
		case isGres:
			c.used = i
		case isState:
			if c.state >= 0 {
				c.partition = c.state
			}
			c.state = i
		case c.partition < 0 && strings.Trim(row[i], "0123456789/:-") != "" && row[i] != "up":
			c.partition = i
		}
	}
	return c
}

func readSinfo(s string) (Capture, error) {
	all := nodes{at: map[string]int{}}
	var columns sinfoColumns
	number := 0
	for line := range strings.Lines(s) {
		number++
		row := sinfoCells(strings.TrimSpace(line))
		if header, ok := sinfoHeader(row); ok {
			columns = header
			continue
		}
		hasGPU := strings.Contains(line, "gpu:")
		if columns.width == 0 && hasGPU {
			columns = guessColumns(row)
		}
		problem := ""
		switch {
		case hasGPU:
			problem = all.addRow(row, columns, !strings.Contains(line, "|"))
		case columns.width > 0 && len(row) > 0 && len(row) != columns.width && (strings.Contains(line, "|") &&
			!strings.Contains(line, "(null)") || len(row) == 1 && strings.ContainsAny(line, ":)")):
			problem = "the row is cut or wrapped"
		}
		if problem != "" {
			return Capture{}, unreadable(number, problem, Sinfo())
		}
	}
	return Capture{Nodes: all.list}, nil
}

func (n *nodes) addRow(row []string, c sinfoColumns, padded bool) (problem string) {
	switch {
	case c.node < 0 || c.state < 0 || c.gres < 0:
		return "the capture does not show each node's name, state and GRES in columns of their own"
	case len(row) != c.width:
		return "the row is cut, wrapped or run together"
	}
	gpus, ok := parseGres(row[c.gres])
	idle, takesJobs, known := nodeState(row[c.state])
	// sinfo cuts a padded column at 20 characters without a sign, even between two types.
	if !ok || !known || padded && len(row[c.gres]) == 20 || strings.Contains(row[c.gres], "IDX") {
		return "the node's state or GRES is cut, or in another column"
	}
	if c.used >= 0 {
		used, ok := parseGres(row[c.used])
		if !ok {
			return "the node's GRES_USED is cut"
		}
		setUse(gpus, used)
	}
	names, ok := hostList(row[c.node])
	if !ok || len(n.list)+len(names) > maxGPUs {
		return "the list of nodes is cut, or too long"
	}
	for _, name := range names {
		node := Node{Name: name, TakesJobs: takesJobs, GPUs: gpus}
		if c.partition >= 0 {
			node.Partitions = []string{strings.TrimSuffix(row[c.partition], "*")}
		}
		n.add(node, idle)
	}
	return ""
}

// hostList expands "gpu[01-03,07],big1". It takes one bracket to a name, and a bounded number of names.
func hostList(list string) (names []string, ok bool) {
	for list != "" {
		open := strings.IndexAny(list+",", "[,")
		prefix := list[:open]
		list = list[open:]
		if !strings.HasPrefix(list, "[") {
			names = append(names, prefix)
			list = strings.TrimPrefix(list, ",")
			continue
		}
		ranges, rest, closed := strings.Cut(list[1:], "]")
		suffix, rest, _ := strings.Cut(rest, ",")
		if !closed || strings.Contains(suffix, "[") || len(prefix)+len(suffix) > 255 {
			return nil, false
		}
		for span := range strings.SplitSeq(ranges, ",") {
			low, high, isRange := strings.Cut(span, "-")
			if !isRange {
				high = low
			}
			first, err1 := strconv.ParseUint(low, 10, 31)
			last, err2 := strconv.ParseUint(high, 10, 31)
			if err1 != nil || err2 != nil || last < first || len(low) > 10 || int(last-first)+len(names) > 4096 {
				return nil, false
			}
			for i := first; i <= last; i++ {
				digits := strconv.FormatUint(i, 10)
				names = append(names, prefix+strings.Repeat("0", max(0, len(low)-len(digits)))+digits+suffix)
			}
		}
		list = rest
	}
	return names, len(names) > 0
}
