package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/machine"
)

func registerCommand() *cli.Command {
	return &cli.Command{
		Name: "register", Usage: "add servers, or replace those of the same names",
		Description: `With --probe or --from, makes the entry from a capture, or renews a known one's GPUs.
Otherwise it reads a server, or a list that is stored all or none, as JSON.

berth register --probe
ssh atlas 'nvidia-smi; nvidia-smi -L' | berth register --name atlas --host atlas.lab.example --from -
berth register --probe --kind slurm --name hpc --dry-run
berth register --file servers.json`,
		Flags: []cli.Flag{
			option.Bool("probe", "ask this machine's tools what it has"),
			option.String("from", "read a capture from `FILE`, or - for stdin"),
			option.String("name", "the server's `NAME` (default with --probe: this machine's)"),
			option.String("kind", "its `KIND`: local, ssh or slurm (default: what the capture shows)"),
			option.String("host", "the `HOST` at which others reach it"),
			option.Bool("dry-run", "print the entry, and write nothing"),
			option.String("file", "read JSON from `FILE` in place of stdin"),
		},
		Action: action(register),
	}
}

func register(in *invocation) error {
	if in.Bool("probe") || in.IsSet("from") {
		return discover(in)
	}
	if slices.ContainsFunc([]string{"name", "kind", "host", "dry-run"}, in.IsSet) {
		in.Complain("--name, --kind, --host and --dry-run go with --probe or --from")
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
	hasTwoCaptures := in.Bool("probe") && in.IsSet("from")
	if in.IsSet("file") || hasTwoCaptures {
		in.Complain("give only one of --probe, --from and --file")
	}
	if in.Bool("probe") {
		req.Here = machine.This()
		req.Capture, err = in.captureThisMachine(req.Kind == placement.Slurm)
	} else {
		in.Required("name")
		req.Capture, _, err = in.input(in.String("from"), capture.MaxBytes)
	}
	if err != nil {
		return err
	}
	if req.Apply {
		return run(in, core.Discover, req, view.Server)
	}
	// A table would leave out what is to be confirmed.
	in.format = cmp.Or(in.Given("format"), "json")
	err = run(in, core.Discover, req, view.Server)
	if err == nil {
		in.Note("Nothing was written. To register this, leave out --dry-run.")
	}
	return err
}

func (in *invocation) captureThisMachine(slurm bool) ([]byte, error) {
	if err := in.Misused(); err != nil {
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
