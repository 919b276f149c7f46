package cli

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
)

func editCommand() *cli.Command {
	return &cli.Command{
		Name: "edit", Usage: summary(core.Edit.Info),
		Description: `A field is named by its path. ` + "`berth skill references/registry-schema.md`" + ` lists them.

berth edit --server atlas --add-tag coco --remove-tag imagenet
berth edit --server atlas --set resource_id=gpu-box --set control.host=atlas.lab.example
berth edit --server hpc --set slurm.account=vision --set gpus.0.mem_gb=80 --unset notes

Reports keep a server's earlier GPUs and resource_id for the time before a change. To date a change back:

berth edit --server atlas --set resource_id=gpu-box --since 2026-01-01`,
		Flags: []cli.Flag{
			option.String("server", "the server's `NAME`"),
			option.List("add-tag", "add this `TAG`"),
			option.List("remove-tag", "remove this `TAG`"),
			option.List("set", "set a field, as `PATH=VALUE`"),
			option.List("unset", "take out the field with this `PATH`"),
			option.String("since", "let reports take its GPUs and resource_id as they now are from this `DATE` on"),
		},
		Action: action(func(in *invocation) error {
			req := placement.EditRequest{
				Server:     in.Required("server"),
				AddTags:    in.StringSlice("add-tag"),
				RemoveTags: in.StringSlice("remove-tag"),
				Set:        map[string]string{},
				Unset:      in.StringSlice("unset"),
				Since:      in.Instant("since"),
			}
			for _, setting := range in.StringSlice("set") {
				path, value, found := strings.Cut(setting, "=")
				if !found {
					in.Complain("--set takes PATH=VALUE, such as notes=TEXT")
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
		Flags: []cli.Flag{option.String("server", "the server's `NAME`"), option.String("to", "its new `NAME`")},
		Action: action(func(in *invocation) error {
			req := placement.RenameRequest{Server: in.Required("server"), To: in.Required("to")}
			return run(in, core.Rename, req, view.Server)
		}),
	}
}

func removeCommand() *cli.Command {
	return &cli.Command{
		Name: "remove", Usage: summary(core.Remove.Info),
		Description: "It is refused while an allocation is open there.\n\nberth remove --server atlas",
		Flags:       []cli.Flag{option.String("server", "the server's `NAME`")},
		Action: action(func(in *invocation) error {
			return run(in, core.Remove, placement.RemoveRequest{Server: in.Required("server")}, view.Removed)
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
			option.String("server", "the server's `NAME`"),
			option.List("gpu-ids", "only the GPUs with these `IDS`, such as 0,1"),
			option.String("reason", "the `TEXT` that status shows"),
		},
		Action: action(func(in *invocation) error {
			req := placement.ServiceRequest{
				Server: in.Required("server"), GPUIDs: in.List("gpu-ids"), Reason: in.String("reason"),
			}
			return run(in, op, req, view.Server)
		}),
	}
}

func summary(op core.Info) string { return strings.ToLower(op.Summary[:1]) + op.Summary[1:] }
