package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/machine"
)

func registerCommand() *cli.Command {
	return &cli.Command{
		Name: "register", Usage: "add servers, or replace those of the same names",
		Description: `With --probe or --from, makes the entry from a capture. For a known name that renews only the GPUs.
Otherwise it reads a server, or a list that is stored all or none, as JSON.

berth register --probe
ssh atlas 'nvidia-smi; nvidia-smi -L' | berth register --name atlas --host atlas.lab.example --from -
berth register --probe --kind slurm --name hpc --dry-run
berth register --file servers.json`,
		Flags: []cli.Flag{
			boolFlag("probe", "ask this machine's tools what it has"),
			stringFlag("from", "read a capture from `FILE`, or - for stdin"),
			stringFlag("name", "the server's `NAME` (default with --probe: this machine's)"),
			stringFlag("kind", "its `KIND`: local, ssh or slurm (default: what the capture shows)"),
			stringFlag("host", "the `HOST` at which others reach it"),
			boolFlag("dry-run", "print the entry, and write nothing"),
			stringFlag("file", "read JSON from `FILE` in place of stdin"),
		},
		Action: action(register),
	}
}

func register(in *invocation) error {
	if in.Bool("probe") || in.IsSet("from") {
		return discover(in)
	}
	if slices.ContainsFunc([]string{"name", "kind", "host", "dry-run"}, in.IsSet) {
		in.complain("--name, --kind, --host and --dry-run go with --probe or --from")
	}
	data, _, err := in.input(cmp.Or(in.String("file"), "-"), placement.MaxRegistryBytes)
	if err != nil {
		return err
	}
	draw := func(s *view.Screen, r placement.Registered) { view.Servers(s, r.Servers) }
	return run(in, core.Register, placement.RegisterRequest{Servers: data}, draw)
}

func discover(in *invocation) (err error) {
	req := placement.DiscoverRequest{
		Name: in.String("name"), Kind: in.String("kind"), Host: in.String("host"), Apply: !in.Bool("dry-run"),
	}
	if in.IsSet("file") || in.Bool("probe") && in.IsSet("from") {
		in.complain("give only one of --probe, --from and --file")
	}
	if in.Bool("probe") {
		req.Here = machine.This()
		req.Capture, err = in.captureThisMachine(req.Kind == placement.Slurm)
	} else {
		in.required("name")
		req.Capture, _, err = in.input(in.String("from"), capture.MaxBytes)
	}
	if err != nil {
		return err
	}
	if req.Apply {
		return run(in, core.Discover, req, view.Server)
	}
	// A table would leave out what is to be confirmed.
	in.format = cmp.Or(in.given("format"), "json")
	err = run(in, core.Discover, req, view.Server)
	if err == nil {
		in.note("Nothing was written. To register this, leave out --dry-run.")
	}
	return err
}

func (in *invocation) captureThisMachine(slurm bool) ([]byte, error) {
	if err := in.misused(); err != nil {
		return nil, err
	}
	captures, err := machine.Capture(in.Context.Context, "", capture.Discovery(slurm))
	if errors.Is(err, machine.ErrNoTool) {
		err = fmt.Errorf("%w; run this where the GPUs are, or give their tool's output to --name NAME --from FILE", err)
	}
	if err != nil {
		return nil, writeError{err}
	}
	return captures[0], nil
}

func editCommand() *cli.Command {
	return &cli.Command{
		Name: "edit", Usage: summary(core.Edit.Info),
		Description: `A field is named by its path. ` + "`berth skill references/registry-schema.md`" + ` lists them.

berth edit --server atlas --add-tag imagenet --remove-tag scratch
berth edit --server atlas --set resource_id=gpu-box --set control.host=atlas.lab.example
berth edit --server hpc --set slurm.account=vision --set gpus.0.mem_gb=80 --unset notes`,
		Flags: []cli.Flag{
			stringFlag("server", "the server's `NAME`"),
			listFlag("add-tag", "add this `TAG`"),
			listFlag("remove-tag", "remove this `TAG`"),
			listFlag("set", "set a field, as `PATH=VALUE`"),
			listFlag("unset", "take out the field with this `PATH`"),
		},
		Action: action(func(in *invocation) error {
			req := placement.EditRequest{
				Server:     in.required("server"),
				AddTags:    in.StringSlice("add-tag"),
				RemoveTags: in.StringSlice("remove-tag"),
				Set:        map[string]string{},
				Unset:      in.StringSlice("unset"),
			}
			for _, setting := range in.StringSlice("set") {
				path, value, found := strings.Cut(setting, "=")
				if !found {
					in.complain("--set takes PATH=VALUE, such as notes=TEXT")
				}
				req.Set[path] = value
			}
			return run(in, core.Edit, req, view.Server)
		}),
	}
}

func renameCommand() *cli.Command {
	return &cli.Command{
		Name: "rename", Usage: summary(core.Rename.Info), Description: "berth rename --server atlas --to atlas-old",
		Flags: []cli.Flag{stringFlag("server", "the server's `NAME`"), stringFlag("to", "its new `NAME`")},
		Action: action(func(in *invocation) error {
			return run(in, core.Rename, placement.RenameRequest{Server: in.required("server"), To: in.required("to")}, view.Server)
		}),
	}
}

func removeCommand() *cli.Command {
	return &cli.Command{
		Name: "remove", Usage: summary(core.Remove.Info),
		Description: "It is refused while an allocation is open there.\n\nberth remove --server atlas",
		Flags:       []cli.Flag{stringFlag("server", "the server's `NAME`")},
		Action: action(func(in *invocation) error {
			return run(in, core.Remove, placement.RemoveRequest{Server: in.required("server")}, view.Removed)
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
			return run(in, op, req, view.Server)
		}),
	}
}

func summary(op core.Info) string { return strings.ToLower(op.Summary[:1]) + op.Summary[1:] }
