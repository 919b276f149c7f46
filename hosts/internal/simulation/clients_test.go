package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/service"
)

const registry = `[
	{"name": "big", "kind": "ssh", "gpus": [{"type": "t", "count": 3, "mem_gb": 80}]},
	{"name": "small", "kind": "ssh", "gpus": [{"type": "t", "count": 2, "mem_gb": 80}]}]`

// A client is a user's launch script. Each of its commands is a new process.
type client struct {
	*world
	name, user string
	remote     bool
	// greedy clients take one GPU after another without waiting, which would starve a large request if they could.
	greedy bool
	r      *rand.Rand
}

// command runs one command. Its result does not count if the process died before it could tell.
func command[Result any](
	c *client, run func(context.Context, *service.Service, service.Caller) (service.Answer[Result], error),
) (none Result, err error) {
	time.Sleep(upTo(c.r, time.Millisecond))
	var p *process
	if c.remote {
		p = c.startRemote(c.name, c.user)
	} else {
		p = c.startOnStore(c.name)
	}
	defer p.kill()
	ctx, interrupt := context.WithCancel(p.life)
	defer interrupt()
	p.interrupt.Store(&interrupt)
	a, err := run(ctx, p.service, service.Caller{User: c.user})
	dead := p.dead()
	time.Sleep(upTo(c.r, time.Millisecond))
	if dead {
		return none, errDead
	}
	return a.Result, err
}

func do[Request, Result any](c *client, op core.Op[Request, Result], req Request) (Result, error) {
	return command(c, func(
		ctx context.Context, s *service.Service, who service.Caller,
	) (service.Answer[Result], error) {
		return service.Do(ctx, s, who, op, req)
	})
}

// wait takes a timeout of 0 for none.
func (c *client) wait(req placement.AllocateRequest, timeout time.Duration) (ledger.Entry, error) {
	type answer = service.Answer[ledger.Entry]
	if timeout == 0 {
		timeout = c.untilDoom()
	}
	return command(c, func(ctx context.Context, s *service.Service, who service.Caller) (answer, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return s.Wait(ctx, who, req, func(service.Progress) {})
	})
}

// untilDoom is the time left for every waiter to be served: ample, since faults have long stopped by then.
func (w *world) untilDoom() time.Duration { return time.Until(w.calm.Add(5 * time.Minute)) }

// ask runs allocate in one of its ways, and reports whether it got GPUs.
func (c *client) ask(req placement.AllocateRequest) (entry ledger.Entry, err error) {
	switch way := c.r.IntN(4); {
	case c.greedy || way == 0:
		entry, err = do(c, core.Allocate, req)
	case way == 1:
		entry, err = c.wait(req, upTo(c.r, 2*time.Second))
	default:
		entry, err = c.wait(req, 0)
		if err != nil && c.untilDoom() <= 0 {
			c.fail("a live waiter was never served: %s: %s", req.Exp, err)
		}
	}
	if err == nil {
		c.granted(entry)
	}
	return entry, err
}

// twin is a second script of the same user, such as an agent's retry.
func (c *client) twin() *client {
	twin := *c
	twin.name, twin.remote, twin.r = c.name+" twin", c.r.IntN(2) == 0, rand.New(rand.NewPCG(c.r.Uint64(), 0))
	return &twin
}

// book repeats a request that has an id until it is granted or refused. Sometimes a twin asks for it too.
func (c *client) book(req placement.AllocateRequest) (entry ledger.Entry, booked bool) {
	var twins sync.WaitGroup
	var twinsEntry ledger.Entry
	if req.RequestID != "" && c.r.IntN(3) == 0 {
		twin := c.twin()
		twins.Go(func() { twinsEntry, _ = twin.ask(req) })
	}
	entry, err := c.ask(req)
	for err != nil && req.RequestID != "" && reason.Of(err) == nil && !errors.Is(err, context.Canceled) && !c.failed() {
		entry, err = c.ask(req)
	}
	twins.Wait()
	if err != nil {
		entry = twinsEntry
	}
	return entry, entry.AllocID != ""
}

// reserve returns the request that claims what it has reserved, or else the one that it was given.
func (c *client) reserve(req placement.AllocateRequest) placement.AllocateRequest {
	shareGB := req.ShareGB
	req.ShareGB, req.Preemptible = 0, false
	ask := placement.ReserveRequest{Requirement: req.Requirement, Server: req.Server, At: "next"}
	ask.For, ask.RequestID = 2, req.RequestID
	if c.r.IntN(2) == 0 {
		ask.At = time.Now().Add(time.Second).Format(time.RFC3339Nano)
	}
	reserved, err := do(c, core.Reserve, ask)
	if err != nil {
		return req
	}
	c.acknowledged(reserved)
	if c.r.IntN(4) > 0 {
		req.ShareGB = shareGB
		req.Reservation, req.For = reserved.ReservationID, []float64{0, 10 * 24 * 3600}[c.r.IntN(2)]
		return req
	}
	if undone, err := do(c, core.Unreserve, placement.UnreserveRequest{Reservation: reserved.AllocID}); err == nil {
		c.acknowledged(undone)
	}
	return req
}

// policies are taken in turn by the seeds.
var policies = []string{
	`{}`, `{"backfill": false}`, `{"order": "fair"}`, `{"order": "shortest"}`,
	fmt.Sprintf(`{"limits": [{"user": "u1", "gpus": %d}]}`, limitOfU1),
}

const limitOfU1 = 3

func (w *world) policy() string { return policies[w.seed%uint64(len(policies))] }

func (w *world) backfills() bool { return !strings.Contains(w.policy(), "backfill") }

// job books GPUs of some kind. With a reservation, a second run draws on it after the first.
func (c *client) job(number int) {
	exp := fmt.Sprintf("%s-%d", c.name, number)
	req := placement.AllocateRequest{
		Requirement: placement.Requirement{Pkg: "p", Exp: exp, GPUCount: new(1 + c.r.IntN(3))},
		Server:      []string{"", "big"}[c.r.IntN(2)],
		RequestID:   []string{"", exp}[c.r.IntN(2)],
	}
	// Work takes up to 0.3 s, so some have no estimate, some overrun theirs, and some keep to it.
	req.For = []float64{0, 0.1, 1}[c.r.IntN(3)]
	switch kind := c.r.IntN(4); {
	case kind == 0:
		req.GPUCount, req.ShareGB = new(1), float64(10+10*c.r.IntN(5))
	case c.greedy:
		req.GPUCount = new(1)
	case kind == 1:
		req.GPUCount, req.Nodes, req.Server = new(1+c.r.IntN(2)), 2, ""
	}
	req.Preemptible = req.Nodes == 0 && c.r.IntN(3) == 0
	reserves := c.r.IntN(5) == 0 || !c.backfills() && c.r.IntN(2) == 0
	if reserves && !c.greedy {
		req = c.reserve(req)
	}
	c.run(req)
	if req.Reservation != "" {
		req.Exp, req.RequestID = exp+" again", ""
		c.run(req)
	}
}

// run books GPUs, uses them, and gives them back or leaves that to evidence.
func (c *client) run(req placement.AllocateRequest) {
	defer c.scriptEnded(req.Exp)
	entry, booked := c.book(req)
	if !booked {
		time.Sleep(upTo(c.r, 200*time.Millisecond))
		return
	}

	linked := true
	for _, part := range partsOf(entry) {
		link, err := do(c, core.Link, placement.LinkRequest{Alloc: part.AllocID, RunID: req.Exp})
		linked = linked && err == nil
		if err == nil {
			c.acknowledged(link)
		}
	}
	if req.RequestID != "" && c.r.IntN(2) == 0 {
		_, _ = c.twin().ask(req) // the script is started again while its job runs
	}
	if c.r.IntN(5) == 0 {
		if extended, err := do(c, core.Extend, placement.ExtendRequest{Alloc: entry.AllocID, For: 0.2}); err == nil {
			c.acknowledged(extended)
		}
	}
	outcome := c.work(entry)
	c.workEnded(entry)

	if linked && c.r.IntN(3) == 0 {
		return
	}
	release := placement.ReleaseRequest{Alloc: entry.AllocID, Outcome: outcome, RequestID: req.Exp + " end"}
	for range 3 {
		if released, err := do(c, core.Release, release); err == nil {
			c.acknowledged(released)
			return
		}
	}
}

// work checks in as a wrapper would, even for ordinary work, and takes a while to stop when it is told to.
func (c *client) work(e ledger.Entry) (outcome string) {
	for range 2 {
		time.Sleep(upTo(c.r, 150*time.Millisecond))
		checked, _ := do(c, core.CheckIn, placement.CheckInRequest{Allocs: []string{e.AllocID}, Grace: 0.2})
		if len(checked.Stops) == 0 {
			continue
		}
		if !e.Preemptible {
			c.fail("an ordinary job is stopped: %s", e.ExpID)
		}
		time.Sleep(upTo(c.r, 200*time.Millisecond))
		return ledger.RunHalted
	}
	return ledger.Completed
}

// tidy is the admin, who releases what evidence proves over, and what scripts have left behind without any.
func (c *client) tidy() {
	time.Sleep(upTo(c.r, 300*time.Millisecond))
	status, err := do(c, core.Status, placement.StatusRequest{})
	if err != nil {
		return
	}
	var log []byte
	for _, open := range status.Open {
		switch {
		case open.RunID != "" && c.hasEnded(open.AllocID):
			log = fmt.Appendf(log, `{"op": "terminal", "run_id": %q, "final_status": "COMPLETED"}`+"\n", open.RunID)
		case c.isAbandoned(open.ExpID):
			req := placement.ReleaseRequest{
				Alloc: open.AllocID, Outcome: ledger.Ended, Force: true, Reason: "abandoned",
			}
			if released, err := do(c, core.Release, req); err == nil {
				c.acknowledged(released)
			}
		}
	}
	req := placement.ReconcileRequest{Apply: true}
	req.Evidence.Files = []evidence.RunFile{{Path: "_live/runs.jsonl", Content: log}}
	reconciled, _ := do(c, core.Reconcile, req)
	for _, released := range reconciled.Releases {
		c.acknowledged(released)
	}
}
