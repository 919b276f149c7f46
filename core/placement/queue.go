package placement

import (
	"slices"

	"github.com/berth/berth/core/reason"
)

// behind measures a fit again without the GPUs that waiters could use. If too few are left it says who is ahead.
func (s *Site) behind(ahead []Waiter, f *fit) (*fit, []reason.Reason) {
	if len(ahead) == 0 || f.need.count == 0 || f.server.queues || len(f.never) > 0 {
		return f, nil
	}
	claimed := map[string]bool{}
	var first *Waiter
	for i := range ahead {
		for _, g := range s.usableBy(&ahead[i], f.server) {
			if claimed[g.id] = true; first == nil && f.eligible(g) && (len(f.need.ids) == 0 || slices.Contains(f.need.ids, g.id)) {
				first = &ahead[i]
			}
		}
	}
	if first == nil {
		return f, nil
	}
	if len(f.need.ids) == 0 {
		if rest := s.measure(f.server, f.stored, f.need, func(g *slot) bool { return claimed[g.id] }); len(rest.blocked()) == 0 {
			return rest, nil
		}
	}
	return f, []reason.Reason{reason.New(CodeQueuedAhead, "%s (%s/%s) has waited %s for %s of this capacity; join the queue with --wait, or pass it with --skip-queue",
		first.User, first.Pkg, first.Exp, duration(s.caller.Now-first.Since), gpus(*first.GPUCount))}
}

// usableBy is the GPUs of a server that a waiter could be given, were they free.
func (s *Site) usableBy(w *Waiter, server *Server) (usable []*slot) {
	if w.Servers != nil && !slices.Contains(w.Servers, server.Name) {
		return nil
	}
	f := s.measure(server, nil, need{Requirement: w.Requirement, count: *w.GPUCount, ids: w.GPUIDs}, nil)
	for i := range f.slots {
		if g := &f.slots[i]; len(f.never) == 0 && f.eligible(g) && (len(w.GPUIDs) == 0 || server.Kind == Slurm || slices.Contains(w.GPUIDs, g.id)) {
			usable = append(usable, g)
		}
	}
	return usable
}

// rivals counts the waiters that could use a GPU that w could.
func (s *Site) rivals(w *Waiter, ahead []Waiter) (n int) {
	rival := make([]bool, len(ahead))
	for i := 0; i < len(s.servers) && n < len(ahead); i++ {
		wanted := map[string]bool{}
		for _, g := range s.usableBy(w, &s.servers[i]) {
			wanted[g.id] = true
		}
		for k := range ahead {
			if !rival[k] && len(wanted) > 0 && slices.ContainsFunc(s.usableBy(&ahead[k], &s.servers[i]), func(g *slot) bool { return wanted[g.id] }) {
				rival[k] = true
				n++
			}
		}
	}
	return n
}
