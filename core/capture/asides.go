package capture

import (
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
