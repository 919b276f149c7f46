package ledger

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/berth/berth/core/internal/sorting"
	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/reason"
)

// Meter adds up GPU time between cuts. It counts whole milliseconds, so that sums are exact and a period
// cut in two adds up to the whole.
type Meter struct {
	// Cuts are ascending Unix milliseconds. Span i runs from Cuts[i] to Cuts[i+1].
	Cuts []int64 `json:"cuts"`
	// Time is always kept apart by server, and by these where they are set.
	ByPkg   bool    `json:"by_pkg,omitempty"`
	ByUser  bool    `json:"by_user,omitempty"`
	ByType  bool    `json:"by_type,omitempty"`
	Renames Renames `json:"renames,omitempty"`
	// Use, when set, is how busy the GPUs were. The readings then tell how much of their time was observed.
	Use use.Timeline `json:"use,omitempty"`

	Readings []Reading `json:"readings,omitempty"`
	// Overflowed is set once the readings have passed a limit. They are then dropped, and no more are taken.
	Overflowed bool `json:"overflowed,omitempty"`

	// hasOpen is set once the open allocations are among the readings.
	hasOpen bool
}

// SameQuery reports whether another meter measures the same thing, whatever it has read so far.
func (m *Meter) SameQuery(other *Meter) bool {
	return other != nil && slices.Equal(m.Cuts, other.Cuts) && slices.Equal(m.Renames, other.Renames) &&
		m.ByPkg == other.ByPkg && m.ByUser == other.ByUser && m.ByType == other.ByType
}

// Resuming returns a state that has been metered, made ready to go on as another that is yet to be fed.
// That takes a meter which differs only in ending later, since its last cut is now. Otherwise it returns the other.
func (s State) Resuming(fresh State) State {
	old, next := s.Meter, fresh.Meter
	if old == nil || next == nil || old.Use != nil || next.Use != nil || len(old.Cuts) == 0 {
		return fresh
	}
	last := len(old.Cuts) - 1
	if len(next.Cuts) != len(old.Cuts) || next.Cuts[last] < old.Cuts[last] {
		return fresh
	}
	longer := *old
	longer.Cuts = append(slices.Clone(old.Cuts[:last]), next.Cuts[last])
	if !longer.SameQuery(next) {
		return fresh
	}
	s.Meter = &longer
	return s
}

// Err is a refusal if the meter has overflowed.
func (m *Meter) Err() error {
	if m == nil || !m.Overflowed {
		return nil
	}
	return reason.Refuse(reason.TooLarge, "the report has too many groups; ask for a shorter period, or fewer keys")
}

// A few cuts and a few entries multiply into many readings, so what some bytes of ledger may cost is bounded by
// their size. Both bounds count a reading as readingBytes and its texts. Real ledgers stay far below them.
const (
	readingBytes = 128
	// The memory of new readings.
	baseMemory, memoryPerByte = 16 << 20, 16
	// The work of adding to readings, new or not.
	baseWork, workPerByte = 64 << 20, 256
	// maxMemory is that of all readings together.
	maxMemory = 256 << 20
)

// Group is what a reading is of.
type Group struct {
	Span    int    `json:"span"`
	Server  string `json:"server"`
	Pkg     string `json:"pkg,omitempty"`
	User    string `json:"user,omitempty"`
	GPUType string `json:"gpu_type,omitempty"`
	// GPUID stands in for a type that the entry does not give; the registry knows it.
	GPUID string `json:"gpu_id,omitempty"`
}

// Reading is GPU-milliseconds: whole numbers, held as floats so that no ledger can overflow them.
type Reading struct {
	Group
	Time   float64 `json:"time"`
	Failed float64 `json:"failed,omitempty"`
	// Observed is the part of Time that the meter's Use covers, and Busy is that times its utilisation in percent.
	Observed float64 `json:"observed,omitempty"`
	Busy     float64 `json:"busy,omitempty"`
	// Idle is the part of Observed in which the GPUs were quiet.
	Idle float64 `json:"idle,omitempty"`
}

type metering struct {
	Meter
	// index finds a reading by its group's key, which is faster to hash than the group.
	index map[string]int
	key   []byte
	// memory and work are what may still be spent.
	memory, work int64
}

// begin opens the meter for that many bytes of ledger.
func (m *Meter) begin(size int) *metering {
	if m == nil {
		return nil
	}
	own := &metering{Meter: *m, index: make(map[string]int, len(m.Readings))}
	own.Readings = slices.Clone(m.Readings)
	room := int64(maxMemory)
	for i, r := range own.Readings {
		key := r.appendKey(nil)
		own.index[string(key)] = i
		room -= int64(readingBytes + len(key))
	}
	own.memory = min(room, baseMemory+memoryPerByte*int64(size))
	own.work = baseWork + workPerByte*int64(size)
	return own
}

// appendKey parts the texts with a byte that UTF-8 never has.
func (g *Group) appendKey(key []byte) []byte {
	key = append(key, byte(g.Span), byte(g.Span>>8), byte(g.Span>>16), byte(g.Span>>24))
	for _, text := range [...]string{g.Server, g.Pkg, g.User, g.GPUType, g.GPUID} {
		key = append(append(key, text...), 0xff)
	}
	return key
}

// Seconds is a time as entries give it.
func Seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

// Millis converts a time in an entry.
func Millis(t float64) int64 { return int64(math.Round(t * 1000)) }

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
	// observable are the ids of those GPUs, where the meter has their server's use.
	observable []string
}

func (m *metering) charge(b *booking, times int, start, end int64, failed bool) {
	if m.Overflowed || len(m.Cuts) < 2 || end <= m.Cuts[0] || start >= m.Cuts[len(m.Cuts)-1] {
		return
	}
	g, gpus := Group{Server: m.Renames.server(b)}, b.gpus()
	// The Python tool let a list of ids be longer than the count, and such an entry holds them all.
	if ids := b.raw(keyIDs); len(ids) > 2 && ids[0] == '[' {
		gpus = max(gpus, strings.Count(ids, ",")+1)
	}
	c := charge{gpus: gpus * times, start: start, end: end, failed: failed}
	if m.Use[g.Server] != nil {
		c.observable = slices.Collect(b.eachID())
	}
	if m.ByPkg {
		g.Pkg = b.text(keyPkg)
	}
	if m.ByUser {
		g.User = b.text(keyUser)
	}
	if m.ByType {
		g.GPUType = b.text(keyType)
		if g.GPUType == "" {
			if ids := b.ids(); len(ids) >= max(1, gpus) {
				for i := range ids {
					g.GPUID, c.gpus, c.observable = ids[i], times, ids[i:i+1]
					m.spread(g, c)
				}
				return
			}
		}
	}
	m.spread(g, c)
}

func (m *metering) spread(g Group, c charge) {
	g.Span = sort.Search(len(m.Cuts)-1, func(i int) bool { return m.Cuts[i+1] > c.start })
	for ; !m.Overflowed && g.Span < len(m.Cuts)-1 && m.Cuts[g.Span] < c.end; g.Span++ {
		m.key = g.appendKey(m.key[:0])
		m.work -= int64(readingBytes + len(m.key))
		from, to := max(c.start, m.Cuts[g.Span]), min(c.end, m.Cuts[g.Span+1])
		if used := float64(c.gpus) * float64(to-from); used > 0 {
			reading := m.readingOf(g)
			reading.Time += used
			if c.failed {
				reading.Failed += used
			}
			for _, id := range c.observable {
				seen := m.Use.Between(g.Server, id, c.start, from, to)
				reading.Observed += seen.Time
				reading.Busy += seen.Busy
				reading.Idle += seen.Idle
			}
		}
		if m.work < 0 || m.memory < 0 {
			m.Overflowed, m.Readings = true, nil
		}
	}
}

// readingOf finds or starts the reading of a group, whose key is in m.key.
func (m *metering) readingOf(g Group) *Reading {
	i, known := m.index[string(m.key)]
	if !known {
		// The texts are parts of a chunk, which a reading must not keep alive.
		for _, text := range [...]*string{&g.Server, &g.Pkg, &g.User, &g.GPUType, &g.GPUID} {
			*text = strings.Clone(*text)
		}
		i = len(m.Readings)
		m.index[string(m.key)] = i
		m.Readings = append(m.Readings, Reading{Group: g})
		m.memory -= int64(readingBytes + len(m.key))
	}
	return &m.Readings[i]
}

func (m *metering) end() *Meter {
	if m == nil {
		return nil
	}
	return &m.Meter
}

// WithOpenMetered finishes the state's Meter with the allocations that are still open, which run to its last cut.
// The state that it returns is for reports, and is not to be fed.
func (s State) WithOpenMetered() State {
	if s.Meter.hasOpen {
		return s
	}
	size := 0
	for _, record := range s.Open {
		size += len(record.Allocate)
	}
	m := s.Meter.begin(size)
	for _, record := range s.Open {
		b := record.booking()
		m.charge(b, 1, Millis(number(b.allocate.raw(keyT))), math.MaxInt64, false)
	}
	sorting.Stable(m.Readings, func(a, b Reading) int { return cmp.Compare(a.Span, b.Span) })
	m.Readings = slices.DeleteFunc(m.Readings, func(r Reading) bool { return r.Span < 0 || r.Span >= len(m.Cuts)-1 })
	m.hasOpen = true
	s.Meter = m.end()
	return s
}

// Readings is those of the closed and the open allocations together, in order of span.
func (s State) Readings() []Reading { return s.WithOpenMetered().Meter.Readings }
