package capture

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// asides are what further commands say of a capture's GPUs. Their output may stand anywhere in it.
type asides struct {
	// cards and slices are from `nvidia-smi -L`.
	cards  []GPU
	slices []Slice
	// processes are from `nvidia-smi --query-compute-apps`, and nil without it.
	processes []computeApp
	// owners are by pid, from ps. accounts are their names, and those from getent.
	owners   map[int]string
	accounts map[string]bool
	// reserved are the nodes of the active reservations, from `scontrol -o show reservation`.
	reserved map[string]bool
}

type computeApp struct {
	processCells
	uuid string
}

// setAside blanks the lines that it takes, so that the others keep their numbers.
func setAside(s string) (rest string, a asides) {
	a = asides{owners: map[int]string{}, accounts: map[string]bool{}, reserved: map[string]bool{}}
	var kept strings.Builder
	// takeRow reads a row below the last header.
	var takeRow func(line string) bool
	for line := range strings.Lines(s) {
		content := strings.TrimSpace(line)
		switch header := a.header(content); {
		case header != nil:
			takeRow = header
		case content == "", takeRow != nil && takeRow(content):
		case a.takeListing(content), a.takeAccount(content), a.takeReservation(content):
		default:
			kept.WriteString(line)
			continue
		}
		kept.WriteByte('\n')
	}
	return kept.String(), a
}

// header returns the reader of the rows that follow, or nil for a line that is no header of an aside.
func (a *asides) header(line string) (takeRow func(string) bool) {
	if strings.HasPrefix(line, "PID") && slices.Equal(strings.Fields(line), []string{"PID", "USER"}) {
		return a.takeOwner
	}
	if !has("process_name", "used_gpu_memory")(line) || strings.Contains(line, "--query") {
		return nil
	}
	names := columnNames(line, ",")
	if !slices.Contains(names, "pid") {
		return nil
	}
	a.processes = []computeApp{}
	return func(row string) bool { return a.takeComputeApp(names, row) }
}

func (a *asides) takeOwner(line string) bool {
	number, user, _ := strings.Cut(line, " ")
	pid, err := strconv.Atoi(number)
	user = strings.TrimSpace(user)
	if err != nil || user == "" {
		return false
	}
	// ps ends a name that it has cut with a plus.
	if len(user) <= maxNameBytes && !strings.HasSuffix(user, "+") {
		a.owners[pid], a.accounts[user] = user, true
	}
	return true
}

// takeAccount reads a line of passwd(5).
func (a *asides) takeAccount(line string) bool {
	if strings.Count(line, ":") != 6 {
		return false
	}
	fields := strings.Split(line, ":")
	isAccount := isAccountName(fields[0]) && isDigits(fields[2]) && isDigits(fields[3])
	if isAccount {
		a.accounts[fields[0]] = true
	}
	return isAccount
}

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

func (a *asides) takeReservation(line string) bool {
	if !strings.HasPrefix(line, "ReservationName=") {
		return false
	}
	if f := settings(line); f["State"] == "ACTIVE" && len(a.reserved) < maxGPUs {
		names, _ := hostList(f["Nodes"])
		for _, name := range names {
			a.reserved[name] = true
		}
	}
	return true
}

func (a *asides) addTo(c *Capture) {
	// sinfo calls a reserved node so only while it is idle, and some seconds late.
	for i, node := range c.Nodes {
		c.Nodes[i].TakesJobs = node.TakesJobs && !a.reserved[node.Name]
	}
	a.addListing(c)
	if a.processes != nil && c.Processes == nil {
		a.addComputeApps(c)
	}
	for i, p := range c.Processes {
		if !p.hidden {
			c.Processes[i].User = a.owners[p.PID]
		}
	}
	c.Accounts = slices.Sorted(maps.Keys(a.accounts))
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
