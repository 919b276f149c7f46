package capture

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
)

// AMD's tools tell of a card a little at a time, so a capture may hold the output of several commands.

// An amdCard is all that they have said of one card.
type amdCard struct {
	cells
	// gtt is the system memory that the card can use.
	gtt cells
	// hipUUID and hipID are the runtime's names for it, and node is its place in the kernel's order.
	hipUUID, hipID, node string
}

type amdReader struct {
	cards     map[int]*amdCard
	processes []Process
	kfd       kfdProcesses
	// broken is set once a card's number cannot be read.
	broken bool
}

// update leaves a cell as it is where a tool has nothing to say.
func update(cell *string, value string) {
	value = strings.TrimSpace(value)
	saysMore := *cell == "" || !absent(value)
	if value != "" && saysMore {
		*cell = value
	}
}

func (r *amdReader) card(number string) *amdCard {
	i, ok := index(number)
	r.broken = r.broken || !ok
	if r.cards[i] == nil {
		r.cards[i] = &amdCard{}
	}
	return r.cards[i]
}

func startsJSON(line string) bool {
	line = strings.TrimSpace(line)
	return line == "[" || strings.HasPrefix(line, "{") ||
		strings.HasPrefix(strings.ReplaceAll(line[:min(len(line), 8)], " ", ""), "[{")
}

func isJSON(s string) bool {
	return has(`"gpu`, `"card`)(s) && slices.ContainsFunc(strings.Split(s, "\n"), startsJSON)
}

// isAMDText also knows the forms that are not read, so that their refusal names the right tool.
// A Slurm cluster may have a GRES that is named like one of those marks.
func isAMDText(s string) bool {
	isSlurm := has("NodeName=", "gpu:", "NODELIST")(s)
	hasItsColumns := !isSlurm && has("VRAM", "GFX_ACTIVITY", "gfx_activity", "_vram", "vram_")(s)
	return has("ROCm S", "GPU[", "AMD-SMI")(s) || hasItsColumns
}

func readAMD(s string) (Capture, error) {
	r := &amdReader{cards: map[int]*amdCard{}}
	var text []string
	for s != "" {
		line, rest, _ := strings.Cut(s, "\n")
		if !startsJSON(line) {
			text, s = append(text, line), rest
			continue
		}
		doc, size, err := leadingJSON(s)
		if err != nil {
			return Capture{}, unreadable(0, "the JSON is cut or wrapped", AMDSMI())
		}
		r.readROCmJSON(doc)
		r.readAMDSMI(doc)
		s = s[size:]
	}
	if !r.readROCmText(text) {
		return Capture{}, unreadable(0, "a line of rocm-smi is cut or wrapped", ROCmSMI())
	}
	return r.capture()
}

func leadingJSON(s string) (doc *jsondoc.Value, size int, err error) {
	var raw json.RawMessage
	decoder := json.NewDecoder(strings.NewReader(s))
	if err := decoder.Decode(&raw); err != nil {
		return nil, 0, err
	}
	doc, err = jsondoc.ParseStored(string(raw))
	return doc, int(decoder.InputOffset()), err
}

func (r *amdReader) capture() (Capture, error) {
	gpus, valid := samples{}, !r.broken && len(r.cards) > 0
	runtimeIDs := r.runtimeIDs()
	for i, card := range r.cards {
		g, ok := card.gpu(i)
		g.RuntimeID = runtimeIDs[i]
		gpus[i] = g
		valid = valid && ok && card.used+card.total+card.util != ""
	}
	if !valid {
		return Capture{}, unreadable(0, "the capture does not give each GPU's memory or use", AMDSMI())
	}
	c := gpus.capture()
	c.Processes = r.processes
	if c.Processes == nil {
		c.Processes = r.kfd.on(c.GPUs)
	}
	return c, nil
}

// largestCarveOut is the most VRAM, in MiB, that is taken for an APU's. No card that ROCm supports has so little.
const largestCarveOut = 2048

func (c *amdCard) isAPU() bool {
	own, hasOwn := memory(c.total, c.unit)
	shared, hasShared := memory(c.gtt.total, c.gtt.unit)
	return hasOwn && hasShared && own != nil && shared != nil && *own <= largestCarveOut && *own < *shared
}

// gpu gives an APU the system memory in which its work really lies.
func (c *amdCard) gpu(index int) (GPU, bool) {
	figures := c.cells
	if c.isAPU() {
		figures.used, figures.total, figures.free = c.gtt.used, c.gtt.total, ""
	}
	g, ok := figures.gpu(index)
	g.UUID = cmp.Or(g.UUID, validUUID(c.hipUUID))
	return g, ok
}

// runtimeIDs prefers UUIDs, which hold in any container and after a restart. The partitions of a card share one.
// Where the tools give no number either, the runtime counts the cards in the order of their nodes.
func (r *amdReader) runtimeIDs() map[int]string {
	isUUID := func(name string) bool { return len(name) == len("GPU-")+16 && validUUID(name) != "" }
	if ids := r.distinct(func(c *amdCard) string { return c.hipUUID }, isUUID); ids != nil {
		return ids
	}
	if ids := r.distinct(func(c *amdCard) string { return c.hipID }, isDigits); ids != nil {
		return ids
	}
	ids := r.distinct(func(c *amdCard) string { return c.node }, isDigits)
	inOrder := slices.Collect(maps.Keys(ids))
	slices.SortStableFunc(inOrder, func(a, b int) int {
		return cmp.Or(len(ids[a])-len(ids[b]), strings.Compare(ids[a], ids[b]))
	})
	for rank, card := range inOrder {
		ids[card] = strconv.Itoa(rank)
	}
	return ids
}

// distinct is each card's name of some kind, or nil unless each has a valid one of its own.
func (r *amdReader) distinct(nameOf func(*amdCard) string, isValid func(string) bool) map[int]string {
	names, taken := map[int]string{}, map[string]bool{}
	for i, card := range r.cards {
		name := nameOf(card)
		if len(name) > maxNameBytes || !isValid(name) || taken[name] {
			return nil
		}
		names[i], taken[name] = name, true
	}
	return names
}
