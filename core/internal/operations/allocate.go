package operations

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/proof"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// AllocateRequest books GPUs.
type AllocateRequest struct {
	schedule.Requirement
	Server    string   `json:"server,omitempty" jsonschema:"Without it, the best candidate that is not busy is taken"`
	GPUIDs    []string `json:"gpu_ids,omitempty" jsonschema:"Exactly these GPUs of the server"`
	Reason    string   `json:"reason,omitempty"`
	RequestID string   `json:"request_id,omitempty" jsonschema:"A repeat with the same id returns the same allocation"`
	For       float64  `json:"for,omitempty" jsonschema:"Expected length in seconds; past it the allocation is overdue"`
	SkipQueue bool     `json:"skip_queue,omitempty" jsonschema:"Go ahead of those who wait; the ledger records it"`
	NeedIDs   bool     `json:"need_ids,omitempty" jsonschema:"Refuse where the grant could only be by count"`
	// Inherited comes from CUDA_VISIBLE_DEVICES.
	Inherited []string        `json:"inherited,omitempty" jsonschema:"GPUs to which the caller is confined already; others are granted with a warning"`
	PID       int             `json:"pid,omitempty" jsonschema:"A process of the caller's machine, to link in the same write"`
	Process   *ledger.Process `json:"process,omitempty" jsonschema:"What tells it from a later one with its pid"`
	// Evidence lets a refusal say which of the allocations in its way are over.
	Evidence *proof.Plan `json:"evidence,omitempty"`
}

// Allocate chooses and books in one step.
func (s *Site) Allocate(req AllocateRequest) (ledger.Entry, error) {
	var f field.Faults
	d := s.readDemand(&f, req)
	if f != nil {
		return ledger.Entry{}, f.Err()
	}
	queue := s.openQueue()
	entry, repeated, err := s.repeat(d)
	switch {
	case err != nil:
		return ledger.Entry{}, err
	case repeated:
		s.shareGrant(queue, entry.AllocID)
		s.saveQueue(queue)
		return entry, nil
	}
	verdicts := s.evaluate(d.servers, d.need, d.behind(queue.Line()))
	if best := bestOf(verdicts); best != nil {
		return s.grant(d, best), nil
	}
	return ledger.Entry{}, append(refusalOf(verdicts), s.leaksAmong(holdersIn(verdicts), req.Evidence)...)
}

// mostHolders bounds the allocations that a blocked request is told of.
const mostHolders = 64

// holdersIn are the linked allocations on the servers where a request could fit, were they gone.
func holdersIn(verdicts []*schedule.Verdict) (holders []*ledger.Allocation) {
	for _, v := range verdicts {
		for _, list := range [...][]*ledger.Allocation{v.Open, v.OnTwins} {
			for _, a := range list {
				if len(holders) < mostHolders && !v.CanNeverFit() && a.MayHaveWork() {
					holders = append(holders, a)
				}
			}
		}
	}
	return holders
}

func (s *Site) leaksAmong(holders []*ledger.Allocation, evidence *proof.Plan) (leaks []reason.Reason) {
	if evidence == nil {
		return nil
	}
	judge, _ := proof.NewJudge(*evidence, s.caller.Now)
	for _, a := range holders {
		if end, life := s.endOf(a, judge); end != nil && life == "" {
			leaks = append(leaks, s.leak(a, *end))
		}
	}
	return leaks
}

// A demand is a valid request for GPUs, whose texts are fit to store.
type demand struct {
	AllocateRequest
	need *schedule.Need
	// servers are those that the request would take.
	servers registry.Registry
	// hash is that of the request as it came.
	hash string
}

// behind is those of a line whom the demand must let go first.
func (d demand) behind(line schedule.Line) schedule.Line {
	if d.SkipQueue {
		return schedule.Line{}
	}
	return line
}

// readDemand adds what is wrong with the request to the faults. If there are any, the demand is not to be used.
func (s *Site) readDemand(f *field.Faults, req AllocateRequest) demand {
	f.Required("pkg", req.Pkg)
	f.Required("exp", req.Exp)
	need := schedule.ReadNeed(f, req.Requirement, req.GPUIDs)
	f.Text("reason", req.Reason)
	f.Text("request_id", req.RequestID)
	f.Amount("for", req.For)
	checkProcess(f, req.PID, req.Process)
	f.Text("inherited", strings.Join(req.Inherited, ","))
	if len(req.GPUIDs) > 0 && req.Server == "" && req.Here == nil {
		f.Add(reason.MissingField, "server", "gpu_ids needs a server").Hint = "give --server or --here"
	}
	if req.SkipQueue && s.caller.Restricted {
		f.Add(reason.Forbidden, "skip_queue", "only an admin may skip the queue")
	}
	if len(s.caller.Nonce) < 12 || strings.Trim(s.caller.Nonce, "0123456789abcdef") != "" {
		f.Add(reason.MissingField, "nonce", "the host gave no nonce of 12 hex digits to make an id from")
	}
	servers, err := s.considered(req.Server, req.Here)
	f.Include(err)
	if err == nil && len(servers) == 0 {
		f.Include(noServers().Refusal())
	}
	if *f != nil {
		return demand{}
	}

	// Whoever names a server or its GPUs gets them even if they look busy. That is how a running job is booked.
	need.AvoidsBusy = req.Server == "" && len(req.GPUIDs) == 0
	need.NeedsIDs = req.NeedIDs
	d := demand{AllocateRequest: req, need: need, servers: servers, hash: req.hash(need.Count)}
	need.Inherited = s.confinement(req.Inherited, servers)
	// Work that is expected to take some time must be allowed to.
	need.MinHours = max(req.MinHours, req.For/3600)
	d.MinHours = need.MinHours
	d.Pkg = s.storableName("pkg", req.Pkg)
	d.Exp = s.storableName("exp", req.Exp)
	d.GPUIDs = s.storableNames("gpu_ids", req.GPUIDs)
	d.Reason = s.storableProse("reason", req.Reason)
	d.RequestID = s.storableKey(req.RequestID)
	return d
}

// confinement is nil for GPUs that an open allocation has selected, as when one shell books twice.
func (s *Site) confinement(inherited []string, servers registry.Registry) []string {
	if len(inherited) == 0 {
		return nil
	}
	for _, e := range servers {
		for _, a := range s.lab.On(e.Name) {
			if slices.Equal(a.GPUIDs, inherited) || slices.Equal(a.Opening().Devices, inherited) {
				return nil
			}
		}
	}
	return inherited
}

// bestOf is nil if every server is blocked.
func bestOf(verdicts []*schedule.Verdict) (best *schedule.Verdict) {
	for _, v := range verdicts {
		if !v.Blocked() && (best == nil || schedule.ByPreference(v, best) < 0) {
			best = v
		}
	}
	return best
}

func refusalOf(verdicts []*schedule.Verdict) (all reason.Refusal) {
	for _, v := range verdicts {
		for _, r := range v.Reasons() {
			r.Message = "cannot allocate on " + v.Name + ": " + r.Message
			all = append(all, r)
		}
	}
	return all
}

func (s *Site) grant(d demand, v *schedule.Verdict) ledger.Entry {
	offer := v.Offer()
	e := ledger.Fields{
		Op:        "allocate",
		AllocID:   s.newID(),
		User:      s.caller.User,
		Server:    v.Name,
		Pkg:       d.Pkg,
		ExpID:     d.Exp,
		Reason:    d.Reason,
		GPUCount:  d.need.Count,
		GPUType:   offer.GPUType,
		GPUIDs:    offer.GPUIDs,
		Devices:   offer.Devices,
		Mixed:     v.Mixed && offer.GPUIDs != nil,
		Sbatch:    offer.Sbatch,
		RequestID: d.RequestID,
		SkipQueue: d.SkipQueue,
	}
	if v.Kind == registry.Slurm {
		e.GPUIDs = d.GPUIDs
	} else if offer.Vendor == capture.AMD {
		e.Vendor = string(capture.AMD)
	}
	if d.RequestID != "" {
		e.RequestHash = d.hash
	}
	if d.PID > 0 {
		e.PID, e.Process = d.PID, s.storableProcess(d.Process)
	}
	if d.For > 0 {
		e.ExpectedEnd = s.caller.Now + d.For
	}
	s.Warnings = append(s.Warnings, v.Caveats()...)
	return s.append(e)
}

// newID counts on from the nonce past any id that is open.
func (s *Site) newID() string {
	for n, _ := strconv.ParseUint(s.caller.Nonce[:12], 16, 64); ; n++ {
		if id := fmt.Sprintf("a-%012x", n&(1<<48-1)); s.lab.Allocation(id) == nil {
			return id
		}
	}
}
