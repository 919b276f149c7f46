package ops

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// AllocateRequest books GPUs.
type AllocateRequest struct {
	schedule.Requirement
	Server      string   `json:"server,omitempty" jsonschema:"Without it, the best candidate that is not busy is taken"`
	GPUIDs      []string `json:"gpu_ids,omitempty" jsonschema:"Exactly these GPUs of the server"`
	Reason      string   `json:"reason,omitempty"`
	RequestID   string   `json:"request_id,omitempty" jsonschema:"A repeat with the same id returns the same allocation"`
	SkipQueue   bool     `json:"skip_queue,omitempty" jsonschema:"Go ahead of those who wait; the ledger records it"`
	NeedIDs     bool     `json:"need_ids,omitempty" jsonschema:"Refuse where the grant could only be by count"`
	Reservation string   `json:"reservation_id,omitempty" jsonschema:"Claim this reservation"`
	ForUser     string   `json:"for_user,omitempty" jsonschema:"Book in another user's name, as for their stray; the ledger records who did"`
	// Inherited comes from CUDA_VISIBLE_DEVICES.
	Inherited []string `json:"inherited,omitempty" jsonschema:"GPUs to which the caller is confined already; others are granted with a warning"`
	// InSlurmJob is set where that variable is Slurm's doing.
	InSlurmJob bool `json:"in_slurm_job,omitempty" jsonschema:"The inherited GPUs are a Slurm job's, so no others are granted"`
	// Visible comes from a probe of the caller's own.
	Visible []string        `json:"visible,omitempty" jsonschema:"UUIDs of the cards in the caller's own order, where that is not the registry's"`
	PID     int             `json:"pid,omitempty" jsonschema:"A process of the caller's machine, to link in the same write"`
	Process *ledger.Process `json:"process,omitempty" jsonschema:"What tells it from a later one with its pid"`
	// Evidence lets a refusal say which of the allocations in its way are over.
	Evidence *health.Plan `json:"evidence,omitempty"`
}

// Allocate chooses and books in one step.
func (s *Site) Allocate(req AllocateRequest) (ledger.Entry, error) {
	if err := s.actFor(req.ForUser); err != nil {
		return ledger.Entry{}, err
	}
	scene, d, err := s.read(req)
	if err != nil {
		return ledger.Entry{}, err
	}
	queue := s.openQueue()
	entry, repeated, err := s.repeat(d)
	switch {
	case err != nil:
		return ledger.Entry{}, err
	case repeated:
		s.shareGrant(queue, entry.AllocID)
		s.saveQueue(queue)
		return s.asSeenWith(entry, d.Visible), nil
	}
	if early := s.tooEarly(d); early != nil {
		return ledger.Entry{}, early.WithHint("add --wait to claim it then").Refusal()
	}
	ahead := s.aheadOfNewcomer(scene, d.need)
	s.boundClaim(scene, d, ahead)
	verdicts := s.evaluate(scene.Behind(d.behind(ahead)), d.servers, d.need)
	if best := schedule.Best(verdicts); best != nil {
		return s.asSeenWith(s.grant(scene, d, best, 0), d.Visible), nil
	}
	return ledger.Entry{}, append(refusalOf(verdicts, true), s.leaksAmong(holdersIn(verdicts), req.Evidence)...)
}

// actFor makes the rest of the decision another user's, under that user's limits.
func (s *Site) actFor(user string) error {
	var f field.Faults
	switch {
	case user == "" || user == s.caller.User:
		return nil
	case s.caller.Restricted:
		f.Add(reason.Forbidden, "for_user", "only an admin may book for another user")
	default:
		f.Required("for_user", strings.TrimSpace(user))
		s.agent, s.caller.User = s.caller.User, s.storableKey(strings.TrimSpace(user))
	}
	return f.Err()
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

func (s *Site) leaksAmong(holders []*ledger.Allocation, evidence *health.Plan) (leaks []reason.Reason) {
	if evidence == nil {
		return nil
	}
	judge, _ := health.NewJudge(*evidence, s.caller.Now)
	for _, a := range holders {
		if end, life := s.endOf(a, judge); end != nil && life == "" {
			leaks = append(leaks, s.leak(a, *end))
		}
	}
	return leaks
}

// refusalOf says a reason of the policy only once, since it is the same on every server.
func refusalOf(verdicts []*schedule.Verdict, withStarts bool) (all reason.Refusal) {
	said := map[reason.Code]bool{}
	for _, v := range verdicts {
		reasons := slices.DeleteFunc(v.Reasons(), func(r reason.Reason) bool { return said[r.Code] })
		for i, r := range reasons {
			if r.Code == codes.OverLimit || r.Code == codes.OverMaxFor {
				said[r.Code] = true
			} else {
				reasons[i].Message = "cannot allocate on " + v.Name + ": " + r.Message
			}
		}
		if withStarts && len(reasons) > 0 && !v.CanNeverFit() {
			start, last := v.Start(), &reasons[len(reasons)-1]
			last.Message += "; " + start.Sentence(v.Now)
			last.ExpectedStart = *cmp.Or(start.ExpectedStart, new(0.0))
		}
		all = append(all, reasons...)
	}
	return all
}

func (s *Site) grant(scene *schedule.Scene, d demand, v *schedule.Verdict, waited float64) ledger.Entry {
	s.recordMoves(scene, v.Entry, d.need.Claims)
	offer := v.Offer()
	e := ledger.Fields{
		Op:            "allocate",
		AllocID:       s.newID("a-", func(id string) bool { return s.lab.Allocation(id) != nil }),
		User:          s.caller.User,
		BookedBy:      s.agent,
		Server:        v.Name,
		Pkg:           d.Pkg,
		ExpID:         d.Exp,
		Reason:        d.Reason,
		GPUCount:      d.need.Count,
		GPUType:       offer.GPUType,
		GPUIDs:        offer.GPUIDs,
		Devices:       offer.Devices,
		Mixed:         v.Mixed && offer.GPUIDs != nil,
		Sbatch:        offer.Sbatch,
		RequestID:     d.RequestID,
		SkipQueue:     d.SkipQueue,
		Waited:        math.Round(max(0, waited)*1000) / 1000,
		ReservationID: d.need.Claims,
	}
	if v.Kind == registry.Slurm {
		e.GPUIDs = d.GPUIDs
	} else if offer.Vendor == capture.AMD || d.need.Count == 0 {
		e.Vendor = string(offer.Vendor)
	}
	if d.RequestID != "" {
		e.RequestHash, e.RequestFor = d.hash, d.For
	}
	if d.PID > 0 {
		e.PID, e.Process = d.PID, s.storableProcess(d.Process)
	}
	var ofTheEnd []reason.Reason
	e.ExpectedEnd, ofTheEnd = v.Deadline()
	s.Warnings = slices.Concat(s.Warnings, v.Caveats(), ofTheEnd, d.cutShort())
	return s.append(e)
}

// newID counts on from the nonce past any id that is in use.
func (s *Site) newID(prefix string, isInUse func(string) bool) string {
	for n, _ := strconv.ParseUint(s.caller.Nonce[:12], 16, 64); ; n++ {
		if id := fmt.Sprintf("%s%012x", prefix, n&(1<<48-1)); !isInUse(id) {
			return id
		}
	}
}
