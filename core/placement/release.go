package placement

import (
	"slices"

	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// allocation finds an open allocation, or adds why not to the faults.
func (s *Site) allocation(id string, f *faults) (ledger.Allocation, bool) {
	if i := slices.IndexFunc(s.open, func(a ledger.Allocation) bool { return a.ID == id }); i >= 0 {
		if s.caller.Restricted && s.open[i].User != s.caller.User {
			f.add(reason.Forbidden, "alloc", "%s is not yours; only an admin may touch it", describe(s.open[i]))
			return s.open[i], false
		}
		return s.open[i], true
	}
	if f.required("alloc", id); id != "" {
		ids := make([]string, len(s.open))
		for i, a := range s.open {
			ids[i] = a.ID
		}
		f.add(CodeNotOpen, "alloc", "no open allocation with alloc_id %q%s; `berth status` lists the open ones", id, suggest.Hint(id, ids))
	}
	return ledger.Allocation{}, false
}

func (s *Site) isAnothers(a ledger.Allocation) bool { return a.User != "" && a.User != s.caller.User }

// LinkRequest ties an allocation to the work that uses it, so that its end can be proved.
type LinkRequest struct {
	Alloc     string          `json:"alloc"`
	RunID     string          `json:"run_id,omitempty"`
	RunsRoot  string          `json:"runs_root,omitempty" jsonschema:"The outputs folder that the run writes to, if not the store's"`
	JobID     string          `json:"job_id,omitempty" jsonschema:"A Slurm job"`
	PID       int             `json:"pid,omitempty"`
	Process   *ledger.Process `json:"process,omitempty" jsonschema:"What tells the process from a later one with its pid"`
	RequestID string          `json:"request_id,omitempty" jsonschema:"A repeat with the same id, or of the last link, writes nothing"`
}

// Link records a run, a job or a process.
func (s *Site) Link(req LinkRequest) (ledger.Entry, error) {
	var f faults
	a, found := s.allocation(req.Alloc, &f)
	f.text("run_id", req.RunID)
	f.text("runs_root", req.RunsRoot)
	f.text("job_id", req.JobID)
	f.text("request_id", req.RequestID)
	if p := req.Process; p != nil {
		f.text("process", p.Host+p.MachineID+p.BootID+p.Namespace+p.Start)
	}
	switch {
	case req.RunID == "" && req.JobID == "" && req.PID == 0:
		f.add(reason.MissingField, "run_id", "give at least one of run_id, job_id and pid")
	case req.RunsRoot != "" && req.RunID == "":
		f.add(reason.MissingField, "run_id", "runs_root needs a run_id")
	case req.PID < 0 || req.PID > 1<<31-1:
		f.add(reason.InvalidField, "pid", "pid must be a process id")
	case req.PID > 0 && req.Process == nil:
		f.add(reason.InvalidField, "pid", "pid %d is not a running process on this machine; link it from the machine that runs it", req.PID)
	}
	if !found || f != nil {
		return ledger.Entry{}, reason.Refusal(f)
	}
	link := s.linkOf(req)
	if earlier, repeated, err := repeatedLink(a, link); repeated || err != nil {
		return earlier, err
	}
	if a.LinkBytes() > maxLinkBytes {
		return ledger.Entry{}, reason.Refuse(reason.TooLarge,
			"the links of %s fill %d MiB; release it, and allocate again", a.ID, maxLinkBytes>>20)
	}
	if s.isAnothers(a) {
		s.warn(CodeNotOwner, "%s belongs to another user, and is released once all its links are over", describe(a))
	}
	return s.append(link), nil
}

// maxLinkBytes bounds what one open allocation adds to every decision.
const maxLinkBytes = 4 << 20

// linkOf is the entry for a valid request. Its fields are merged into the allocation,
// so it has no "user" or "request_id", which would replace the allocation's own.
func (s *Site) linkOf(req LinkRequest) ledger.Fields {
	link := ledger.Fields{
		Op:            "link",
		AllocID:       req.Alloc,
		LinkedBy:      s.caller.User,
		LinkRequestID: s.storableKey(req.RequestID),
		RunID:         s.storableName("run_id", req.RunID),
		RunsRoot:      s.storableName("runs_root", req.RunsRoot),
		JobID:         s.storableName("job_id", req.JobID),
		PID:           req.PID,
	}
	if req.Process != nil {
		p := *req.Process
		for _, text := range []*string{&p.Host, &p.MachineID, &p.BootID, &p.Namespace, &p.Start} {
			*text = s.storableName("process", *text)
		}
		link.Process = &p
	}
	return link
}

// ReleaseRequest closes an allocation.
type ReleaseRequest struct {
	Alloc     string  `json:"alloc"`
	Outcome   string  `json:"outcome" jsonschema:"COMPLETED, RUN_FAILED, RUN_HALTED, SKIPPED or ENDED"`
	Force     bool    `json:"force,omitempty" jsonschema:"Release another user's allocation; needs a reason"`
	Reason    string  `json:"reason,omitempty"`
	EndedAt   float64 `json:"ended_at,omitempty" jsonschema:"When the work really ended, in Unix seconds; it affects only usage and cost"`
	RequestID string  `json:"request_id,omitempty" jsonschema:"A repeat with the same id within a day returns the same entry"`
}

// Release closes an allocation with a final outcome.
func (s *Site) Release(req ReleaseRequest) (ledger.Entry, error) {
	outcome, final := ledger.Outcome(req.Outcome)
	release := ledger.Fields{
		Op: "release", AllocID: req.Alloc, User: s.caller.User,
		Outcome: outcome, EndedAt: req.EndedAt, RequestID: s.storableKey(req.RequestID),
	}
	if earlier, repeated, err := s.repeatedRelease(release); repeated || err != nil {
		return earlier, err
	}
	var f faults
	a, found := s.allocation(req.Alloc, &f)
	if f.required("outcome", req.Outcome); !final && req.Outcome != "" {
		f.add(CodeBadOutcome, "outcome", "outcome %q is not a final state; release once the work is over, with COMPLETED, RUN_FAILED, RUN_HALTED, SKIPPED or ENDED", req.Outcome)
	}
	f.text("reason", req.Reason)
	f.text("request_id", req.RequestID)
	forced := found && s.isAnothers(a)
	if forced && (!req.Force || req.Reason == "") {
		f.add(CodeNotOwner, "force", "%s belongs to %s; to release it anyway give --force and a --reason, which is recorded", a.ID, a.User)
	}
	if found && req.EndedAt != 0 && !(req.EndedAt > a.T-1 && req.EndedAt <= s.caller.Now+clockSkew) {
		f.add(reason.InvalidField, "ended_at", "ended_at must lie between the start of the allocation, %s ago, and now", duration(s.caller.Now-a.T))
	}
	if f != nil {
		return ledger.Entry{}, reason.Refusal(f)
	}
	release.Forced, release.Reason = forced, s.storableProse("reason", req.Reason)
	return s.append(release), nil
}

func releaseCommand(id, outcome string) string {
	return shell.Line("berth", "release", "--alloc", id, "--outcome", outcome)
}
