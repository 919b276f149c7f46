package use

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/berth/berth/core/blob"
)

// A Timeline is each GPU's stretches in order, by server and GPU id. It travels with a fold of the ledger,
// and is asked about each allocation, so the stretches are packed to be searched as they are.
type Timeline map[string]map[string]blob.Bytes

// A stretch is one GPU's part of a span. Its times are Unix milliseconds.
type stretch struct {
	from, last, to int64
	// util is in tenths of a percent, and memory in tenths of a GB.
	util, memory uint16
}

const packedSize = 8 + 4 + 4 + 2 + 2

func (s stretch) appendTo(packed []byte) []byte {
	packed = binary.LittleEndian.AppendUint64(packed, uint64(s.from))
	packed = binary.LittleEndian.AppendUint32(packed, uint32(s.last-s.from))
	packed = binary.LittleEndian.AppendUint32(packed, uint32(s.to-s.from))
	packed = binary.LittleEndian.AppendUint16(packed, s.util)
	return binary.LittleEndian.AppendUint16(packed, s.memory)
}

func stretchAt(packed []byte, i int) stretch {
	packed = packed[i*packedSize:]
	from := int64(binary.LittleEndian.Uint64(packed))
	return stretch{
		from:   from,
		last:   from + int64(binary.LittleEndian.Uint32(packed[8:])),
		to:     from + int64(binary.LittleEndian.Uint32(packed[12:])),
		util:   binary.LittleEndian.Uint16(packed[16:]),
		memory: binary.LittleEndian.Uint16(packed[18:]),
	}
}

// Builder gathers spans in any order. The zero Builder is empty.
type Builder struct {
	stretches map[string]map[string][]stretch
}

func millis(t float64) int64 { return int64(math.Round(t * 1000)) }

func tenths(f float64) uint16 { return uint16(min(math.Round(f*10), math.MaxUint16)) }

// Add takes a server's span.
func (b *Builder) Add(server string, s Span) {
	if len(s.GPUs) == 0 || !s.IsSound() {
		return
	}
	if b.stretches == nil {
		b.stretches = map[string]map[string][]stretch{}
	}
	byID := b.stretches[server]
	if byID == nil {
		byID = map[string][]stretch{}
		b.stretches[server] = byID
	}
	for _, g := range s.GPUs {
		own := stretch{millis(s.From), millis(s.Last), millis(s.To), tenths(g.Util), tenths(g.MemGB)}
		byID[g.ID] = append(byID[g.ID], own)
	}
}

// AddFiles passes over the lines that cannot be read, whose time is then unobserved.
// nameNow gives the name of the server that had another at some time.
func (b *Builder) AddFiles(files map[string]blob.Bytes, nameNow func(server string, t float64) string) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_, server, _ := strings.Cut(name, "/")
		for line := range strings.Lines(string(files[name])) {
			if s, ok := parseSpan(line); ok {
				b.Add(nameNow(server, s.From), s)
			}
		}
	}
}

// Timeline packs what has been added, and is nil if nothing was.
// Where two stretches overlap, the later cuts the earlier short.
func (b *Builder) Timeline() Timeline {
	if b.stretches == nil {
		return nil
	}
	t := Timeline{}
	for server, byID := range b.stretches {
		t[server] = map[string]blob.Bytes{}
		for id, all := range byID {
			slices.SortStableFunc(all, func(x, y stretch) int { return cmp.Compare(x.from, y.from) })
			packed := make([]byte, 0, len(all)*packedSize)
			for i, s := range all {
				if i+1 < len(all) {
					s.to = min(s.to, all[i+1].from)
				}
				packed = s.appendTo(packed)
			}
			t[server][id] = packed
		}
	}
	return t
}

// QuietPercent is the most utilisation that counts as no work.
const QuietPercent = 1

// Seen is what was observed of some GPUs over some time.
type Seen struct {
	// Time is the GPU-milliseconds that were observed, and Busy is those times their utilisation in percent.
	Time, Busy float64
	// Idle is the part of Time in which they were quiet.
	Idle float64
	// MemGB is the most memory that was in use on one of them.
	MemGB float64
}

// Plus is the two together.
func (s Seen) Plus(other Seen) Seen {
	return Seen{s.Time + other.Time, s.Busy + other.Busy, s.Idle + other.Idle, max(s.MemGB, other.MemGB)}
}

// MeanUtil is in percent, and nil if nothing was observed.
func (s Seen) MeanUtil() *float64 {
	if s.Time <= 0 {
		return nil
	}
	return new(math.Round(s.Busy/s.Time*10) / 10)
}

// ShareOf is the part of some GPU-milliseconds that was observed.
func (s Seen) ShareOf(booked float64) float64 {
	if s.Time <= 0 || booked <= 0 {
		return 0
	}
	return min(1, math.Ceil(s.Time/booked*1e4-1e-6)/1e4)
}

// Between is what was seen of a GPU between two Unix milliseconds. A snapshot from before its holder's start
// tells nothing of that holder's work, so a stretch with no later one is left out.
func (t Timeline) Between(server, id string, start, from, to int64) (seen Seen) {
	packed := t[server][id]
	n := len(packed) / packedSize
	for i := sort.Search(n, func(i int) bool { return stretchAt(packed, i).to > from }); i < n; i++ {
		s := stretchAt(packed, i)
		if s.from >= to {
			break
		}
		if length := float64(min(to, s.to) - max(from, s.from)); s.last >= start && length > 0 {
			one := Seen{Time: length, Busy: length * float64(s.util) / 10, MemGB: float64(s.memory) / 10}
			if s.util <= QuietPercent*10 {
				one.Idle = length
			}
			seen = seen.Plus(one)
		}
	}
	return seen
}
