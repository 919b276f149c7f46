package cli

import (
	"cmp"
	"runtime"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
)

const manyRows = 10_000

const ratesUsage = "the `FILE` of rates for --currency: CSV with date, from, to and rate (default: <data>/rates.csv)"

func costCommand() *cli.Command {
	return &cli.Command{
		Name: "cost", Usage: "show who and what cost how much; give statements, close months, and check bills",
		Description: `The period is this month unless you give one. --format also takes csv and focus.

berth cost --month 2026-09
berth cost --from 2026-01-01 --by month,consumer --rollup
berth cost --month 2026-09 --currency EUR --rates rates.csv
berth cost --month 2027-01 --forecast
berth cost --month 2026-09 --format focus > 2026-09.csv`,
		Flags: append(option.Period(),
			option.List("by", "group by these `KEYS`: resource, consumer, reef, owner, provider, kind, month, quarter "+
				"(default: resource,consumer)"),
			option.String("resource", "only the resource with this `ID`"),
			option.String("consumer", "only the consumer with this `NAME`"),
			option.String("reef", "only the reef with this `ID`"),
			option.String("owner", "only the owner with this `NAME`"),
			option.String("provider", "only the provider with this `NAME`"),
			option.String("kind", "only the resources of this `KIND`"),
			option.Bool("forecast", "run past now, add proposed and ordered resources, and list renewals"),
			option.Bool("rollup", "pass cost on through consumers that are resources"),
			option.Bool("actual", "charge the saved bills in place of the prices"),
			option.String("currency", "convert every amount to this `CODE`"),
			option.String("rates", ratesUsage),
			option.String("focus-version", "the `VERSION` for --format focus: 1.0 or 1.2 (default: 1.0)"),
		),
		Action:      action(showback, "csv", "focus"),
		Subcommands: []*cli.Command{statementCommand(), closeCommand(), reopenCommand(), billCommand()},
	}
}

func showback(in *invocation) (err error) {
	req := cost.Request{
		Period: in.Period(),
		Keys: cost.Keys{
			ResourceID: in.String("resource"),
			Consumer:   in.String("consumer"),
			Reef:       in.String("reef"),
			Owner:      in.String("owner"),
			Provider:   in.String("provider"),
			Kind:       in.String("kind"),
		},
		By:           in.List("by"),
		Forecast:     in.Bool("forecast"),
		Rollup:       in.Bool("rollup"),
		Actual:       in.Bool("actual"),
		Currency:     strings.ToUpper(in.String("currency")),
		Focus:        in.format == "focus",
		FocusVersion: in.String("focus-version"),
	}
	req.Rates, err = in.optionalInput("rates", cost.MaxRatesBytes)
	if err != nil {
		return err
	}
	in.refuseOwnData()
	report, err := do(in, core.Cost, req)
	if err != nil {
		return err
	}
	if len(report.Rows) > manyRows {
		runtime.GC() // so that printing takes the memory that pricing has used, and no more
	}
	if in.format != "csv" && in.format != "focus" {
		return show(in, report, view.Cost)
	}
	for _, u := range report.Unknown {
		in.Note("warning: the cost of %s%s is unknown, and not in this export: %s", u.ResourceID, u.Server, u.Reason)
	}
	if report.PassesCostOnTo != nil {
		in.Note("%s", view.PassedOn(report))
	}
	if len(report.Drift) > 0 {
		in.Note("warning: today's records would change %d rows of the closed months", len(report.Drift))
	}
	return emitText(cmp.Or(report.Focus, report.CSV()))
}

func statementCommand() *cli.Command {
	return &cli.Command{
		Name: "statement", Usage: "give one page of what was charged to a budget or a consumer, and why",
		Description: `It is of whole months, and of this one unless you give a period. --format also takes html and csv.

berth cost statement --consumer retrieval --month 2026-09
berth cost statement --budget erc-vision --quarter 2026-Q3 --format html > statement.html`,
		Flags: append(option.Period(),
			option.String("budget", "the budget with this `NAME`"),
			option.String("consumer", "or all the cost of the consumer with this `NAME`"),
			option.String("currency", "the `CODE` for a consumer's cost (default: that of its budget, or of its cost)"),
		),
		Action: action(func(in *invocation) error {
			in.refuseOwnData()
			s, err := do(in, core.CostStatement, cost.StatementRequest{
				Period: in.Period(), Budget: in.String("budget"), Consumer: in.String("consumer"),
				Currency: strings.ToUpper(in.String("currency")),
			})
			switch {
			case err != nil:
				return err
			case in.format == "html":
				return emitText(s.HTML())
			case in.format == "csv":
				return emitText(s.CSV())
			}
			return show(in, s, view.Statement)
		}, "text", "html", "csv"),
	}
}
