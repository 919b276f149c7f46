package capture

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
)

// readROCm takes one of rocm-smi's facts, which have the same labels in its text and its JSON.
func (c *amdCard) readROCm(label, value string) {
	inBytes := func(cell *string) {
		if value = strings.TrimSpace(value); isDigits(value) {
			value += " B"
		}
		update(cell, value)
	}
	switch strings.ToLower(strings.TrimSpace(label)) {
	case "gpu use (%)":
		update(&c.util, value)
	case "vram total memory (b)":
		inBytes(&c.total)
	case "vram total used memory (b)":
		inBytes(&c.used)
	case "gtt total memory (b)":
		inBytes(&c.gtt.total)
	case "gtt total used memory (b)":
		inBytes(&c.gtt.used)
	case "card series":
		update(&c.name, value)
	case "node id":
		update(&c.node, value)
	case "unique id":
		// The runtime makes its UUID of the same number.
		id, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(value), "0x"), 16, 64)
		if err == nil && id > 0 {
			c.hipUUID = fmt.Sprintf("GPU-%016x", id)
		}
	}
}

func (r *amdReader) readROCmJSON(doc *jsondoc.Value) {
	for _, card := range doc.Fields() {
		if number, isCard := strings.CutPrefix(card.Key, "card"); isCard {
			c := r.card(number)
			for _, fact := range card.Value.Fields() {
				c.readROCm(fact.Key, fact.Value.Scalar())
			}
		}
	}
	for _, fact := range doc.Get("system").Fields() {
		if pid, isProcess := strings.CutPrefix(fact.Key, "PID"); isProcess {
			r.kfd.add(append([]string{pid}, strings.Split(fact.Value.Str(), ", ")...))
		}
	}
}

// readROCmText reads lines like "GPU[0] : GPU use (%): 88", and reports whether they are whole.
// A cut number still reads as one, so each must be shorter than the rule above it, and have a rule below.
func (r *amdReader) readROCmText(lines []string) (whole bool) {
	width, closed := 0, true
	for i, line := range lines {
		line = strings.TrimSpace(line)
		card, fact, isFact := strings.Cut(strings.TrimPrefix(line, "GPU["), "]")
		switch {
		case strings.HasPrefix(line, "==="):
			width, closed = max(width, len(line)), true
		case isFact && strings.HasPrefix(line, "GPU["):
			label, value, _ := strings.Cut(strings.TrimLeft(fact, " \t:"), ":")
			if len(line) >= width && isDigits(strings.TrimSpace(value)) {
				return false
			}
			r.card(card).readROCm(label, value)
			closed = false
		case strings.HasPrefix(line, "No KFD PIDs"):
			r.kfd.listed = true
		case strings.HasPrefix(line, "PID ") && strings.HasSuffix(line, "DRM device(s):") && i+1 < len(lines):
			r.kfd.place(strings.Fields(line)[1], strings.Fields(lines[i+1]))
		default:
			r.kfd.add(strings.Split(line, "\t"))
		}
	}
	return closed
}

// kfdProcesses joins rocm-smi's --showpids, which counts a process's cards, to --showpidgpus, which names them.
type kfdProcesses struct {
	listed bool
	rows   map[string]processCells
	cards  map[string][]string
}

// add takes a row of pid, name, number of cards, bytes of VRAM, and two more figures. It passes over any other.
func (k *kfdProcesses) add(row []string) {
	if len(row) < 5 || !isDigits(strings.TrimSpace(row[0])) {
		return
	}
	if k.rows == nil {
		k.rows = map[string]processCells{}
	}
	k.listed = true
	if pid := strings.TrimSpace(row[0]); strings.TrimSpace(row[2]) != "0" {
		k.rows[pid] = processCells{pid: pid, command: row[1], memory: strings.TrimSpace(row[3]) + " B"}
	}
}

func (k *kfdProcesses) place(pid string, cards []string) {
	if k.cards == nil {
		k.cards = map[string][]string{}
	}
	k.cards[pid] = cards
}

// on gives each process with its card. It is nil unless the cards of all are known.
func (k *kfdProcesses) on(gpus []GPU) []Process {
	if !k.listed {
		return nil
	}
	processes := []Process{}
	for _, pid := range slices.Sorted(maps.Keys(k.rows)) {
		row, cards := k.rows[pid], k.cards[pid]
		switch {
		case len(gpus) == 1:
			cards = []string{strconv.Itoa(gpus[0].Index)}
		case len(cards) == 0:
			return nil
		case len(cards) > 1:
			row.memory = "" // it is that of all the cards together
		}
		for _, number := range cards {
			card, numbered := index(number)
			if p, ok := row.process(card); ok && numbered {
				processes = append(processes, p)
			}
		}
	}
	return processes
}
