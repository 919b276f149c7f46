package ops

import (
	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/health"
	"github.com/berth/berth/core/internal/jobs"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Link records a run, a job or a process.
func (d *Draft) Link(req placement.LinkRequest) (ledger.Entry, error) {
	var f field.Faults
	a := d.allocation(&f, req.Alloc)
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
	if a != nil && d.isAnothers(a) && !req.Force {
		f.Add(placement.CodeNotOwner, "force", "%s belongs to %s, and would be released once what is linked is over",
			a.ID, a.User).Hint = "to link it anyway give --force"
	}
	if a != nil && req.JobID != "" {
		req.JobID = d.jobID(&f, a, req.JobID)
	}
	var runner ledger.Runner
	if req.Job != nil {
		var j *jobs.Job
		if runner, j = d.runnerOf(&f, d.roster(), *req.Job); j != nil && j.IsClosed() {
			jobOver(&f, j)
		}
	}
	if f != nil {
		return ledger.Entry{}, f.Err()
	}
	link := d.workOf(req)
	link.Runner = runner
	if earlier, repeated, err := repeatedLink(a, link); repeated || err != nil {
		return earlier, err
	}
	if a.LinkBytes() > maxLinkBytes {
		return ledger.Entry{}, reason.New(reason.TooLarge, "the links of %s fill %d MiB", a.ID, maxLinkBytes>>20).
			WithHint("release it, and allocate again").Refusal()
	}
	return d.append(ledger.Link{Header: ledger.Header{AllocID: a.ID}, Work: link}), nil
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
func (d *Draft) jobID(f *field.Faults, a *ledger.Allocation, given string) string {
	if ref, ok := health.ParseJobRef(given); ok {
		return ref.String()
	}
	if e := d.lab.Named(a.Server); e != nil && e.Kind == placement.Slurm {
		f.Add(placement.CodeBadJobID, "job_id", "job_id is not a Slurm job's, such as 730, 730_2 or 730;CLUSTER").
			Hint = "give what `sbatch --parsable` printed"
	} else {
		d.warn(placement.CodeBadJobID, "job_id is not a Slurm job's, so nothing can prove it over").
			Hint = "release the allocation yourself once the work ends"
	}
	return given
}

// maxLinkBytes bounds what one open allocation adds to every decision.
const maxLinkBytes = 4 << 20

// workOf is what a valid request links, fit to store.
func (d *Draft) workOf(req placement.LinkRequest) ledger.Work {
	return ledger.Work{
		LinkedBy:      d.Caller.User,
		LinkRequestID: d.storableKey(req.RequestID),
		RunID:         d.storableName("run_id", req.RunID),
		RunsRoot:      d.storableName("runs_root", req.RunsRoot),
		JobID:         d.storableName("job_id", req.JobID),
		PID:           req.PID,
		Process:       d.storableProcess(req.Process),
	}
}

func (d *Draft) storableProcess(given *ledger.Process) *ledger.Process {
	if given == nil {
		return nil
	}
	p := *given
	for _, text := range []*string{&p.Host, &p.MachineID, &p.BootID, &p.Namespace, &p.Start} {
		*text = d.storableName("process", *text)
	}
	return &p
}
