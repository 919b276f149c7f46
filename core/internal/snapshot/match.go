package snapshot

import (
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/placement"
)

// A Match is a capture's readings, each under the id that the registry gives its GPU.
type Match struct {
	GPUs, Slices []placement.Reading
	// Missing are the server's GPUs that the capture could have shown, and does not.
	Missing []registry.Device
	// Extra is how many of the capture's GPUs the registry lacks.
	Extra int
	// Renumbered is set if the capture numbers the cards otherwise than the registry.
	Renumbered bool
	// ByUUID is set if any card was matched so. Foreign is set if they could have been, and none is the server's.
	ByUUID, Foreign bool
	// Ambiguous is set if the capture shows only some of the cards, and does not tell which.
	Ambiguous bool
}

type matcher struct {
	Match
	entry *registry.Entry
	// cards and slices are the server's that the capture's tool could show, and taken those that have a reading.
	cards, slices []registry.Device
	taken         map[string]bool
}

// MatchTo goes by UUIDs where both sides have them, and else by numbers.
func MatchTo(e *registry.Entry, c capture.Capture) Match {
	m := matcher{entry: e, taken: map[string]bool{}}
	for _, d := range e.Devices() {
		isAMD := registry.VendorOf(e.Blocks[d.Block]) == capture.AMD
		switch {
		case e.Mixed && isAMD != (c.Vendor == capture.AMD):
		case registry.IsSlice(d.ID):
			m.slices = append(m.slices, d)
		default:
			m.cards = append(m.cards, d)
		}
	}
	m.matchSlices(SliceReadings(c))
	m.matchCards(Readings(c), c.Vendor)
	for _, d := range slices.Concat(m.cards, m.slices) {
		// Most forms of capture show a card in MIG mode, and not its slices.
		lacksSlices := len(c.Slices) > 0 && len(m.Slices) < len(m.slices)
		shouldShow := !registry.IsSlice(d.ID) || lacksSlices
		if !m.taken[d.ID] && shouldShow {
			m.Missing = append(m.Missing, d)
		}
	}
	return m.Match
}

// identities are a card's UUIDs. AMD's tools and its runtime each have their own.
func identities(uuid, runtimeID string) (all []string) {
	if uuid != "" {
		all = append(all, strings.ToLower(uuid))
	}
	if strings.HasPrefix(runtimeID, "GPU-") {
		all = append(all, strings.ToLower(runtimeID))
	}
	return all
}

// A uuidIndex finds devices by their UUIDs.
type uuidIndex struct {
	byUUID map[string]*registry.Device
	// lengths tell the forms of UUID apart, since two of different forms may be of one card.
	lengths map[int]bool
}

func rollOf(devices []registry.Device) uuidIndex {
	r := uuidIndex{map[string]*registry.Device{}, map[int]bool{}}
	for i, d := range devices {
		for _, uuid := range identities(d.UUID, d.RuntimeID) {
			r.byUUID[uuid], r.lengths[len(uuid)] = &devices[i], true
		}
	}
	return r
}

// find also reports whether the reading has a UUID that the roll could have had.
func (r uuidIndex) find(reading placement.Reading) (d *registry.Device, isComparable bool) {
	for _, uuid := range identities(reading.UUID, reading.RuntimeID) {
		if d := r.byUUID[uuid]; d != nil {
			return d, true
		}
		isComparable = isComparable || r.lengths[len(uuid)]
	}
	return nil, isComparable
}

func (m *matcher) matchCards(readings []placement.Reading, vendor capture.Vendor) {
	byIndex := map[int]*registry.Device{}
	for i, d := range m.cards {
		byIndex[d.Index] = &m.cards[i]
	}
	// Some versions of rocm-smi also count the machine's other display adapters.
	isUnknown := func(r placement.Reading) bool { return byIndex[r.Index] == nil }
	if vendor == capture.AMD && len(readings) == len(m.cards) && slices.ContainsFunc(readings, isUnknown) {
		for i := range readings {
			readings[i].Index = i
		}
	}

	known, devices := rollOf(m.cards), make([]*registry.Device, len(readings))
	strangers := 0
	for i, r := range readings {
		d, isComparable := known.find(r)
		if d != nil && !m.taken[d.ID] {
			devices[i], m.taken[d.ID], m.ByUUID = d, true, true
			hasOtherIndex := d.Index >= 0 && d.Index != r.Index
			m.Renumbered = m.Renumbered || hasOtherIndex
		} else if isComparable && !r.MIG {
			strangers++
		}
	}
	m.Foreign = strangers > 0 && !m.ByUUID && len(known.byUUID) >= len(m.cards)
	for i, r := range readings {
		d := byIndex[r.Index]
		_, isComparable := known.find(r)
		matchesByIndex := devices[i] == nil && d != nil && !m.taken[d.ID] && !m.Renumbered &&
			(!isComparable || d.UUID == "")
		if matchesByIndex {
			devices[i], m.taken[d.ID] = d, true
		}
	}

	isPartial := len(readings) < len(m.cards)
	showsOnlySome := isPartial && m.ByUUID
	m.Renumbered = m.Renumbered || showsOnlySome
	countsFromZero := len(readings) > 0 && readings[len(readings)-1].Index == len(readings)-1
	m.Ambiguous = isPartial && !m.ByUUID && countsFromZero
	m.number(readings, devices)
}

// number gives each reading the index under which any release will look for its GPU.
// A card that the registry lacks keeps its own, or is left out if that is another's.
func (m *matcher) number(readings []placement.Reading, devices []*registry.Device) {
	used := map[int]bool{}
	for _, d := range m.entry.Devices() {
		if n, err := strconv.Atoi(d.ID); err == nil {
			used[n] = true
		}
	}
	for i, r := range readings {
		d := devices[i]
		isSlicedUp := r.MIG && len(m.slices) > 0
		if d == nil && !isSlicedUp {
			m.Extra++
		}
		switch {
		case d == nil && used[r.Index]:
			continue
		case d == nil:
		case isIndex(d.ID):
			r.Index, _ = strconv.Atoi(d.ID)
		default:
			r.ID = d.ID
			for used[r.Index] {
				r.Index++
			}
		}
		used[r.Index] = true
		m.GPUs = append(m.GPUs, r)
	}
	slices.SortStableFunc(m.GPUs, func(a, b placement.Reading) int { return a.Index - b.Index })
}

func isIndex(id string) bool {
	n, err := strconv.Atoi(id)
	return err == nil && n >= 0 && strconv.Itoa(n) == id
}
