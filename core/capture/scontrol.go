package capture

import (
	"cmp"
	"strings"
)

// settings reads the Key=value words of scontrol. The first wins, since free text such as a reason comes late.
func settings(record string) map[string]string {
	found := map[string]string{}
	for word := range strings.FieldsSeq(record) {
		if key, value, ok := strings.Cut(word, "="); ok {
			if _, again := found[key]; !again {
				found[key] = value
			}
		}
	}
	return found
}

func readScontrol(s string) (Capture, error) {
	all := nodes{at: map[string]int{}}
	_, s, _ = strings.Cut(s, "NodeName=")
	for record := range strings.SplitSeq(s, "NodeName=") {
		f := settings("NodeName=" + record)
		gpus, ok := parseGres(f["Gres"])
		state, known := readNodeState(f["State"])
		_, hasGres := f["Gres"]
		if !ok || !known || !hasGres || wrapped(record) {
			return Capture{}, unreadable(0, "the record of node "+excerpt(f["NodeName"])+" is cut or wrapped", Sinfo())
		}
		allocated, tracked := f["AllocTRES"]
		if used, ok := parseGres(f["GresUsed"]); ok && len(used) > 0 {
			setUse(gpus, used)
		} else if tracked && strings.Contains(f["CfgTRES"], "gres/gpu") {
			// A list that ends the capture may have lost its GPUs to a cut.
			if used, ok := parseTRES(allocated); ok && !strings.HasSuffix(record, "AllocTRES="+allocated) {
				setUse(gpus, used)
			}
		}
		if strings.Contains(f["CfgTRES"], "gres/shard") && !strings.Contains(allocated, "gres/shard") {
			allocated += ",gres/shard=0"
		}
		addShardUse(gpus, f["Gres"], cmp.Or(f["GresUsed"], allocated))
		node := Node{Name: f["NodeName"], GPUs: gpus}
		if f["Partitions"] != "" {
			node.Partitions = strings.SplitN(f["Partitions"], ",", 256)
		}
		all.add(node, state)
	}
	return Capture{Nodes: all.list}, nil
}

// wrapped reports whether a terminal broke the record's lines: scontrol indents every line but the first.
func wrapped(record string) bool {
	_, rest, _ := strings.Cut(record, "\n")
	for line := range strings.Lines(rest) {
		first, _, _ := strings.Cut(line, " ")
		key, _, isSetting := strings.Cut(first, "=")
		startsSetting := isSetting && len(key) > 1 && key[0] >= 'A' && key[0] <= 'Z' && !strings.Contains(key, ",")
		if first != "" && !startsSetting && strings.Contains(line, "=") {
			return true
		}
	}
	return false
}

// parseTRES reads the GPUs of "cpu=28,gres/gpu=8,gres/gpu:a100=8". No mention of them means none.
func parseTRES(list string) (used []Gres, ok bool) {
	used = []Gres{{}}
	for item := range strings.SplitSeq(list, ",") {
		name, value, _ := strings.Cut(item, "=")
		count, counted := index(value)
		kind, isTyped := strings.CutPrefix(name, "gres/gpu:")
		isGPU := isTyped || name == "gres/gpu"
		switch {
		case list != "" && value == "", isGPU && !counted, len(used) > 64:
			return nil, false
		case isTyped:
			used = append(used, Gres{Type: kind, Total: count})
		case name == "gres/gpu":
			used[0].Total = count
		}
	}
	return used, true
}
