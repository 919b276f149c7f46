package machine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/core/ledger"
)

// Observer gathers evidence. It marks what it cannot read, and nothing is released for that.
type Observer struct {
	// Outputs is the folder that holds the store's own run files.
	Outputs string
}

// Look fills in all of a plan.
func (w Observer) Look(ctx context.Context, plan evidence.Plan) evidence.Plan {
	seen := lookAtProcesses(plan, Ancestors)
	seen.Files = readRunFiles(plan.Files, func(file evidence.RunFile) (*os.File, error) {
		return os.OpenFile(filepath.Join(cmp.Or(file.Root, w.Outputs), file.Path), openFlags, 0)
	})
	for _, cluster := range plan.Clusters {
		seen.Clusters = append(seen.Clusters, ask(ctx, cluster))
	}
	seen.Proofs = prove(plan.Proofs)
	_, seen.UTCOffset = time.Now().Zone()
	return seen
}

// LookForOthers is Look for a server. Its callers shape the plan, so it runs nothing and reads nothing outside Outputs.
// Nor are the processes that started it theirs.
func (w Observer) LookForOthers(_ context.Context, plan evidence.Plan) evidence.Plan {
	seen := lookAtProcesses(plan, func() []int { return nil })
	own := slices.DeleteFunc(plan.Files, func(file evidence.RunFile) bool { return file.Root != "" })
	seen.Files = readRunFiles(own, func(file evidence.RunFile) (*os.File, error) {
		root, err := os.OpenRoot(w.Outputs)
		if err != nil {
			return nil, err
		}
		defer root.Close() //nolint:errcheck // it was only read
		return root.OpenFile(file.Path, openFlags, 0)
	})
	return seen
}

// lookAtProcesses fills in a plan's processes and remnants, and leaves the rest out.
func lookAtProcesses(plan evidence.Plan, ancestors func() []int) (seen evidence.Plan) {
	if len(plan.Processes) == 0 {
		return seen
	}
	callers := ancestors()
	seen.Observer = Sight(os.Getpid()).Seen
	for _, wanted := range plan.Processes {
		sighting := Sight(wanted.PID)
		sighting.Ancestor = slices.Contains(callers, wanted.PID)
		seen.Processes = append(seen.Processes, sighting)
	}
	seen.Remnants = findRemnants(plan.Remnants, seen, callers)
	return seen
}

// Sacct is the evidence that some output of sacct gives, for a server. Times without a zone are in this machine's.
func Sacct(server string, output []byte) evidence.Plan {
	_, offset := time.Now().Zone()
	return evidence.Plan{Clusters: []evidence.Cluster{{Server: server, Output: output}}, UTCOffset: offset}
}

// openFlags keeps a pipe in a file's place from blocking the open.
const openFlags = os.O_RDONLY | syscall.O_NONBLOCK

// readRunFiles leaves out those that do not exist.
func readRunFiles(wanted []evidence.RunFile, open func(evidence.RunFile) (*os.File, error)) []evidence.RunFile {
	var found []evidence.RunFile
	for _, file := range wanted {
		if !file.IsPlanned() {
			continue
		}
		f, err := open(file)
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ENAMETOOLONG):
		case err != nil:
			found = append(found, file.Failed(cmp.Or(errors.Unwrap(err), err)))
		default:
			found = append(found, fill(file, f))
			_ = f.Close() // it was only read
		}
	}
	return found
}

func fill(file evidence.RunFile, f *os.File) evidence.RunFile {
	info, err := f.Stat()
	if err != nil {
		return file.Failed(err)
	}
	if !info.Mode().IsRegular() {
		return file.Failed(errors.New("it is not a regular file"))
	}
	text := transform.NewReader(io.LimitReader(f, info.Size()), unicode.BOMOverride(transform.Nop))
	return file.Filled(text, ledger.Seconds(info.ModTime()))
}

// ask gives the output of the first of a cluster's queries that works, or else why the first did not.
func ask(ctx context.Context, cluster evidence.Cluster) evidence.Cluster {
	answer := evidence.Cluster{Server: cluster.Server, Name: cluster.Name, QueueOnly: cluster.QueueOnly}
	for _, commands := range cluster.Queries {
		output, err := runAll(ctx, commands)
		if err == nil {
			answer.Output, answer.Unread = output, ""
			break
		}
		answer.Unread = cmp.Or(answer.Unread, err.Error())
	}
	return answer
}
