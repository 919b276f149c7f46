package cli

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/machine"
)

func registerCommand() *cli.Command {
	return &cli.Command{
		Name: "register", Usage: "add servers, or replace those of the same names",
		Description: `Reads a server, or a list that is stored all or none, as JSON.

echo '{"name": "atlas", "kind": "ssh", "control": {"host": "atlas.lab.example"},
       "gpus": [{"type": "a100", "count": 4, "mem_gb": 80}]}' | berth register
berth register --file servers.json`,
		Flags: []cli.Flag{stringFlag("file", "read `FILE` in place of stdin")},
		Action: action(func(in *invocation) error {
			data, _, err := in.input(cmp.Or(in.String("file"), "-"), placement.MaxRegistryBytes)
			if err != nil {
				return err
			}
			return run(in, core.Register, placement.RegisterRequest{Servers: data}, func(
				s *view.Screen, r placement.Registered,
			) {
				view.Servers(s, r.Servers)
			})
		}),
	}
}

func listCommand() *cli.Command {
	return &cli.Command{
		Name: "list", Usage: "list the registered servers", Description: "berth list --format json",
		Action: action(func(in *invocation) error { return run(in, core.List, core.Nothing{}, view.Servers) }),
	}
}

func serviceCommand(op core.Op[placement.ServiceRequest, placement.Server]) *cli.Command {
	return &cli.Command{
		Name: op.Name, Usage: summary(op.Info),
		Description: `Open allocations stay open, and their holders are named.

berth disable --server atlas --reason "disk swap"
berth disable --server atlas --gpu-ids 3 --reason "ECC errors"
berth enable --server atlas --gpu-ids 3`,
		Flags: []cli.Flag{
			stringFlag("server", "the server's `NAME`"),
			listFlag("gpu-ids", "only the GPUs with these `IDS`, such as 0,1"),
			stringFlag("reason", "the `TEXT` that status shows"),
		},
		Action: action(func(in *invocation) error {
			req := placement.ServiceRequest{
				Server: in.required("server"), GPUIDs: in.list("gpu-ids"), Reason: in.String("reason"),
			}
			return run(in, op, req, func(s *view.Screen, server placement.Server) {
				view.Servers(s, []placement.Server{server})
			})
		}),
	}
}

func summary(op core.Info) string { return strings.ToLower(op.Summary[:1]) + op.Summary[1:] }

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
	switch {
	case in.Bool("print-command"):
		probe, err := do(in, core.Probe, placement.ProbeRequest{Server: req.Server})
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
	return record(in, req)
}

func record(in *invocation, req placement.SnapshotRequest) error {
	stored, err := do(in, core.Snapshot, req)
	if err != nil {
		return err
	}
	if in.caller.OneMachine {
		stored.Path = filepath.Join(in.outputs(), stored.Path)
	}
	return show(in, stored, view.Snapshot)
}

func probeOnce(in *invocation, req placement.SnapshotRequest) error {
	probe, err := do(in, core.Probe, placement.ProbeRequest{Server: req.Server, Here: machine.This()})
	if err != nil {
		return err
	}
	req.Capture, err = machine.Capture(in.Context.Context, req.Server, probe.Commands)
	if err != nil {
		return writeError{err}
	}
	return record(in, req)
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
