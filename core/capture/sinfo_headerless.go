package capture

import (
	"slices"
	"strings"
)

func isGres(cell string) bool { return strings.Contains(cell, "gpu:") || cell == "(null)" }

// guessColumns reads rows that have no header. Gres comes before GresUsed, and a partition's state before a node's.
func guessColumns(rows [][]string) sinfoColumns {
	c := sinfoColumns{len(rows[0]), -1, -1, -1, -1, -1, -1, -1}
	everyRow := func(column int, is func(string) bool) bool {
		return !slices.ContainsFunc(rows, func(row []string) bool { return len(row) == c.width && !is(row[column]) })
	}
	isState := func(cell string) bool {
		_, known := readNodeState(cell)
		return known
	}
	isAvailability := func(cell string) bool { return cell == "up" || isClosed(cell) }
	var names []int
	for i, cell := range rows[0] {
		isWord := strings.Trim(cell, "0123456789/:-") != "" && cell != "infinite"
		switch {
		case isGres(cell) && c.gres < 0:
			c.gres = i
		case isGres(cell):
			c.used = i
		case i > 0 && everyRow(i, isState):
			if c.state >= 0 && everyRow(c.state, isAvailability) {
				c.available = c.state
			} else if c.state >= 0 {
				names = append(names, c.state)
			}
			c.state = i
		case everyRow(i, isAvailability):
			c.available = i
		case i == 0 || isWord:
			names = append(names, i)
		}
	}
	c.node, c.partition = nodeAndPartition(rows, c, names)
	return c
}

// nodeAndPartition tells which of the columns of names is which. The node is first unless the rows show otherwise.
func nodeAndPartition(rows [][]string, c sinfoColumns, names []int) (node, partition int) {
	switch len(names) {
	case 0:
		return -1, -1
	case 1:
		names = append(names, -1)
	}
	for _, pair := range [][2]int{{names[0], names[1]}, {names[1], names[0]}} {
		if pair[0] >= 0 && couldBeNodes(rows, c, pair[0], pair[1]) {
			return pair[0], pair[1]
		}
	}
	return -1, -1
}

// couldBeNodes reports whether a column may hold the names of nodes, and not of partitions.
// It does not if it marks a default, is followed by a partition's state, has a name in two states,
// or has fewer names than the other while no name in that repeats.
func couldBeNodes(rows [][]string, c sinfoColumns, column, other int) bool {
	if c.state < 0 || c.available == column+1 {
		return false
	}
	stateOf, others, count := map[string]string{}, map[string]bool{}, 0
	for _, row := range rows {
		if len(row) != c.width {
			continue
		}
		name := row[column]
		state, again := stateOf[name]
		hasTwoStates := again && state != row[c.state]
		if hasTwoStates || strings.HasSuffix(name, "*") {
			return false
		}
		stateOf[name] = row[c.state]
		if other >= 0 {
			others[row[other]] = true
		}
		count++
	}
	isNumbered := func(name string) bool { return strings.ContainsAny(name, "0123456789") }
	return len(stateOf) == count || len(others) < count || isNumbered(rows[0][column]) && !isNumbered(rows[0][other])
}
