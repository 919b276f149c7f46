package capture

import (
	"cmp"
	"slices"
	"strings"
)

func (a *asides) takeComputeApp(names []string, line string) bool {
	row := strings.Split(line, ",")
	if command := slices.Index(names, "process_name"); command >= 0 {
		row = rejoined(row, len(names), command, ",")
	}
	if len(row) != len(names) {
		return false
	}
	cell := func(name string) string {
		if i := slices.Index(names, name); i >= 0 {
			return strings.TrimSpace(row[i])
		}
		return ""
	}
	app := computeApp{uuid: cell("gpu_uuid")}
	app.pid, app.command, app.memory = cell("pid"), cell("process_name"), cell("used_gpu_memory")
	if !isDigits(app.pid) || isDigits(app.uuid) {
		return false
	}
	a.processes = append(a.processes, app)
	return true
}

// rejoined gives a row its width, on the view that the cells too many were split off one column's text.
func rejoined(row []string, width, column int, separator string) []string {
	if len(row) <= width {
		return row
	}
	end := column + 1 + len(row) - width
	return slices.Replace(row, column, end, strings.Join(row[column:end], separator))
}

// takeListing reads "GPU 0: NAME (UUID: GPU-…)", and below it "MIG 1g.10gb Device 0: (UUID: MIG-…)".
func (a *asides) takeListing(line string) bool {
	before, uuid, found := strings.Cut(line, " (UUID: ")
	uuid, whole := strings.CutSuffix(uuid, ")")
	if !found || !whole {
		return false
	}
	label, name, _ := strings.Cut(before, ":")
	words := strings.Fields(label)
	if len(words) < 2 {
		return false
	}
	number, numbered := index(words[len(words)-1])
	switch {
	case numbered && words[0] == "GPU":
		a.cards = append(a.cards, GPU{Index: number, Name: strings.TrimSpace(name), UUID: validUUID(uuid)})
	case numbered && words[0] == "MIG" && len(a.cards) > 0:
		card := a.cards[len(a.cards)-1].Index
		a.slices = append(a.slices, Slice{GPU: card, Index: number, Profile: words[1], UUID: validUUID(uuid)})
	default:
		return false
	}
	return true
}

func (a *asides) addListing(c *Capture) {
	cards := map[int]GPU{}
	for _, card := range a.cards {
		cards[card.Index] = card
	}
	// A report of one GPU numbers it 0, whatever the listing calls it.
	agrees := map[int]bool{}
	for i := range c.GPUs {
		g := &c.GPUs[i]
		if card, listed := cards[g.Index]; listed && cmp.Or(g.UUID, card.UUID) == card.UUID {
			g.Name, g.UUID = cmp.Or(card.Name, g.Name), card.UUID
			agrees[g.Index] = true
		}
	}
	at := map[[2]int]int{}
	for i, s := range c.Slices {
		at[[2]int{s.GPU, s.Index}] = i
	}
	for _, listed := range a.slices {
		key := [2]int{listed.GPU, listed.Index}
		switch i, shown := at[key]; {
		case !agrees[listed.GPU]:
		case shown:
			c.Slices[i].UUID, c.Slices[i].Profile = listed.UUID, listed.Profile
		default:
			at[key], c.Slices = len(c.Slices), append(c.Slices, listed)
		}
	}
}

// addComputeApps leaves the processes unlisted if it cannot tell the card of each.
func (a *asides) addComputeApps(c *Capture) {
	cardOf := map[string]int{}
	for _, g := range c.GPUs {
		if g.UUID != "" || len(c.GPUs) == 1 {
			cardOf[g.UUID] = g.Index
		}
	}
	processes := []Process{}
	for _, app := range a.processes {
		card, known := cardOf[app.uuid]
		if !known {
			return
		}
		if p, ok := app.process(card); ok {
			processes = append(processes, p)
		}
	}
	c.Processes = processes
}
