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

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Witness gathers evidence. It marks what it cannot read, and nothing is released for that.
type Witness struct {
	// Outputs is the folder that holds the store's own run files.
	Outputs string
}

// Look fills in all of a plan.
func (w Witness) Look(ctx context.Context, plan placement.Plan) placement.Plan {
	plan.Files = readRunFiles(plan.Files, func(file placement.RunFile) (*os.File, error) {
		return os.OpenFile(filepath.Join(cmp.Or(file.Root, w.Outputs), file.Path), openFlags, 0)
	})
	for i, cluster := range plan.Clusters {
		plan.Clusters[i] = ask(ctx, cluster)
	}
	for i, sighting := range plan.Processes {
		plan.Processes[i] = Sight(sighting.PID)
	}
	if len(plan.Processes) > 0 {
		plan.Observer = Sight(os.Getpid()).Seen
		own := Ancestors()
		for i, sighting := range plan.Processes {
			plan.Processes[i].Ancestor = slices.Contains(own, sighting.PID)
		}
	}
	plan.Remnants = findRemnants(plan)
	_, plan.UTCOffset = time.Now().Zone()
	return plan
}

// LookAtOwnFiles reads nothing outside Outputs and runs nothing, as a server must for the plans that its callers shape.
func (w Witness) LookAtOwnFiles(_ context.Context, plan placement.Plan) placement.Plan {
	own := slices.DeleteFunc(plan.Files, func(file placement.RunFile) bool { return file.Root != "" })
	return placement.Plan{Files: readRunFiles(own, func(file placement.RunFile) (*os.File, error) {
		root, err := os.OpenRoot(w.Outputs)
		if err != nil {
			return nil, err
		}
		defer root.Close() //nolint:errcheck // it was only read
		return root.OpenFile(file.Path, openFlags, 0)
	})}
}

// openFlags keeps a pipe in a file's place from blocking the open.
const openFlags = os.O_RDONLY | syscall.O_NONBLOCK

// readRunFiles leaves out those that do not exist.
func readRunFiles(wanted []placement.RunFile, open func(placement.RunFile) (*os.File, error)) []placement.RunFile {
	var found []placement.RunFile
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

func fill(file placement.RunFile, f *os.File) placement.RunFile {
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
func ask(ctx context.Context, cluster placement.Cluster) placement.Cluster {
	answer := placement.Cluster{Server: cluster.Server, Name: cluster.Name, QueueOnly: cluster.QueueOnly}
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
