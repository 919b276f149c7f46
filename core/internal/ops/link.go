package ops

import (
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// LinkRequest ties an allocation to the work that uses it, so that its end can be proved.
type LinkRequest struct {
	Alloc     string          `json:"alloc"`
	RunID     string          `json:"run_id,omitempty"`
	RunsRoot  string          `json:"runs_root,omitempty" jsonschema:"The outputs folder that the run writes to, if not the store's"`
	JobID     string          `json:"job_id,omitempty" jsonschema:"A Slurm job, as sbatch prints it"`
	PID       int             `json:"pid,omitempty"`
	Process   *ledger.Process `json:"process,omitempty" jsonschema:"What tells the process from a later one with its pid"`
	RequestID string          `json:"request_id,omitempty" jsonschema:"A repeat with the same id, or of the last link, writes nothing"`
	Force     bool            `json:"force,omitempty" jsonschema:"Link another user's allocation"`
}

// Link records a run, a job or a process.
func (s *Site) Link(req LinkRequest) (ledger.Entry, error) {
	var f field.Faults
	a := s.allocation(&f, req.Alloc)
	f.Text("run_id", req.RunID)
	f.Text("runs_root", req.RunsRoot)
	f.Text("job_id", req.JobID)
	f.Text("request_id", req.RequestID)
	checkProcess(&f, req.PID, req.Process)
	switch {
	case req.RunID == "" && req.JobID == "" && req.PID == 0:
		f.Add(reason.MissingField, "run_id", "give at least one of run_id, job_id and pid")
	case req.RunsRoot != "" && req.RunID == "":
		f.Add(reason.MissingField, "run_id", "runs_root needs a run_id")
	}
	if a != nil && s.isAnothers(a) && !req.Force {
		f.Add(codes.NotOwner, "force", "%s belongs to %s, and would be released once what is linked is over",
			a.ID, a.User).Hint = "to link it anyway give --force"
	}
	if a != nil && req.JobID != "" {
		req.JobID = s.jobID(&f, a, req.JobID)
	}
	if f != nil {
		return ledger.Entry{}, f.Err()
	}
	link := s.linkOf(req)
	if earlier, repeated, err := repeatedLink(a, link); repeated || err != nil {
		return earlier, err
	}
	if a.LinkBytes() > maxLinkBytes {
		return ledger.Entry{}, reason.New(reason.TooLarge, "the links of %s fill %d MiB", a.ID, maxLinkBytes>>20).
			WithHint("release it, and allocate again").Refusal()
	}
	return s.append(link), nil
}

func checkProcess(f *field.Faults, pid int, p *ledger.Process) {
	switch {
	case pid < 0 || pid > 1<<31-1:
		f.Add(reason.InvalidField, "pid", "pid must be a process id")
	case p != nil:
		f.Text("process", p.Host+p.MachineID+p.BootID+p.Namespace+p.Start)
	case pid > 0:
		unseen := f.Add(reason.InvalidField, "pid", "pid %d is not a running process on this machine", pid)
		unseen.Hint = "link it from the machine that runs it"
	}
}

// jobID is a job's in the form to store. On a server that is no Slurm cluster, any text may name a job.
func (s *Site) jobID(f *field.Faults, a *ledger.Allocation, given string) string {
	if ref, ok := health.ParseJobRef(given); ok {
		return ref.String()
	}
	if e := s.lab.Named(a.Server); e != nil && e.Kind == registry.Slurm {
		f.Add(codes.BadJobID, "job_id", "job_id is not a Slurm job's, such as 730, 730_2 or 730;CLUSTER").
			Hint = "give what `sbatch --parsable` printed"
	} else {
		s.warn(codes.BadJobID, "job_id is not a Slurm job's, so nothing can prove it over").
			Hint = "release the allocation yourself once the work ends"
	}
	return given
}

// maxLinkBytes bounds what one open allocation adds to every decision.
const maxLinkBytes = 4 << 20

// linkOf is the entry for a valid request. Its fields are merged into the allocation,
// so it has no "user" or "request_id", which would replace the allocation's own.
func (s *Site) linkOf(req LinkRequest) ledger.Fields {
	return ledger.Fields{
		Op:            "link",
		AllocID:       req.Alloc,
		LinkedBy:      s.caller.User,
		LinkRequestID: s.storableKey(req.RequestID),
		RunID:         s.storableName("run_id", req.RunID),
		RunsRoot:      s.storableName("runs_root", req.RunsRoot),
		JobID:         s.storableName("job_id", req.JobID),
		PID:           req.PID,
		Process:       s.storableProcess(req.Process),
	}
}

func (s *Site) storableProcess(given *ledger.Process) *ledger.Process {
	if given == nil {
		return nil
	}
	p := *given
	for _, text := range []*string{&p.Host, &p.MachineID, &p.BootID, &p.Namespace, &p.Start} {
		*text = s.storableName("process", *text)
	}
	return &p
}
