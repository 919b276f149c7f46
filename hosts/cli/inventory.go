package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
)

func inventoryCommand() *cli.Command {
	return &cli.Command{
		Name: "inventory", Usage: "check and browse the records of what was bought, why, and for whom",
		Description: "The records are <data>/resources/*.json, and the reef views <data>/reefs/*.json.\n\n" +
			"berth inventory list",
		Subcommands: []*cli.Command{
			validateCommand(),
			listResourcesCommand(),
			showCommand(),
			gapsCommand(),
			impactCommand(),
			newCommand(),
			priceCommand(),
			waiveCommand(),
			migrateCommand(),
			importCommand(),
			exportCommand(),
			checkRefsCommand(),
		},
	}
}

func browsing[Request, Result any](
	op core.Op[Request, Result], request func(*invocation) Request, draw func(*view.Screen, Result),
) cli.ActionFunc {
	return action(func(in *invocation) error {
		result, err := browse(in, op, request(in))
		if err != nil {
			return err
		}
		return show(in, result, draw)
	})
}

func (in *invocation) operand() string {
	if in.NArg() != 1 {
		in.Complain("give one %s", in.Command.ArgsUsage)
	}
	return in.Args().First()
}

func listResourcesCommand() *cli.Command {
	return &cli.Command{
		Name:        "list",
		Usage:       summary(core.InventoryList.Info),
		Description: "berth inventory list --status active --reef reef-railiance",
		Flags: []cli.Flag{
			option.String("status", "only those with this `STATUS`"),
			option.String("reef", "only those in the reef with this `ID`"),
			option.String("owner", "only those of the owner with this `NAME`"),
			option.String("consumer", "only those with a potential or actual consumer of this `NAME`"),
		},
		Action: browsing(core.InventoryList, func(in *invocation) inventory.ListRequest {
			return inventory.ListRequest{
				Status:   in.String("status"),
				Reef:     in.String("reef"),
				Owner:    in.String("owner"),
				Consumer: in.String("consumer"),
			}
		}, view.Resources),
	}
}

func showCommand() *cli.Command {
	return &cli.Command{
		Name:        "show",
		Usage:       summary(core.InventoryShow.Info),
		ArgsUsage:   "ID",
		Description: "berth inventory show gpu-box --month 2026-09",
		Flags:       option.Period(),
		Action: browsing(core.InventoryShow, func(in *invocation) cost.ShowRequest {
			return cost.ShowRequest{ID: in.operand(), Period: in.Period()}
		}, view.Resource),
	}
}

func gapsCommand() *cli.Command {
	return &cli.Command{
		Name: "gaps", Usage: summary(core.InventoryGaps.Info), Description: "berth inventory gaps",
		Action: browsing(core.InventoryGaps, func(*invocation) core.Nothing { return core.Nothing{} }, view.Gaps),
	}
}

func impactCommand() *cli.Command {
	return &cli.Command{
		Name: "impact", Usage: summary(core.InventoryImpact.Info), ArgsUsage: "ID",
		Description: "berth inventory impact host-01",
		Action: browsing(core.InventoryImpact, func(in *invocation) cost.ImpactRequest {
			return cost.ImpactRequest{ID: in.operand()}
		}, view.Impact),
	}
}

func exportCommand() *cli.Command {
	return &cli.Command{
		Name:        "export",
		Usage:       "print the records as CSV, which import reads back",
		Description: "berth inventory export > inventory.csv",
		Action: action(func(in *invocation) error {
			sheet, err := browse(in, core.InventoryExport, core.Nothing{})
			switch {
			case err != nil:
				return err
			case in.Given("format") == "json":
				return show(in, sheet, nil)
			}
			return emitText(sheet.CSV)
		}, "csv"),
	}
}
