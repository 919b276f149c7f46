package ledger

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"
)

// A few cuts and a few entries multiply into many readings, so what some bytes of ledger may cost is bounded by
// their size. Both bounds count a reading as readingBytes, and a name as that and its text.
// Real ledgers stay far below them.
const (
	readingBytes = 128
	// The memory of new readings.
	baseMemory, memoryPerByte = 16 << 20, 16
	// The work of adding to readings, new or not.
	baseWork, workPerByte = 64 << 20, 256
	// maxMemory is that of all readings together.
	maxMemory = 256 << 20
)

// A metering is a Meter opened up for one chunk of the ledger.
type metering struct {
	Meter
	serverNumbers map[string]int32
	holderNumbers map[Holder]int32
	// added are the chunk's own tallies, by span, and places finds each in its span's list.
	added  [][]Tally
	places map[tallyKey]int
	// memory and work are what may still be spent.
	memory, work int64
}

type tallyKey struct{ span, server, holder int32 }

// begin opens the meter for that many bytes of ledger.
func (m *Meter) begin(size int) *metering {
	if m == nil {
		return nil
	}
	spans := max(0, len(m.Cuts)-1)
	own := &metering{
		Meter:         *m,
		serverNumbers: make(map[string]int32, len(m.Servers)),
		holderNumbers: make(map[Holder]int32, len(m.Holders)),
		added:         make([][]Tally, spans),
		places:        map[tallyKey]int{},
	}
	own.Servers, own.Holders, own.Spans = slices.Clip(m.Servers), slices.Clip(m.Holders), make([][]Tally, spans)
	copy(own.Spans, m.Spans)
	own.FirstUsed = maps.Clone(m.FirstUsed)
	own.memory = maxMemory
	for _, tallies := range m.Spans {
		own.memory -= readingBytes * int64(len(tallies))
	}
	for i, server := range m.Servers {
		own.serverNumbers[server] = int32(i)
		own.spendOn(server)
	}
	for i, h := range m.Holders {
		own.holderNumbers[h] = int32(i)
		own.spendOn(h.Pkg, h.User, h.GPUType, h.GPUID)
	}
	own.memory = min(own.memory, baseMemory+memoryPerByte*int64(size))
	own.work = baseWork + workPerByte*int64(size)
	return own
}

func (m *metering) spendOn(name ...string) {
	m.memory -= readingBytes
	for _, text := range name {
		m.memory -= int64(len(text))
	}
}

func (m *metering) add(b *booking, release *line) {
	hasFailed := failed(unquote(release.raw(keyOutcome)))
	var runs []Run
	if release.raw(keyRuns) != "" {
		runs = ParseEntry(release.text).Runs
	}
	if len(runs) == 0 {
		start, end := b.period(release)
		m.charge(b, 1, Millis(start), Millis(end), hasFailed)
	}
	for _, r := range runs {
		from, to := min(max(0, r.From), latest), min(max(0, r.To), latest)
		m.charge(b, min(max(1, r.Times), 1<<20), Millis(from), Millis(to), hasFailed)
	}
}

func failed(word string) bool {
	if word == Completed {
		return false
	}
	outcome, _ := Outcome(word)
	return outcome == RunFailed
}

// A charge is some GPUs' time, on its way into the readings.
type charge struct {
	gpus       int
	start, end int64
	failed     bool
	// fraction is the part of each that is held.
	fraction float64
	// observable are the ids of those GPUs, where the meter has their server's use.
	observable []string
}

// until is its GPU-milliseconds up to a time. They are whole, so the parts of a share add up however it is cut.
func (c charge) until(t int64) float64 {
	return math.Round(float64(c.gpus) * float64(t-c.start) * c.fraction)
}

func (m *metering) charge(b *booking, times int, start, end int64, failed bool) {
	m.noteUse(b, start)
	if m.Overflowed || len(m.Cuts) < 2 || end <= m.Cuts[0] || start >= m.Cuts[len(m.Cuts)-1] {
		return
	}
	server, gpus := m.Renames.server(b), b.gpus()
	var h Holder
	// The Python tool let a list of ids be longer than the count, and such an entry holds them all.
	if ids := b.raw(keyIDs); len(ids) > 2 && ids[0] == '[' {
		gpus = max(gpus, strings.Count(ids, ",")+1)
	}
	c := charge{gpus: gpus * times, start: start, end: end, failed: failed, fraction: b.fraction()}
	if m.Use[server] != nil {
		c.observable = slices.Collect(b.eachID())
	}
	if m.ByPkg {
		h.Pkg = b.text(keyPkg)
	}
	if m.ByUser {
		h.User = b.text(keyUser)
	}
	if m.ByType {
		h.GPUType = b.text(keyType)
		if h.GPUType == "" {
			if ids := b.ids(); len(ids) >= max(1, gpus) {
				for i := range ids {
					h.GPUID, c.gpus, c.observable = ids[i], times, ids[i:i+1]
					m.spread(server, h, c)
				}
				return
			}
		}
	}
	m.spread(server, h, c)
}

func (m *metering) noteUse(b *booking, start int64) {
	if m.FirstUsed == nil {
		return
	}
	server := m.Renames.server(b)
	first, isKnown := m.FirstUsed[server]
	hasRoom := len(m.FirstUsed) < maxVacantServers && len(server) <= maxVacancyName
	isEarliest := isKnown && start < first
	if isNew := !isKnown && hasRoom; isNew || isEarliest {
		m.FirstUsed[strings.Clone(server)] = start
	}
}

// spread adds a charge to each span that it runs in.
func (m *metering) spread(server string, h Holder, c charge) {
	if c.gpus <= 0 || c.end <= c.start || m.Overflowed {
		return
	}
	serverNumber, holderNumber := m.numberOfServer(server), m.numberOfHolder(h)
	span := sort.Search(len(m.Cuts)-1, func(i int) bool { return m.Cuts[i+1] > c.start })
	for ; span < len(m.Cuts)-1 && m.Cuts[span] < c.end; span++ {
		from, to := max(c.start, m.Cuts[span]), min(c.end, m.Cuts[span+1])
		if used := c.until(to) - c.until(from); used > 0 {
			held := m.heldBy(serverNumber, holderNumber, span)
			held.First = min(held.First, from)
			held.Time += used
			if c.failed {
				held.Failed += used
			}
			for _, id := range c.observable {
				seen := m.Use.Between(server, id, c.start, from, to)
				held.Observed += math.Floor(seen.Time * c.fraction)
				held.Busy += float64(seen.Busy * c.fraction)
				held.Idle += math.Floor(seen.Idle * c.fraction)
			}
		}
		m.work -= readingBytes
		if m.work < 0 || m.memory < 0 {
			m.Overflowed, m.Servers, m.Holders, m.Spans = true, nil, nil, nil
			return
		}
	}
}

// numberOfServer keeps a copy of a new name, since that is a part of a chunk, which the meter must not keep alive.
func (m *metering) numberOfServer(server string) int32 {
	number, isKnown := m.serverNumbers[server]
	if !isKnown {
		server, number = strings.Clone(server), int32(len(m.Servers))
		m.Servers, m.serverNumbers[server] = append(m.Servers, server), number
		m.spendOn(server)
	}
	return number
}

func (m *metering) numberOfHolder(h Holder) int32 {
	number, isKnown := m.holderNumbers[h]
	if !isKnown {
		h = Holder{strings.Clone(h.Pkg), strings.Clone(h.User), strings.Clone(h.GPUType), strings.Clone(h.GPUID)}
		number = int32(len(m.Holders))
		m.Holders, m.holderNumbers[h] = append(m.Holders, h), number
		m.spendOn(h.Pkg, h.User, h.GPUType, h.GPUID)
	}
	return number
}

// heldBy finds or starts one of the chunk's tallies.
func (m *metering) heldBy(server, holder int32, span int) *Held {
	key := tallyKey{int32(span), server, holder}
	place, isKnown := m.places[key]
	if !isKnown {
		place = len(m.added[span])
		if place == cap(m.added[span]) {
			m.added[span] = slices.Grow(m.added[span], place) // append alone would copy a long list five times
		}
		m.added[span], m.places[key] = append(m.added[span], Tally{server, holder, Held{First: math.MaxInt64}}), place
		m.memory -= readingBytes
	}
	return &m.added[span][place].Held
}

// end returns the meter with the chunk's tallies in it.
func (m *metering) end() *Meter {
	if m == nil {
		return nil
	}
	for span, added := range m.added {
		if added != nil && !m.Overflowed {
			m.Spans[span] = mergedTallies(m.Spans[span], added)
		}
	}
	return new(m.Meter)
}

func (t *Tally) rank() uint64 { return uint64(t.Server)<<32 | uint64(t.Holder) }

// mergedTallies is a new list, in order of server and holder as the earlier one is.
func mergedTallies(earlier, added []Tally) []Tally {
	order := make([]*Tally, len(added))
	for i := range added {
		order[i] = &added[i]
	}
	slices.SortFunc(order, func(a, b *Tally) int { return cmp.Compare(a.rank(), b.rank()) })
	all := make([]Tally, 0, len(earlier)+len(added))
	for _, t := range order {
		for len(earlier) > 0 && earlier[0].rank() < t.rank() {
			all, earlier = append(all, earlier[0]), earlier[1:]
		}
		if len(earlier) > 0 && earlier[0].rank() == t.rank() {
			t.add(earlier[0].Held)
			earlier = earlier[1:]
		}
		all = append(all, *t)
	}
	return append(all, earlier...)
}

func (h *Held) add(other Held) {
	h.First = min(h.First, other.First)
	h.Time += other.Time
	h.Failed += other.Failed
	h.Observed += other.Observed
	h.Busy += other.Busy
	h.Idle += other.Idle
}
