package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/urfave/cli/v2"
)

func snapshotCommand() *cli.Command {
	return &cli.Command{
		Name: "snapshot", Usage: "record what a server's GPUs are doing",
		Description: `Reads the output of nvidia-smi, amd-smi, rocm-smi, sinfo or scontrol show node.

berth snapshot --server desk --probe
berth snapshot --server desk --probe --every 60s
ssh atlas "$(berth snapshot --server atlas --print-command)" | berth snapshot --server atlas --from -`,
		Flags: []cli.Flag{
			stringFlag("server", "the server's `NAME`"),
			boolFlag("probe", "run the query on this machine"),
			stringFlag("from", "read a capture from `FILE`, or - for stdin"),
			stringFlag("from-nvidia-smi", "the same as --from `FILE`"),
			boolFlag("print-command", "print the line to run on the server"),
			stringFlag("vendor", "with --print-command, for a server that has both: `nvidia` or amd"),
			stringFlag("taken-at", "the `TIME` of the capture (default: when its file was last modified)"),
			stringFlag("every", "with --probe, repeat at this `DURATION` until stopped"),
		},
		Action: action(snapshot),
	}
}

func snapshot(in *invocation) (err error) {
	req := placement.SnapshotRequest{
		Server: in.required("server"), TakenAt: in.instant("taken-at"), MaxAge: in.seconds("max-age"),
	}
	sources := slices.DeleteFunc([]string{"probe", "from", "from-nvidia-smi", "print-command"}, func(name string) bool {
		return !in.IsSet(name)
	})
	every := in.duration("every")
	if len(sources) != 1 {
		in.complain("give one of --probe, --from, --from-nvidia-smi and --print-command")
	}
	if in.IsSet("every") && (!in.Bool("probe") || every < time.Second || in.IsSet("taken-at")) {
		in.complain("--every takes at least 1s, and goes with --probe alone")
	}
	if in.IsSet("vendor") && !in.Bool("print-command") {
		in.complain("--vendor goes with --print-command")
	}
	switch {
	case in.Bool("print-command"):
		probe, err := do(in, core.Probe, placement.ProbeRequest{Server: req.Server, Vendor: in.String("vendor")})
		if err != nil {
			return err
		}
		return emitText(probe.Line + "\n")
	case every > 0:
		return probeEvery(in, req, every)
	case in.Bool("probe"):
		return probeOnce(in, req)
	}
	req.Capture, req.Modified, err = in.input(cmp.Or(in.String("from"), in.String("from-nvidia-smi")), capture.MaxBytes)
	if err != nil {
		return err
	}
	stored, err := do(in, core.Snapshot, req)
	if err != nil {
		return err
	}
	return showSnapshot(in, stored)
}

func showSnapshot(in *invocation, stored placement.Stored) error {
	if in.caller.OneMachine {
		stored.Path = filepath.Join(in.outputs(), stored.Path)
	}
	return show(in, stored, view.Snapshot)
}

func probeOnce(in *invocation, req placement.SnapshotRequest) error {
	if err := in.connect(); err != nil {
		return err
	}
	a, err := in.service.Probe(in.Context.Context, in.caller, req)
	stored := printWarnings(in, a)
	switch {
	case err == nil:
		return showSnapshot(in, stored)
	case stored.Server == "":
		return writeError{err}
	}
	return fmt.Errorf("only one vendor's GPUs were recorded: %w", err)
}

// probeEvery outlasts a driver or a server that is down for a while. It stops only for a first try that is refused.
func probeEvery(in *invocation, req placement.SnapshotRequest, every time.Duration) error {
	ctx, stop := interruptible(in.Context.Context)
	defer stop()
	in.Context.Context = ctx
	ticks := time.Tick(every)
	for first := true; ; first = false {
		err := probeOnce(in, req)
		if first && (reason.Of(err) != nil || in.service == nil) {
			return err
		}
		if err != nil && ctx.Err() == nil {
			in.note("warning: %s", err)
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
	}
}
