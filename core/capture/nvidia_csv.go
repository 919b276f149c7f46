package capture

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A layout is the meaning of each column of a query CSV.
type layout struct {
	separator string
	names     []string
	unit      string
}

func readCSV(s string) (Capture, error) {
	r := csvReader{gpus: samples{}, seen: map[string]int{}}
	// With no names for the columns anywhere, rows are in the order that the Python tool asked for.
	headerless := true
	for line := range strings.Lines(s) {
		isPlainCommand := isCommand(line) && layoutAskedFor(line).names == nil
		isNoHeader := !namesFigures(line) || isPlainCommand
		headerless = headerless && isNoHeader
	}
	number := 0
	for line := range strings.Lines(s) {
		number++
		line = strings.TrimSpace(line)
		problem := ""
		switch header := headerOf(line); {
		case isCommand(line):
			r.layout, r.position = layoutAskedFor(line), 0
		case header.names != nil && r.position == 0 && r.names != nil:
			problem = "the header is wrapped"
		case header.names != nil:
			r.layout, r.position = header, 0
		case headerless:
			problem = r.bareRow(line)
		case r.names != nil:
			problem = r.row(line)
		}
		if problem != "" {
			return Capture{}, unreadable(number, problem, NVIDIASMI())
		}
	}
	return r.gpus.capture(), nil
}

func namesFigures(line string) bool { return has("memory.", "utilization.gpu")(line) }

func isCommand(line string) bool { return strings.Contains(line, "--query") }

// layoutAskedFor stands in for the header that a command line, pasted along with its output, has turned off.
func layoutAskedFor(command string) layout {
	_, fields, _ := strings.Cut(command, "--query-gpu")
	fields, _, _ = strings.Cut(strings.TrimLeft(fields, "= "), " ")
	if !strings.Contains(command, "noheader") {
		return layout{}
	}
	return headerOf(strings.Trim(fields, `"'`))
}

func separatorOf(line string) string {
	for _, separator := range [...]string{";", "\t", "|"} {
		if strings.Count(line, separator) > strings.Count(line, ",") {
			return separator
		}
	}
	return ","
}

func split(line, separator string) []string {
	row := strings.SplitN(line, separator, 2048)
	for i, cell := range row {
		row[i] = strings.Trim(cell, " \t\"")
	}
	for len(row) > 0 && row[len(row)-1] == "" {
		row = row[:len(row)-1]
	}
	return row
}

// columnNames are those of a header, without their units.
func columnNames(header, separator string) []string {
	names := split(strings.TrimLeft(header, "# "), separator)
	for i, cell := range names {
		name, _, _ := strings.Cut(cell, "[")
		names[i] = strings.ToLower(strings.TrimSpace(name))
	}
	return names
}

func headerOf(line string) (l layout) {
	if !namesFigures(line) {
		return l
	}
	l.separator = separatorOf(line)
	l.names = columnNames(line, l.separator)
	figures := 0
	for i, cell := range split(strings.TrimLeft(line, "# "), l.separator) {
		switch l.names[i] {
		case "memory.used", "memory.total", "memory.free":
			_, unit, _ := strings.Cut(cell, "[")
			l.unit = cmp.Or(strings.TrimSuffix(unit, "]"), l.unit)
			figures++
		case "utilization.gpu":
			figures++
		}
	}
	if figures == 0 {
		return layout{}
	}
	return l
}

type csvReader struct {
	layout
	gpus samples
	// position counts the rows since the header; seen numbers the GPUs that rows name but do not index.
	position int
	seen     map[string]int
}

// looksLikeData tells a cut row from a banner: a row starts with a figure, a UUID, a bus id or a card's name.
func looksLikeData(row []string) bool {
	if len(row) == 0 {
		return false
	}
	_, unit, isFigure := quantity(row[0])
	isIndex := isFigure && len(unit) <= 3 && !strings.ContainsAny(unit, "/-:")
	isName := has("NVIDIA ", "Tesla ", "GeForce ", "0000:")(row[0]) && !strings.HasPrefix(row[0], "Unable")
	isTimestamp := len(row[0]) > 18 && row[0][4] == '/' && row[0][13] == ':'
	isOtherField := absent(row[0]) || isName || isTimestamp
	startsLongerRow := len(row) > 1 && isOtherField
	return isIndex || strings.HasPrefix(row[0], "GPU-") || startsLongerRow
}

func (r *csvReader) row(line string) (problem string) {
	row := split(line, r.separator)
	cell := func(names ...string) string {
		for _, name := range names {
			if i := slices.Index(r.names, name); i >= 0 && !absent(row[i]) {
				return cmp.Or(row[i], "?")
			}
		}
		return ""
	}
	if len(row) != len(r.names) {
		if looksLikeData(row) {
			return "the row has " + strconv.Itoa(len(row)) + " cells where the header has " +
				strconv.Itoa(len(r.names)) + ", so it was cut or wrapped"
		}
		return r.lost(line)
	}
	at, indexed := r.position, true
	if slices.Contains(r.names, "index") {
		at, indexed = index(cell("index"))
	} else if identity := cell("pci.bus_id", "gpu_bus_id", "uuid", "gpu_uuid"); identity != "" {
		if _, again := r.seen[identity]; !again {
			r.seen[identity] = len(r.seen)
		}
		at = r.seen[identity]
	} else if r.position > 0 && slices.Contains(r.names, "timestamp") {
		return "the rows have times but no index, so repeated samples cannot be told from further GPUs"
	}
	g, ok := cells{
		used:     cell("memory.used"),
		total:    cell("memory.total"),
		free:     cell("memory.free"),
		util:     cell("utilization.gpu"),
		unit:     r.unit,
		name:     cell("name", "gpu_name"),
		uuid:     cell("uuid", "gpu_uuid"),
		mig:      cell("mig.mode.current"),
		mode:     cell("compute_mode"),
		recovery: cell("gpu_recovery_action", "reset_status.reset_required"),
		fault:    r.faultIn(row),
	}.gpu(at)
	switch {
	case ok && indexed && !lostItsUnit(row, r.names):
		r.gpus[at] = g
		r.position++
	case looksLikeData(row):
		return "the row's figures cannot be read, so it was cut or its columns are not the header's"
	}
	return ""
}

// faultIn takes a bare error for a fault only where it stands for the card's name, memory or use.
func (r *csvReader) faultIn(row []string) (fault string) {
	for i, name := range r.names {
		isVital := name == "name" || name == "utilization.gpu" || strings.HasPrefix(name, "memory.")
		if isVital || strings.HasPrefix(row[i], "[GPU ") {
			fault = cmp.Or(fault, faultIn(row[i]))
		}
	}
	return fault
}

// lostItsUnit reports whether a row whose figures have units ends in one that has none, as a cut row does.
func lostItsUnit(row, names []string) bool {
	last := len(row) - 1
	_, unit, isFigure := quantity(row[last])
	return isFigure && unit == "" && (strings.HasPrefix(names[last], "memory.") || names[last] == "utilization.gpu") &&
		slices.ContainsFunc(row, func(cell string) bool {
			return strings.HasSuffix(cell, " MiB") || strings.HasSuffix(cell, " %")
		})
}

func (r *csvReader) lost(line string) (problem string) {
	if strings.HasPrefix(line, "Unable to determine the device handle") && !slices.Contains(r.names, "index") {
		return "a GPU is lost and the rows have no index, so the others cannot be numbered"
	}
	return ""
}

// bareRow reads a row with no header. Its columns are the Python tool's, unless their units say otherwise.
func (r *csvReader) bareRow(line string) (problem string) {
	r.separator = separatorOf(line)
	row := split(line, r.separator)
	if !looksLikeData(row) {
		return ""
	}
	r.names = make([]string, len(row))
	var sizes, shares, bare []int
	for i, cell := range row {
		_, unit, isFigure := quantity(cell)
		isBareFigure := isFigure && unit == ""
		switch {
		case isFigure && unit == "MiB":
			sizes = append(sizes, i)
		case isFigure && unit == "%":
			shares = append(shares, i)
		case isBareFigure || absent(cell):
			bare = append(bare, i)
		case strings.HasPrefix(cell, "GPU-"):
			r.names[i] = "uuid"
		}
	}
	figures := slices.Sorted(slices.Values(slices.Concat(sizes, shares, bare)))
	switch {
	case len(figures) != 4:
		return "a row with no header must be index, memory.used, memory.total, utilization.gpu"
	case len(sizes) == 2 && len(shares) == 1:
		figures = []int{bare[0], sizes[0], sizes[1], shares[0]}
	}
	for i, name := range [...]string{"index", "memory.used", "memory.total", "utilization.gpu"} {
		r.names[figures[i]] = name
	}
	if total, _ := memory(row[figures[2]], ""); total != nil && *total <= 100 {
		return "a row with no header must be index, memory.used, memory.total, utilization.gpu"
	}
	return r.row(line)
}
