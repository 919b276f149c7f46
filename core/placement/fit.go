package placement

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/reason"
)

// Availability is what the evidence says of a server, best first.
const (
	ConfirmedFree = "confirmed-free"
	Unknown       = "unknown"
	BusyNow       = "busy-now"
)

// A fit is one need measured against one server.
type fit struct {
	*occupancy
	need need
	// stored is the snapshot, fresh or not.
	stored *Snapshot
	stocks []*stock
	// never is why the server could not serve even if it were empty, and now why it cannot as it is held.
	never, now []reason.Reason
}

// A stock is the eligible GPUs of one type.
type stock struct {
	kind   string
	block  Block
	total  int
	unheld []*slot
	// free is unheld, less the holds by count. idle and maybe are what a fresh snapshot shows idle,
	// and does not show busy, less what has been taken by count since.
	free, idle, maybe int
}

// measure leaves out the GPUs for which skip is true.
func (s *Site) measure(server *Server, stored *Snapshot, n need, skip func(*slot) bool) *fit {
	var fresh *Snapshot
	if stored.fresh(s.caller.Now, n.maxAge) {
		fresh = stored
	}
	f := &fit{occupancy: s.occupy(server, fresh), need: n, stored: stored}
	named := f.namedKinds()
	byKind := map[string]*stock{}
	for i := range f.slots {
		g := &f.slots[i]
		if !f.eligible(g) || named != nil && !named[g.kind] || skip != nil && skip(g) {
			continue
		}
		st := byKind[g.kind]
		if st == nil {
			st = &stock{kind: g.kind, block: server.Blocks[g.block]}
			byKind[g.kind], f.stocks = st, append(f.stocks, st)
		}
		if st.total++; len(g.holders) == 0 {
			st.unheld = append(st.unheld, g)
		}
	}
	for _, st := range f.stocks {
		f.tally(st)
	}
	f.filter()
	return f
}

func (f *fit) eligible(g *slot) bool {
	return g.outOfService == nil && f.need.suits(f.server.Blocks[g.block])
}

// namedKinds is the types of the GPUs that the need names by id, or nil when it names none.
func (f *fit) namedKinds() (kinds map[string]bool) {
	for _, id := range f.need.ids {
		if g := f.slot(id); g != nil && f.server.Kind != Slurm {
			if kinds == nil {
				kinds = map[string]bool{}
			}
			kinds[g.kind] = true
		}
	}
	return kinds
}

func (f *fit) tally(st *stock) {
	st.free = max(0, len(st.unheld)-f.looseOf(st.kind, always))
	if f.fresh == nil {
		return
	}
	for _, g := range st.unheld {
		if g.tier() == idle {
			st.idle++
		}
		if g.tier() != busy {
			st.maybe++
		}
	}
	if pool := f.fresh.pool(st.block); pool != nil && pool.Free != nil {
		st.idle, st.maybe = *pool.Free, *pool.Free
	}
	taken := f.looseOf(st.kind, f.fresh.T)
	st.idle, st.maybe = max(0, st.idle-taken), max(0, st.maybe-taken)
}

func (f *fit) sum(of func(*stock) int) (n int) {
	for _, st := range f.stocks {
		n += of(st)
	}
	return n
}

func (f *fit) total() int { return f.sum(func(st *stock) int { return st.total }) }

func (f *fit) free() int {
	if f.need.count == 0 {
		return 0
	}
	return max(0, f.sum(func(st *stock) int { return st.free })-f.looseOf("", always))
}

func (f *fit) filter() {
	server, n := f.server, f.need
	never := func(code reason.Code, format string, args ...any) {
		f.never = append(f.never, reason.New(code, format, args...))
	}
	if server.fault != "" {
		f.never = append(f.never, server.invalidEntry())
	}
	if server.Status != Active {
		never(CodeDisabled, "server status is DISABLED (%s)", cmp.Or(server.disabledReason(), "`berth enable` brings it back"))
	}
	if missing := slices.DeleteFunc(slices.Clone(n.Tags), func(tag string) bool { return slices.Contains(server.Tags, tag) }); len(missing) > 0 {
		never(CodeMissingTag, "missing required tag(s): %s", some(missing))
	}
	if server.maxHours != nil && n.MinHours > *server.maxHours {
		never(CodeMaxHours, "needs %s h but the server's max_hours is %s", figure(n.MinHours), figure(*server.maxHours))
	}
	switch {
	case n.count == 0:
	case !slices.ContainsFunc(server.Blocks, n.suits):
		never(CodeNoMatchingGPU, "no GPU block matches gpu_type/min_mem_gb (it has %s)", cmp.Or(server.Summary(), "no GPU"))
	case f.checkNamed():
	case f.total() < n.count:
		f.never = append(f.never, f.capacity())
	case f.free() < n.count && !server.queues:
		f.now = append(f.now, f.capacity())
	}
}

// checkNamed reports whether any GPU that the need names cannot be had.
func (f *fit) checkNamed() bool {
	if f.server.Kind == Slurm {
		return false
	}
	before := len(f.never) + len(f.now)
	for _, id := range f.need.ids {
		switch g := f.slot(id); {
		case len(f.never)+len(f.now) > 50:
		case g == nil:
			f.never = append(f.never, f.noSuchGPU(id))
		case g.outOfService != nil:
			f.never = append(f.never, reason.New(CodeGPUIneligible, "gpu_ids: GPU %s is out of service (%s)", id, *g.outOfService).At("/gpu_ids"))
		case !f.eligible(g):
			f.never = append(f.never, reason.New(CodeGPUIneligible, "gpu_ids: GPU %s does not match gpu_type/min_mem_gb", id).At("/gpu_ids"))
		case len(g.holders) > 0:
			f.now = append(f.now, reason.New(CodeGPUHeld, "gpu_ids: no capacity on GPU %s, which is held by %s", id, describeAll(g.holders)).At("/gpu_ids"))
		}
	}
	return len(f.never)+len(f.now) > before
}

func (f *fit) capacity() reason.Reason {
	why := reason.New(CodeCapacity, "capacity: %d of %d eligible GPUs free, need %d", f.free(), f.total(), f.need.count)
	if f.free() < f.total() {
		why.Message += ", held by " + describeAll(f.open)
	}
	if slices.ContainsFunc(f.slots, func(g slot) bool { return g.outOfService != nil }) {
		why.Message += ", and some are out of service"
	}
	return why
}

func (f *fit) blocked() []reason.Reason { return slices.Concat(f.never, f.now) }

// availability is the verdict, and the evidence for it.
func (f *fit) availability(now float64) (string, reason.Reason) {
	if f.stored == nil {
		return Unknown, reason.New(CodeNoEvidence, "no snapshot, so availability is unknown")
	}
	age := f.stored.age(now)
	if f.fresh == nil {
		return Unknown, reason.New(CodeNoEvidence, "no fresh snapshot (the last is %s), so availability is unknown", age)
	}
	taken, want := f.looseOf("", f.fresh.T), max(1, f.need.count)
	sure := max(0, f.sum(func(st *stock) int { return st.idle })-taken)
	maybe := max(0, f.sum(func(st *stock) int { return st.maybe })-taken)
	switch {
	case sure >= want:
		return ConfirmedFree, reason.New(CodeConfirmedFree, "a snapshot %s shows %s idle and not held", age, gpus(sure))
	case maybe >= want:
		return Unknown, reason.New(CodeNoEvidence, "a snapshot %s shows %s idle and not held, and cannot judge %d more", age, gpus(sure), maybe-sure)
	}
	return BusyNow, reason.New(CodeBusy, "a snapshot %s shows %s idle and not held, need %d", age, gpus(sure), want)
}

// memory is the smallest among the eligible GPUs that are not held.
func (f *fit) memory() (least *float64) {
	for _, st := range f.stocks {
		for _, g := range st.unheld {
			mem := f.server.Blocks[g.block].MemGB
			if f.need.count > 0 && (st.free > 0 || f.free() == 0) && mem != nil && (least == nil || *mem < *least) {
				least = mem
			}
		}
	}
	return least
}

// Summary lists the server's GPUs for people: "4 × a100 80 GB".
func (s Server) Summary() string {
	blocks := make([]string, len(s.Blocks))
	for i, b := range s.Blocks {
		if blocks[i] = figure(float64(b.Count)) + " × " + b.Type; b.MemGB != nil {
			blocks[i] += " " + figure(*b.MemGB) + " GB"
		}
	}
	return strings.TrimSpace(some(blocks))
}
