package placement

import (
	"slices"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

const (
	// lease is how long a waiter that stops asking keeps its place, in seconds.
	lease = 10
	// renewAfter keeps most polls from writing.
	renewAfter = 2
	maxWaiters = 1000
)

// Waiter is a place in the queue, held for as long as its owner keeps asking.
type Waiter struct {
	Ticket string `json:"ticket"`
	User   string `json:"user"`
	Requirement
	// Servers are those that it would take, or nil for any.
	Servers []string `json:"servers,omitempty"`
	GPUIDs  []string `json:"gpu_ids,omitempty"`
	Since   float64  `json:"since"`
	Expires float64  `json:"expires"`
}

// queue is the live waiters in order. Leases are short, so a file that cannot be read is an empty queue.
func (s *Site) queue() []Waiter {
	var waiters []Waiter
	if len(s.stored.Queue) > 0 {
		doc, _ := parseStored(s.stored.Queue)
		_ = jsondoc.Decode(doc, &waiters)
	}
	return slices.DeleteFunc(waiters, func(w Waiter) bool {
		return w.Expires <= s.caller.Now || w.Expires > s.caller.Now+lease+clockSkew || w.GPUCount == nil
	})
}

func (s *Site) saveQueue(waiters []Waiter) {
	s.Changed.Queue = document(jsondoc.From(append([]Waiter{}, waiters...)))
}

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

// WaitRequest asks for GPUs, and for a place in the queue until they are free. The caller repeats it every second or so.
type WaitRequest struct {
	AllocateRequest
	Ticket string `json:"ticket" jsonschema:"Any text that the caller keeps the same from one try to the next"`
}

// Turn is how a wait stands.
type Turn struct {
	// Entry is the allocation, or null while the caller must wait.
	Entry *ledger.Entry `json:"entry"`
	// Place counts from 1, among those who wait for the same GPUs.
	Place int `json:"place,omitempty"`
	Why
}

// Wait grants the request when its turn has come. It refuses only what could never fit.
func (s *Site) Wait(req WaitRequest) (Turn, error) {
	var f faults
	if f.required("ticket", req.Ticket); f != nil {
		return Turn{}, reason.Refusal(f)
	}
	queue := s.queue()
	at := s.placeOf(queue, req.Ticket)
	entry, later, err := s.allocate(req.AllocateRequest, queue[:at])
	switch {
	case err == nil:
		if at < len(queue) {
			s.saveQueue(slices.Delete(queue, at, at+1))
		}
		return Turn{Entry: &entry, Why: why(nil)}, nil
	case !later:
		return Turn{}, err
	case at >= maxWaiters:
		return Turn{}, reason.Refuse(reason.TooLarge, "%d requests are already waiting; try again later", maxWaiters)
	case at == len(queue):
		queue = append(queue, s.waiter(req))
	}
	if now := s.caller.Now; queue[at].Expires <= now+lease-renewAfter {
		queue[at].Expires = now + lease
		s.saveQueue(queue)
	}
	return Turn{Place: 1 + s.rivals(&queue[at], queue[:at]), Why: why(reason.Of(err))}, nil
}

func (s *Site) placeOf(queue []Waiter, ticket string) int {
	if at := slices.IndexFunc(queue, func(w Waiter) bool { return w.Ticket == ticket && w.User == s.caller.User }); at >= 0 {
		return at
	}
	return len(queue)
}

func (s *Site) waiter(req WaitRequest) Waiter {
	n, servers, _ := s.checkAllocate(req.AllocateRequest)
	w := Waiter{Ticket: req.Ticket, User: s.caller.User, Requirement: req.Requirement, GPUIDs: req.GPUIDs, Since: s.caller.Now}
	w.GPUCount, w.Here = &n.count, nil
	if req.Server != "" || req.Here != nil {
		for _, server := range servers {
			w.Servers = append(w.Servers, server.Name)
		}
	}
	return w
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

// LeaveRequest gives up a place in the queue.
type LeaveRequest struct {
	Ticket string `json:"ticket"`
}

// Left tells whether there was a place to give up.
type Left struct {
	Left bool `json:"left"`
}

// Leave frees a place at once, where its lease would take some seconds to run out.
func (s *Site) Leave(req LeaveRequest) (Left, error) {
	queue := s.queue()
	at := s.placeOf(queue, req.Ticket)
	if at < len(queue) {
		s.saveQueue(slices.Delete(queue, at, at+1))
	}
	return Left{at < len(queue)}, nil
}
