package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
)

func ledgerFilters(more ...cli.Flag) []cli.Flag {
	return slices.Concat(option.Period(), []cli.Flag{
		option.String("server", "only the server with this `NAME`"),
		option.String("pkg", "only the package with this `NAME`"),
		option.String("user", "only the user with this `NAME`"),
	}, more)
}

func historyCommand() *cli.Command {
	return &cli.Command{
		Name: "history", Usage: summary(core.History.Info),
		Description: "berth history --server atlas --from 2026-09-01\nberth history --pkg retrieval --limit 20",
		Flags: ledgerFilters(option.String("limit", "at most `N` allocations (default: 1000)"),
			option.String("before", "go on from the `NEXT` of the page before")),
		Action: action(func(in *invocation) error {
			page, err := do(in, core.History, core.HistoryRequest{
				Server: in.String("server"),
				Pkg:    in.String("pkg"),
				User:   in.String("user"),
				Period: in.Period(),
				Limit:  option.OrZero(in.Whole("limit")),
				Before: option.OrZero(in.Whole("before")),
			})
			if err != nil {
				return err
			}
			if page.Next != nil {
				defer in.Note("%d older allocations match too; go on with --before %d",
					page.Total-len(page.Allocations), *page.Next)
			}
			return show(in, page, view.History)
		}),
	}
}

func usageCommand() *cli.Command {
	return &cli.Command{
		Name: "usage", Usage: summary(core.Usage.Info),
		Description: `The period is this month unless you give one. --format also takes csv.

berth usage --month 2026-09 --by pkg,server
berth usage --from 2026-01-01 --by month,gpu_type --format csv`,
		Flags: ledgerFilters(option.List("by",
			"group by these `KEYS`: pkg, user, server, gpu_type, and one of day, week, month, quarter (default: pkg)")),
		Action: action(func(in *invocation) error {
			usage, err := do(in, core.Usage, cost.UsageRequest{
				Period: in.Period(),
				By:     in.List("by"),
				Pkg:    in.String("pkg"),
				User:   in.String("user"),
				Server: in.String("server"),
			})
			switch {
			case err != nil:
				return err
			case in.format == "csv":
				return emitText(usage.CSV())
			}
			return show(in, usage, view.Usage)
		}, "csv"),
	}
}
