package cli

import (
	"cmp"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/datadir"
)

func costCommand() *cli.Command {
	return &cli.Command{
		Name: "cost", Usage: "show who and what cost how much; close months, and check bills",
		Description: `The period is this month unless you give one. --format also takes csv and focus.

berth cost --month 2026-09
berth cost --from 2026-01-01 --by month,consumer --rollup
berth cost --month 2026-09 --currency EUR --rates rates.csv
berth cost --month 2027-01 --forecast
berth cost --month 2026-09 --format focus > 2026-09.csv`,
		Flags: append(option.Period(),
			option.List("by", "group by these `KEYS`: resource, consumer, reef, owner, provider, kind, month "+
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
			option.String("rates", "the `FILE` of rates for --currency: CSV with date, from, to and rate"),
			option.String("focus-version", "the `VERSION` for --format focus: 1.0 or 1.2 (default: 1.0)"),
		),
		Action:      action(showback, "csv", "focus"),
		Subcommands: []*cli.Command{closeCommand(), reopenCommand(), billCommand()},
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
	report, err := do(in, core.Cost, req)
	if err != nil {
		return err
	}
	if in.format != "csv" && in.format != "focus" {
		return show(in, report, view.Cost)
	}
	for _, u := range report.Unknown {
		in.Note("warning: the cost of %s%s is unknown, and not in this export: %s", u.ResourceID, u.Server, u.Reason)
	}
	if len(report.Drift) > 0 {
		in.Note("warning: today's records would change %d rows of the closed months", len(report.Drift))
	}
	return emitText(cmp.Or(report.Focus, report.CSV()))
}

// closed is what became of a month.
type closed struct {
	Month   string         `json:"month"`
	Totals  []cost.Total   `json:"totals"`
	Unknown []cost.Unknown `json:"unknown"`
	Written []string       `json:"written"`
}

func closeCommand() *cli.Command {
	return &cli.Command{
		Name: "close", Usage: "write a month's figures into the data folder, where they stay as they are",
		Description: `Commit the file. From then on cost gives those figures,
and lists what today's records would change.

berth cost close --month 2026-09`,
		Flags: []cli.Flag{option.String("month", "the `YYYY-MM` to close")},
		Action: action(func(in *invocation) error {
			c, err := do(in, core.CostClose, cost.MonthRequest{Month: in.Required("month")})
			if err != nil {
				return err
			}
			// A server goes by its own data folder, which may lack what this one has.
			path := datadir.Locate(in.Places().Data, c.File.Path)
			if _, err := os.Lstat(path); err == nil {
				return reason.New(cost.CodeMonthClosed, "%s exists already", path).
					WithHint("to change its figures, run `berth cost reopen` first").Refusal()
			}
			if _, err := write(in.Places().Data, c.File); err != nil {
				return err
			}
			return show(in, closed{c.Month, c.Totals, c.Unknown, []string{path}}, func(s *view.Screen, c closed) {
				view.Closed(s, c.Month, c.Totals, path)
			})
		}),
	}
}

func reopenCommand() *cli.Command {
	return &cli.Command{
		Name: "reopen", Usage: "delete a closed month's figures, so that today's records count again",
		Description: "berth cost reopen --month 2026-09",
		Flags:       []cli.Flag{option.String("month", "the `YYYY-MM` to reopen")},
		Action: action(func(in *invocation) error {
			req := cost.MonthRequest{Month: in.Required("month")}
			if err := in.connectToFiles(); err != nil {
				return err
			}
			r, err := do(in, core.CostReopen, req)
			if err != nil {
				return err
			}
			r.Path = datadir.Locate(in.Places().Data, r.Path)
			if err := os.Remove(r.Path); err != nil {
				return writeError{err}
			}
			return show(in, r, func(s *view.Screen, r cost.Reopened) {
				s.Say("Reopened %s: deleted %s", r.Month, r.Path)
			})
		}),
	}
}

func budgetCommand() *cli.Command {
	return &cli.Command{
		Name: "budget", Usage: summary(core.Budget.Info),
		Description: `The budgets are a list in <data>/budgets.json:

[{"consumer": "vision", "per": "month", "amount": "500", "currency": "EUR"},
 {"consumer": "retrieval", "per": "year", "gpu_hours": 20000}]

berth budget --check`,
		Flags: []cli.Flag{
			option.String("consumer", "only those of the consumer with this `NAME`"),
			option.String("month", "as of the end of this `YYYY-MM` (default: now)"),
			option.Bool("check", "exit 1 if any is spent"),
		},
		Action: action(func(in *invocation) error {
			req := cost.BudgetRequest{Consumer: in.String("consumer"), Month: in.String("month")}
			all, err := do(in, core.Budget, req)
			if err != nil {
				return err
			}
			return verdict(show(in, all, view.Budgets), all.OK || !in.Bool("check"))
		}),
	}
}
