package ledger

import (
	"iter"
	"math"
	"slices"
	"time"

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

	// FirstUsed, when set, collects the Unix millisecond at which each server was first booked, however long ago.
	FirstUsed map[string]int64 `json:"first_used,omitzero"`
	// Servers, Holders and Spans are the readings so far. A large lab has hundreds of thousands, so each name is kept
	// once, and some more of the ledger copies only the spans that it adds to.
	Servers []string  `json:"servers,omitempty"`
	Holders []Holder  `json:"holders,omitempty"`
	Spans   [][]Tally `json:"spans,omitempty"`
	// Overflowed is set once the readings have passed a limit. They are then dropped, and no more are taken.
	Overflowed bool `json:"overflowed,omitempty"`

	// hasOpen is set once the open allocations are among the readings.
	hasOpen bool
}

// SameQuery reports whether another meter measures the same thing, whatever it has read so far.
func (m *Meter) SameQuery(other *Meter) bool {
	return other != nil && slices.Equal(m.Cuts, other.Cuts) && slices.Equal(m.Renames, other.Renames) &&
		m.ByPkg == other.ByPkg && m.ByUser == other.ByUser && m.ByType == other.ByType &&
		(m.FirstUsed == nil) == (other.FirstUsed == nil)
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

// LargestSpan is the most readings that any one span has.
func (m *Meter) LargestSpan() (n int) {
	for _, tallies := range m.Spans {
		n = max(n, len(tallies))
	}
	return n
}

// Holder is who held GPUs, and of which type, as far as the meter keeps those apart.
type Holder struct {
	Pkg     string `json:"pkg,omitempty"`
	User    string `json:"user,omitempty"`
	GPUType string `json:"gpu_type,omitempty"`
	// GPUID stands in for a type that the entry does not give; the registry knows it.
	GPUID string `json:"gpu_id,omitempty"`
}

// Held is GPU-milliseconds: whole numbers, kept as floats so that no ledger can overflow them.
type Held struct {
	// First is the Unix millisecond at which the time begins.
	First  int64   `json:"first"`
	Time   float64 `json:"time"`
	Failed float64 `json:"failed,omitempty"`
	// Observed is the part of Time that the meter's Use covers, and Busy is that times its utilisation in percent.
	Observed float64 `json:"observed,omitempty"`
	Busy     float64 `json:"busy,omitempty"`
	// Idle is the part of Observed in which the GPUs were quiet.
	Idle float64 `json:"idle,omitempty"`
}

// Tally is a reading as the meter keeps it. It names its server and its holder by their places in the meter's lists.
type Tally struct {
	Server int32 `json:"server"`
	Holder int32 `json:"holder"`
	Held
}

// Reading is the time for which one holder had GPUs of one server, within one span.
type Reading struct {
	Span   int
	Server string
	*Holder
	*Held
}

// Seconds is a time as entries give it.
func Seconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

// Millis converts a time in an entry.
func Millis(t float64) int64 { return int64(math.Round(t * 1000)) }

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
	m.hasOpen = true
	s.Meter = m.end()
	return s
}

// Readings is those of the closed and the open allocations together, in order of span.
func (s State) Readings() iter.Seq[Reading] {
	m := s.WithOpenMetered().Meter
	return func(yield func(Reading) bool) {
		for span, tallies := range m.Spans {
			for i := range tallies {
				t := &tallies[i]
				// A state may have come from outside, so its numbers are not trusted.
				isSound := min(t.Server, t.Holder) >= 0 && int(t.Server) < len(m.Servers) &&
					int(t.Holder) < len(m.Holders)
				if isSound && !yield(Reading{span, m.Servers[t.Server], &m.Holders[t.Holder], &t.Held}) {
					return
				}
			}
		}
	}
}
