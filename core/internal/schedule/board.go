package schedule

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/registry"
)

// A Board is a scene as it is left by the waiters who are ahead of a request. Each waiter asks for itself,
// so the board works out, in their order, what they will take and what they hold back.
type Board struct {
	*Scene
	line Line

	// lots are by server, and all is them in the registry's order. Both are nil until the line has been walked.
	lots map[*floor]*lot
	all  []*lot
	// promised counts against limits as what is held does.
	promised stakes
	// room is the sum of the lots'.
	room int
	// foreseen is nil until a start has been asked.
	foreseen *forecast
}

// Behind is for a line that is in the order of service.
func (s *Scene) Behind(line Line) *Board { return &Board{Scene: s, line: line} }

// A lot is what waiters have of one server.
type lot struct {
	*floor
	// room is no less than how many of its GPUs someone else could still be given.
	room int
	// slots are the floor's, with what is promised. claims are by position too. Both are nil until there is any.
	slots  []slot
	claims []claim
	// firsts are the waiters that could go here, and that hold GPUs back here or elsewhere.
	firsts []*Need
}

// A claim keeps a GPU for a waiter. Another may have it who should be gone by lentUntil.
type claim struct {
	waiter    *Waiter
	lentUntil float64
}

func (b *Board) claim(l *lot, g *cluster.GPU, c claim) {
	if l.claims == nil {
		l.claims = make([]claim, len(l.GPUs))
	}
	if earlier := l.claims[g.Position]; earlier.waiter != nil && earlier.lentUntil <= c.lentUntil {
		return
	}
	l.claims[g.Position] = c
	if c.lentUntil == 0 && len(g.Holders) == 0 {
		l.room--
		b.room--
	}
}

// claimant returns a test of which waiter, if any, keeps a GPU of a server from a need.
func (b *Board) claimant(f *floor, need *Need) func(*cluster.GPU) *Waiter {
	if b.lots == nil {
		b.walk(func(r *Row, v *Verdict) bool {
			if b.Rules.Backfill {
				b.promise(r, v)
			} else {
				b.holdBackAll(r)
			}
			return true
		})
	}
	claims, end := b.lots[f].claims, need.endFrom(b.Now)
	return func(g *cluster.GPU) *Waiter {
		if claims == nil || end <= claims[g.Position].lentUntil {
			return nil
		}
		return claims[g.Position].waiter
	}
}

// gapOn is for how many seconds a waiter lends the GPUs that it holds back on a server, or 0.
func (b *Board) gapOn(f *floor, w *Waiter) float64 {
	if l := b.lots[f]; l != nil {
		if i := slices.IndexFunc(l.claims, func(c claim) bool { return c.waiter == w }); i >= 0 {
			return max(0, l.claims[i].lentUntil-b.Now)
		}
	}
	return 0
}

// Next is the first waiter that would be granted now, with its verdict, or nil.
func (b *Board) Next() (first *Row, verdict *Verdict) {
	b.walk(func(r *Row, v *Verdict) bool {
		first, verdict = r, v
		return false
	})
	return first, verdict
}

// walk gives each waiter its turn. It calls fits for one that could start now, and goes on if that is true.
func (b *Board) walk(fits func(*Row, *Verdict) bool) {
	b.lots, b.all, b.promised = make(map[*floor]*lot, len(b.Servers)), make([]*lot, len(b.Servers)), stakes{}
	lots := make([]lot, len(b.Servers))
	for i, e := range b.Servers {
		f := b.floorOf(e)
		lots[i] = lot{floor: f, room: f.Unheld}
		b.all[i], b.lots[f] = &lots[i], &lots[i]
		b.room += f.Unheld
	}
	// easiest has, for each shape of request, the shortest one that did not fit.
	easiest := map[string]*Need{}
	for _, r := range b.line.rows {
		if b.room == 0 && r.need.Count > 0 {
			continue
		}
		easier := easiest[r.shape]
		if easier != nil && easier.For <= r.For && easier.MinHours <= r.MinHours || b.excessOf(r.need) != nil {
			continue
		}
		v := b.offerTo(r)
		switch {
		case v != nil && !fits(r, v):
			return
		case v != nil:
			continue
		case b.Rules.Backfill:
			b.holdBackEnough(r)
		default:
			b.holdBackAll(r)
		}
		easiest[r.shape] = r.need
	}
}

func (b *Board) excessOf(n *Need) *excess {
	return b.Rules.excessOf(n.User, n.Pkg, b.stakeOf(n), b.stakes(), b.promised)
}

// offerTo is the verdict of the server that a waiter would take now, or nil.
func (b *Board) offerTo(r *Row) *Verdict {
	var verdicts []*Verdict
	for _, l := range b.all {
		if (l.room >= r.need.Count || l.Queues) && r.wouldTake(l.Name) {
			verdicts = append(verdicts, b.evaluate(l.floor, r.need))
		}
	}
	return Best(verdicts)
}

func (b *Board) promise(r *Row, v *Verdict) {
	l, end := b.lots[v.floor], r.need.endFrom(b.Now)
	b.promised.add(r.User, r.Pkg, stake{r.Ticket, r.need.Count, b.Now, end})
	if l.slots == nil {
		l.slots = slices.Clone(l.floor.slots())
	}
	for _, g := range v.taken() {
		l.slots[g.Position] = slot{at: end, waiter: &r.Waiter}
		b.claim(l, g, claim{waiter: &r.Waiter})
	}
}

// holdBackAll is the queue without backfill: no one is given a GPU that a waiter could use.
func (b *Board) holdBackAll(r *Row) {
	for _, l := range b.all {
		if l.room == 0 || !r.contends(l.Node) {
			continue
		}
		for i := range l.GPUs {
			if r.need.couldUse(l.Node, &l.GPUs[i]) {
				b.claim(l, &l.GPUs[i], claim{waiter: &r.Waiter})
			}
		}
	}
}

// widenEvery is how long a waiter whose start is unknown goes on before it holds back one more server.
// Otherwise one holder that never leaves would keep it waiting for ever.
const widenEvery = 3 * 24 * 3600

// holdBackEnough keeps what a waiter needs in order to start soonest, on a server for which it is the first.
func (b *Board) holdBackEnough(r *Row) {
	var openings []*opening
	for _, l := range b.all {
		competes := func(first *Need) bool { return first.competesWith(r.need, l.Node) }
		if l.Queues || slices.ContainsFunc(l.firsts, competes) || !r.contends(l.Node) {
			continue
		}
		l.firsts = append(l.firsts, r.need)
		slots := l.slots
		if slots == nil {
			slots = l.floor.slots()
		}
		openings = append(openings, l.openingFor(r.need, slots))
	}
	if openings == nil {
		return
	}
	slices.SortStableFunc(openings, bySoonest)
	servers := 1
	if openings[0].at == unknown {
		servers += int(min(max(0, b.line.Now-r.Since)/widenEvery, float64(len(openings)-1)))
	}
	for _, o := range openings[:servers] {
		c := claim{waiter: &r.Waiter}
		// Nothing is lent against an end that may come at any moment, or an overrun would let others pass for ever.
		if o.at != unknown && !o.floor.hasOverdueHolder(r.need) {
			c.lentUntil = o.at
		}
		for _, g := range o.gpus {
			b.claim(b.lots[o.floor], g, c)
		}
	}
}

// Best is the verdict to grant, or nil if every server is blocked.
func Best(verdicts []*Verdict) (best *Verdict) {
	for _, v := range verdicts {
		if !v.Blocked() && (best == nil || ByPreference(v, best) < 0) {
			best = v
		}
	}
	return best
}

// Evaluate runs every filter, and for a server that passes picks the GPUs.
func (b *Board) Evaluate(e *registry.Entry, need *Need) *Verdict {
	return b.evaluate(b.floorOf(e), need)
}

func (b *Board) evaluate(f *floor, need *Need) (best *Verdict) {
	for _, n := range need.variantsOn(f.Node) {
		v := b.weigh(f, n)
		if best == nil || cmp.Or(v.distance()-best.distance(), ByPreference(v, best), best.total()-v.total()) < 0 {
			best = v
		}
	}
	return best
}
