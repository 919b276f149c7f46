package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
)

func snapshotCommand() *cli.Command {
	return &cli.Command{
		Name: "snapshot", Usage: "record what a server's GPUs are doing",
		Description: `Reads the output of nvidia-smi, amd-smi, rocm-smi, sinfo or scontrol show node.

berth snapshot --server desk --probe
berth snapshot --server desk --probe --every 60s --reconcile
ssh atlas "$(berth snapshot --server atlas --print-command)" | berth snapshot --server atlas --from -`,
		Flags: []cli.Flag{
			option.String("server", "the server's `NAME`"),
			option.Bool("probe", "run the query on this machine"),
			option.String("from", "read a capture from `FILE`, or - for stdin"),
			option.String("from-nvidia-smi", "the same as --from `FILE`"),
			option.Bool("print-command", "print the line to run on the server"),
			option.String("vendor", "with --print-command, for a server that has both: `nvidia` or amd"),
			option.String("taken-at", "the `TIME` of the capture (default: when its file was last modified)"),
			option.String("every", "with --probe, repeat at this `DURATION` until stopped"),
			option.Bool("reconcile", "with --probe, then release what this machine proves over on that server"),
		},
		Action: action(snapshot),
	}
}

func snapshot(in *invocation) (err error) {
	req := placement.SnapshotRequest{
		Server: in.Required("server"), TakenAt: in.Instant("taken-at"), MaxAge: in.Seconds("max-age"),
	}
	sources := slices.DeleteFunc([]string{"probe", "from", "from-nvidia-smi", "print-command"}, func(name string) bool {
		return !in.IsSet(name)
	})
	every := in.Duration("every")
	req.Every = every.Seconds()
	if len(sources) != 1 {
		in.Complain("give one of --probe, --from, --from-nvidia-smi and --print-command")
	}
	canRepeat := in.Bool("probe") && every >= time.Second && !in.IsSet("taken-at")
	if in.IsSet("every") && !canRepeat {
		in.Complain("--every takes at least 1s, and goes with --probe alone")
	}
	if in.Bool("reconcile") && !in.Bool("probe") {
		in.Complain("--reconcile goes with --probe")
	}
	if in.IsSet("vendor") && !in.Bool("print-command") {
		in.Complain("--vendor goes with --print-command")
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
		stored.Path = filepath.Join(in.Places().RunsFolder(), stored.Path)
	}
	return show(in, stored, view.Snapshot)
}

func probeOnce(in *invocation, req placement.SnapshotRequest) error {
	if err := in.connect(); err != nil {
		return err
	}
	a, err := in.service.Probe(in.Context.Context, in.caller, req)
	stored := printWarnings(in, a)
	// A driver that has failed is no reason to leave dead holders in place.
	isElsewhere := reason.Of(err).Has(placement.CodeNotHere) || reason.Of(err).Has(placement.CodeUnknownServer)
	if in.Bool("reconcile") && !isElsewhere {
		reconcileHere(in, req.Server)
	}
	switch {
	case err == nil:
		return showSnapshot(in, stored)
	case stored.Server == "":
		return writeError{err}
	}
	return fmt.Errorf("only one vendor's GPUs were recorded: %w", err)
}

func reconcileHere(in *invocation, server string) {
	req := placement.ReconcileRequest{Server: server, Apply: true}
	done, err := do(in, core.Reconcile, req)
	for _, e := range done.Releases {
		in.Note("released %s, since %s", e.AllocID, e.Evidence)
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		in.Note("warning: nothing was reconciled: %s", err)
	}
}

// probeEvery outlasts a driver or a server that is down for a while. It stops only for a first try that is refused.
func probeEvery(in *invocation, req placement.SnapshotRequest, every time.Duration) error {
	ctx, stop := interruptible(in.Context.Context)
	defer stop()
	in.Context.Context = ctx
	ticks := time.Tick(every)
	for first := true; ; first = false {
		err := probeOnce(in, req)
		isHopeless := reason.Of(err) != nil || in.service == nil
		if first && isHopeless {
			return err
		}
		if err != nil && ctx.Err() == nil {
			in.Note("warning: %s", err)
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
	}
}
