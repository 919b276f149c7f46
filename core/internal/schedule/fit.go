package schedule

import (
	"slices"
	"strconv"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/reason"
)

// A fit counts what a server has for a need.
type fit struct {
	cluster.View
	floor  *floor
	need   *Need
	stocks []stock
}

// A stock is the eligible GPUs of one type.
type stock struct {
	gpuType string
	// block is the first of that type.
	block  *registry.Block
	traits cluster.Traits
	total  int
	unheld []*cluster.GPU
	// free is unheld, less the holds by count.
	free int
	// idle is how many a fresh snapshot shows idle, and notBusy how many it does not show busy.
	// Both leave out what has been held by count since.
	idle, notBusy int
	// together is how many of the idle ones a Slurm job could have, which is fewer if it must have them on one node.
	together int
}

// measure leaves out the GPUs that others have claimed, if claimed is not nil.
func measure(on *floor, need *Need, claimed func(*cluster.GPU) bool) fit {
	f := fit{View: on.At(on.scene.Now, need.maxAge), floor: on, need: need}
	types := f.namedTypes()
	for i := range f.GPUs {
		g := &f.GPUs[i]
		isOtherType := types != nil && !slices.Contains(types, g.Type)
		if !need.isEligible(f.Node, g) || isOtherType || claimed != nil && claimed(g) {
			continue
		}
		st := f.stockOf(g)
		st.total++
		if len(g.Holders) == 0 {
			st.unheld = append(st.unheld, g)
		}
	}
	for i := range f.stocks {
		f.tally(&f.stocks[i])
	}
	return f
}

func (f *fit) pair() pair { return pair{f.need, f.Node} }

// namedTypes is the types of the GPUs that the need names by id, or nil when it names none.
func (f *fit) namedTypes() (types []string) {
	for _, id := range f.need.idsOn(f.Node) {
		if g := f.GPU(id); g != nil && !slices.Contains(types, g.Type) {
			types = append(types, g.Type)
		}
	}
	return types
}

// stockOf looks from the end, since GPUs come block by block.
func (f *fit) stockOf(g *cluster.GPU) *stock {
	for i := len(f.stocks) - 1; i >= 0; i-- {
		if f.stocks[i].gpuType == g.Type {
			return &f.stocks[i]
		}
	}
	f.stocks = append(f.stocks, stock{gpuType: g.Type, block: &f.Blocks[g.Block], traits: f.Traits[g.Block]})
	return &f.stocks[len(f.stocks)-1]
}

func (f *fit) tally(st *stock) {
	st.free = max(0, len(st.unheld)-f.HeldByCount(st.gpuType))
	if f.Fresh == nil {
		return
	}
	for _, g := range st.unheld {
		if f.Activity(g) == cluster.Idle {
			st.idle++
		}
		if f.Activity(g) != cluster.Busy {
			st.notBusy++
		}
	}
	pool := snapshot.PoolOf(f.Fresh, *st.block)
	if pool != nil && pool.Free != nil {
		st.idle, st.notBusy = *pool.Free, *pool.Free
	}
	taken := f.HeldByCountSince(st.gpuType, f.Fresh.T)
	st.idle = max(0, st.idle-taken)
	st.notBusy = max(0, st.notBusy-taken)
	st.together = st.idle
	if pool != nil && pool.FreeOnOneNode != nil && fitsOneNode(f.need.Count, st.traits) {
		st.together = min(st.idle, *pool.FreeOnOneNode)
	}
}

// total is how many GPUs are eligible.
func (f *fit) total() (n int) {
	for i := range f.stocks {
		n += f.stocks[i].total
	}
	return n
}

// free is how many of those no one holds.
func (f *fit) free() (n int) {
	if f.need.Count == 0 {
		return 0
	}
	for i := range f.stocks {
		n += f.stocks[i].free
	}
	return max(0, n-f.HeldByCount(""))
}

// seenFree adds up the stocks' figures of a fresh snapshot.
func (f *fit) seenFree() (idle, notBusy int) {
	for i := range f.stocks {
		idle += f.stocks[i].idle
		notBusy += f.stocks[i].notBusy
	}
	taken := f.HeldByCountSince("", f.Fresh.T)
	return max(0, idle-taken), max(0, notBusy-taken)
}

// seenTogether is seenFree for one job. On Slurm that has GPUs of one type, and if it fits a node, of one node.
func (f *fit) seenTogether() (idle, notBusy int) {
	idle, notBusy = f.seenFree()
	if f.Fresh.Pools == nil {
		return idle, notBusy
	}
	mostIdle, mostNotBusy := 0, 0
	for _, st := range f.stocks {
		mostIdle = max(mostIdle, st.together)
		mostNotBusy = max(mostNotBusy, st.notBusy-(st.idle-st.together))
	}
	return min(idle, mostIdle), min(notBusy, mostNotBusy)
}

// smallestFree is the smallest memory among the eligible GPUs that are not held, or nil if none is known.
func (f *fit) smallestFree() (least *float64) {
	if f.need.Count == 0 {
		return nil
	}
	anyFree := f.free() > 0
	for _, st := range f.stocks {
		if anyFree && st.free == 0 {
			continue // holds by count have taken all of this type
		}
		for _, g := range st.unheld {
			if gb := f.Blocks[g.Block].MemGB; gb != nil && (least == nil || *gb < *least) {
				least = gb
			}
		}
	}
	return least
}

// Availability is what the evidence says of a server, best first.
type Availability int

// The availabilities.
const (
	ConfirmedFree Availability = iota
	Unknown
	BusyNow
)

// Their names in results.
const (
	ConfirmedFreeName = "confirmed-free"
	UnknownName       = "unknown"
	BusyNowName       = "busy-now"
)

func (a Availability) String() string {
	return [...]string{ConfirmedFreeName, UnknownName, BusyNowName}[a]
}

func (f *fit) judge() Availability {
	if f.Fresh == nil {
		return Unknown
	}
	idle, notBusy := f.seenTogether()
	switch wanted := max(1, f.need.Count); {
	case idle >= wanted:
		return ConfirmedFree
	case notBusy >= wanted:
		return Unknown
	}
	return BusyNow
}

// evidence is the reason for what judge says.
func (f *fit) evidence() reason.Reason {
	if f.Snapshot == nil {
		return reason.New(codes.NoEvidence, "no snapshot, so availability is unknown")
	}
	if f.Fresh == nil {
		return reason.New(codes.NoEvidence,
			"no fresh snapshot (the last is %s), so availability is unknown", f.SnapshotAge())
	}
	idle, notBusy := f.seenFree()
	seen := "a snapshot " + f.SnapshotAge() + " shows " + phrase.GPUs(idle) + " idle and not held"
	if together, _ := f.seenTogether(); together < idle && together < f.need.Count {
		seen += ", of which one job could have " + strconv.Itoa(together)
	}
	switch f.judge() {
	case ConfirmedFree:
		return reason.New(codes.ConfirmedFree, "%s", seen)
	case Unknown:
		return reason.New(codes.NoEvidence, "%s, and cannot judge %d more", seen, notBusy-idle)
	}
	return reason.New(codes.Busy, "%s, need %d", seen, max(1, f.need.Count))
}
