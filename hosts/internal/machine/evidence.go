package machine

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

const maxRunFile = 4 << 20

// Witness gathers evidence. What it cannot see, it leaves out, and so nothing is released for it.
type Witness struct {
	// Outputs is the folder that holds the store's own run files.
	Outputs string
	// Trouble hears why a cluster could not be asked.
	Trouble func(error)
}

// Look fills in all of a plan.
func (w Witness) Look(ctx context.Context, plan placement.Plan) placement.Plan {
	plan.Files = w.read(plan.Files)
	for i, cluster := range plan.Clusters {
		plan.Clusters[i].Output, plan.Clusters[i].Queries = w.ask(ctx, cluster), nil
	}
	for i, sighting := range plan.Processes {
		plan.Processes[i] = Sight(sighting.PID)
	}
	if len(plan.Processes) > 0 {
		plan.Observer = Sight(os.Getpid()).Seen
	}
	_, plan.UTCOffset = time.Now().Zone()
	return plan
}

// LookAtOwnFiles reads nothing outside Outputs and runs nothing, as a server must for the plans that its callers shape.
func (w Witness) LookAtOwnFiles(_ context.Context, plan placement.Plan) placement.Plan {
	root, err := os.OpenRoot(w.Outputs)
	if err != nil {
		return placement.Plan{}
	}
	defer root.Close() //nolint:errcheck // it was only read
	var found []placement.RunFile
	for _, file := range plan.Files {
		if info, err := root.Stat(file.Path); file.Root == "" && err == nil && info.Mode().IsRegular() {
			found = append(found, file)
		}
	}
	return placement.Plan{Files: w.read(found)}
}

func (w Witness) read(wanted []placement.RunFile) (found []placement.RunFile) {
	for _, file := range wanted {
		path := filepath.Join(cmp.Or(file.Root, w.Outputs), file.Path)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && file.IsPlanned() {
			file.Content, file.Only, file.Modified = linesOf(path, file.Only), nil, ledger.Seconds(info.ModTime())
			found = append(found, file)
		}
	}
	return found
}

// linesOf returns nothing of a file that it cannot read to the end, since a later line can undo an earlier.
func linesOf(path string, only []string) (kept []byte) {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close() //nolint:errcheck // it was only read
	lines := bufio.NewScanner(f)
	lines.Buffer(nil, maxRunFile)
	for lines.Scan() && len(kept) <= maxRunFile {
		if only == nil || slices.ContainsFunc(only, func(text string) bool { return bytes.Contains(lines.Bytes(), []byte(text)) }) {
			kept = append(append(kept, lines.Bytes()...), '\n')
		}
	}
	if lines.Err() != nil || len(kept) > maxRunFile {
		return nil
	}
	return kept
}

func (w Witness) ask(ctx context.Context, cluster placement.Cluster) []byte {
	var first error
	for _, commands := range cluster.Queries {
		var joined []byte
		var err error
		for i := 0; i < len(commands) && err == nil; i++ {
			var output []byte
			output, err = run(ctx, commands[i])
			joined = append(joined, output...)
		}
		if err == nil {
			return joined
		}
		first = cmp.Or(first, err)
	}
	if first != nil && w.Trouble != nil {
		w.Trouble(fmt.Errorf("the jobs on %s were not checked: %w; give sacct's output to `berth reconcile --server %[1]s --from-sacct FILE`", cluster.Server, first))
	}
	return nil
}
