package capture

import (
	"slices"
	"strings"
)

// Node is one Slurm node that has GPUs. It is listed once, however many partitions it is in.
type Node struct {
	Name string `json:"name"`
	// Partitions is empty when the capture does not show them.
	Partitions []string `json:"partitions,omitempty"`
	// TakesJobs is false for a node that is down, drained, reserved, in maintenance or not responding.
	TakesJobs bool `json:"takes_jobs"`
	// Full is set for one with no CPU left, on which no job can start.
	Full bool   `json:"full,omitempty"`
	GPUs []Gres `json:"gpus"`
}

// Gres is a node's GPUs of one type, which is "" when they have none.
type Gres struct {
	Type  string `json:"type"`
	Total int    `json:"total"`
	// Used is nil when the capture does not show use.
	Used *int `json:"used"`
}

// Partition is what a capture shows of one.
type Partition struct {
	Name    string `json:"name"`
	Default bool   `json:"default,omitempty"`
	// Closed is set for one that is down, draining or inactive.
	Closed bool `json:"closed,omitempty"`
	// MaxHours is 0 where there is no limit, or none is shown.
	MaxHours float64 `json:"max_hours,omitempty"`
}

// parseGres reads "gpu:a100:4(S:0,2),mps:200". It fails on a list that was cut.
func parseGres(list string) (gpus []Gres, ok bool) {
	list = strings.ReplaceAll(list, ":(null)", "")
	if list == "(null)" || list == "N/A" {
		return nil, true
	}
	for list != "" {
		end := strings.IndexAny(list+",", "(,")
		item := list[:end]
		list = list[end:]
		if strings.HasPrefix(list, "(") {
			_, list, ok = strings.Cut(list, ")")
			if !ok {
				return nil, false
			}
		}
		lacksComma := list != "" && list[0] != ','
		if list == "," || lacksComma || len(gpus) > 64 {
			return nil, false
		}
		list = strings.TrimPrefix(list, ",")
		parts := slices.DeleteFunc(strings.SplitN(item, ":", 5), func(part string) bool { return part == "no_consume" })
		if len(parts) < 2 && slices.Contains([]string{"", "g", "gp", "gpu"}, item) {
			return nil, false
		}
		if len(parts) < 2 || parts[0] != "gpu" {
			continue
		}
		count, counted := index(parts[len(parts)-1])
		if !counted || len(parts) > 3 {
			return nil, false
		}
		kind := strings.Join(parts[1:len(parts)-1], "")
		if i := slices.IndexFunc(gpus, func(g Gres) bool { return g.Type == kind }); i >= 0 {
			gpus[i].Total += count
		} else {
			gpus = append(gpus, Gres{Type: kind, Total: count})
		}
	}
	return gpus, true
}

// setUse records use by type. A bare count speaks for a type only where it leaves no doubt.
func setUse(gpus, used []Gres) {
	total := 0
	for _, g := range gpus {
		total += g.Total
	}
	typed, bare := 0, -1
	for _, u := range used {
		if u.Type == "" {
			bare = u.Total
		} else {
			typed += u.Total
		}
	}
	for i := range gpus {
		g := &gpus[i]
		k := slices.IndexFunc(used, func(u Gres) bool { return strings.EqualFold(u.Type, g.Type) })
		isOfSoleType := bare >= 0 && len(gpus) == 1
		switch {
		case k >= 0:
			g.Used = new(min(g.Total, used[k].Total))
		case bare == typed:
			g.Used = new(0)
		case bare >= total || isOfSoleType:
			g.Used = new(min(g.Total, bare))
		}
	}
}

// A nodeState is read from "mixed", "drain*" or "IDLE+DRAIN".
type nodeState struct{ idle, full, takesJobs bool }

func readNodeState(state string) (s nodeState, known bool) {
	state = strings.ToLower(state)
	base, flags, _ := strings.Cut(state, "+")
	base = strings.TrimRight(base, "*~#!%$@^-")
	switch base {
	case "idle", "mixed", "mix", "allocated", "alloc", "completing", "comp", "planned", "plnd":
		barsJobs := has("drain", "down", "maint", "fail", "not_resp", "reserved", "inval", "reboot", "powering_down")
		return nodeState{
			idle: base == "idle" && !strings.Contains(flags, "completing"),
			full: strings.HasPrefix(base, "alloc"),
			takesJobs: !strings.ContainsAny(state, "*$!%^@") &&
				!barsJobs(strings.ReplaceAll(flags, "powered_down", "")),
		}, true
	case "down", "drain", "drained", "draining", "drng", "fail", "failing", "failg", "future", "futr", "maint",
		"reserved", "resv", "unknown", "unk", "inval",
		"error", "reboot", "boot", "reboot_issued", "reboot_requested", "npc", "perfctrs", "power_down",
		"powered_down", "powering_down", "powering_up", "pow_dn", "pow_up", "blocked", "block":
		return s, true
	}
	return s, false
}

// nodes lists each node once.
type nodes struct {
	list []Node
	at   map[string]int
}

func (n *nodes) add(node Node, state nodeState) {
	node.TakesJobs, node.Full = state.takesJobs, state.full
	for i, g := range node.GPUs {
		if state.idle && g.Used == nil {
			node.GPUs[i].Used = new(0)
		}
	}
	if i, again := n.at[node.Name]; again {
		given := node.Partitions
		node.Partitions = slices.Clip(given)
		for _, partition := range n.list[i].Partitions {
			if !slices.Contains(given, partition) && len(node.Partitions) < 256 {
				node.Partitions = append(node.Partitions, partition)
			}
		}
		n.list[i] = node
	} else if len(node.GPUs) > 0 {
		n.at[node.Name], n.list = len(n.list), append(n.list, node)
	}
}
