package placement

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// AllocateRequest books GPUs.
type AllocateRequest struct {
	Requirement
	Server    string   `json:"server,omitempty" jsonschema:"Without it, the best candidate that is not busy is taken"`
	GPUIDs    []string `json:"gpu_ids,omitempty" jsonschema:"Exactly these GPUs of the server"`
	Reason    string   `json:"reason,omitempty"`
	RequestID string   `json:"request_id,omitempty" jsonschema:"A repeat with the same id returns the same allocation"`
	For       float64  `json:"for,omitempty" jsonschema:"Expected length in seconds; past it the allocation is overdue"`
	SkipQueue bool     `json:"skip_queue,omitempty" jsonschema:"Go ahead of those who wait; the ledger records it"`
	NeedIDs   bool     `json:"need_ids,omitempty" jsonschema:"Refuse where the grant could only be by count"`
}

// Allocate chooses and books in one step.
func (s *Site) Allocate(req AllocateRequest) (ledger.Entry, error) {
	b, err := s.readBooking(req)
	if err != nil {
		return ledger.Entry{}, err
	}
	entry, repeated, err := s.repeat(b)
	switch {
	case err != nil:
		return ledger.Entry{}, err
	case repeated:
		s.shareGrant(s.queueRows(), entry.AllocID, "")
		return entry, nil
	}
	entry, _, err = s.book(b, s.queue())
	return entry, err
}

// A booking is a valid request, whose texts are fit to store.
type booking struct {
	AllocateRequest
	need need
	// servers are those that the request would take.
	servers []*Server
	// hash is that of the request as it came.
	hash string
}

// book grants the best offer. If there is none, it tells whether there could be one once GPUs come free.
func (s *Site) book(b booking, ahead []Waiter) (entry ledger.Entry, couldFitLater bool, err error) {
	if b.SkipQueue {
		ahead = nil
	}
	var best *offer
	var against []reason.Reason
	for _, server := range b.servers {
		o, reasons := s.offer(server, b.AllocateRequest, b.need, ahead)
		couldFitLater = couldFitLater || len(o.never) == 0
		for _, r := range reasons {
			r.Message = "cannot allocate on " + server.Name + ": " + r.Message
			against = append(against, r)
		}
		if len(reasons) == 0 && (best == nil || byPreference(o.rank, best.rank) < 0) {
			best = &o
		}
	}
	if best == nil {
		return entry, couldFitLater, reason.Refusal(against)
	}
	return s.grant(b, best), false, nil
}

func (s *Site) readBooking(req AllocateRequest) (booking, error) {
	var f faults
	f.required("pkg", req.Pkg)
	f.required("exp", req.Exp)
	n := f.need(req.Requirement, req.GPUIDs)
	f.text("reason", req.Reason)
	f.text("request_id", req.RequestID)
	f.amount("for", req.For)
	if len(req.GPUIDs) > 0 && req.Server == "" && req.Here == nil {
		f.add(reason.MissingField, "server", "gpu_ids needs a server; give --server or --here")
	}
	if req.SkipQueue && s.caller.Restricted {
		f.add(reason.Forbidden, "skip_queue", "only an admin may skip the queue")
	}
	if len(s.caller.Nonce) < 12 || strings.Trim(s.caller.Nonce, "0123456789abcdef") != "" {
		f.add(reason.MissingField, "nonce", "the host gave no nonce of 12 hex digits to make an id from")
	}
	servers, err := s.considered(req.Server, req.Here)
	if f = append(f, reason.Of(err)...); err == nil && len(servers) == 0 {
		f = append(f, noServers())
	}
	if f != nil {
		return booking{}, reason.Refusal(f)
	}
	b := booking{AllocateRequest: req, need: n, servers: servers, hash: req.hash(n.count)}
	b.Pkg = s.storableName("pkg", req.Pkg)
	b.Exp = s.storableName("exp", req.Exp)
	b.GPUIDs = s.storableNames("gpu_ids", req.GPUIDs)
	b.Reason = s.storableProse("reason", req.Reason)
	b.RequestID = s.storableKey(req.RequestID)
	return b, nil
}

// An offer is what one server would grant.
type offer struct {
	*fit
	assignment
	rank Candidate
}

func (s *Site) offer(server *Server, req AllocateRequest, n need, ahead []Waiter) (offer, []reason.Reason) {
	o := offer{fit: s.measure(server, s.snapshotOf(server), n, nil)}
	beside, heldUp := s.behind(ahead, o.fit)
	if against := append(o.blocked(), heldUp...); len(against) > 0 {
		return o, against
	}
	o.fit, o.assignment = beside, beside.assign()
	o.rank = s.candidate(o.fit, o.assignment)
	switch {
	case n.count == 0:
	case o.rank.Availability == BusyNow && req.Server == "" && len(n.ids) == 0 && !server.queues:
		return o, []reason.Reason{reason.New(CodeBusy, "busy-now, with no idle capacity: %s; name it with --server to book it anyway", o.rank.Reasons[0])}
	case req.NeedIDs && o.byCount():
		return o, []reason.Reason{o.uncertain()}
	}
	return o, nil
}

func (o *offer) byCount() bool {
	return o.need.count > 0 && o.server.Kind != Slurm && o.picked == nil
}

func (o *offer) uncertain() reason.Reason {
	return reason.New(CodeIDsUncertain, "an open allocation on %s has no gpu_ids, and no later snapshot shows enough GPUs idle, so berth cannot tell which are free; "+
		"take a new snapshot, or name them with --gpu-ids", o.server.Name)
}

func (s *Site) grant(req booking, o *offer) ledger.Entry {
	e := ledger.Fields{
		Op: "allocate", AllocID: s.newID(), User: s.caller.User, Server: o.server.Name, Pkg: req.Pkg, ExpID: req.Exp, Reason: req.Reason,
		GPUCount: o.need.count, GPUType: o.rank.GPUType, GPUIDs: o.rank.GPUIDs, Sbatch: o.rank.Sbatch, RequestID: req.RequestID, SkipQueue: req.SkipQueue,
	}
	if o.server.Kind == Slurm {
		e.GPUIDs = req.GPUIDs
	} else if e.GPUIDs != nil && isAMD(o.server, o.stored) {
		e.Vendor = string(capture.AMD)
	}
	if req.RequestID != "" {
		e.RequestHash = req.hash
	}
	if req.For > 0 {
		e.ExpectedEnd = s.caller.Now + req.For
	}
	var looksBusy, unsure []string
	for _, g := range o.picked {
		if g.tier() == busy {
			looksBusy = append(looksBusy, g.id)
		} else if !o.certain(g) {
			unsure = append(unsure, g.id)
		}
	}
	switch {
	case o.byCount():
		s.warn(CodeIDsUncertain, "granted by count: %s", o.uncertain().Message)
	case looksBusy != nil:
		s.warn(CodeBusy, "GPU %s of %s looks busy in a snapshot %s", some(looksBusy), e.Server, o.fresh.age(s.caller.Now))
	case unsure != nil:
		s.warn(CodeIDsUncertain, "an open allocation on %s has no gpu_ids, and may be on GPU %s", e.Server, some(unsure))
	case o.rank.Availability == BusyNow && e.GPUCount > 0:
		s.warn(CodeBusy, "%s looks busy: %s", e.Server, o.rank.Reasons[0])
	}
	return s.append(e)
}

// newID counts on from the nonce past any id that is open.
func (s *Site) newID() string {
	for n, _ := strconv.ParseUint(s.caller.Nonce[:12], 16, 64); ; n++ {
		id := fmt.Sprintf("a-%012x", n&(1<<48-1))
		if !slices.ContainsFunc(s.open, func(a ledger.Allocation) bool { return a.ID == id }) {
			return id
		}
	}
}
