package cli

import (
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

// closed is what became of a month.
type closed struct {
	cost.ClosedFigures
	Written []string `json:"written"`
}

func closeCommand() *cli.Command {
	return &cli.Command{
		Name: "close", Usage: "write a month's figures into the data folder, where they stay as they are",
		Description: `Commit the file. From then on cost gives those figures, converts them at the same rates,
and lists what today's records would change.

berth cost close --month 2026-09
berth cost close --month 2026-09 --currency EUR --rates rates.csv`,
		Flags: []cli.Flag{
			option.String("month", "the `YYYY-MM` to close"),
			option.String("currency", "refuse unless all of it converts to this `CODE`, and give the totals in it"),
			option.String("rates", ratesUsage),
		},
		Action: action(closeMonth),
	}
}

func closeMonth(in *invocation) (err error) {
	req := cost.CloseRequest{
		MonthRequest: cost.MonthRequest{Month: in.Required("month")},
		Currency:     strings.ToUpper(in.String("currency")),
		NeedsStore:   in.Places().NamesAStore(),
	}
	req.Rates, err = in.optionalInput("rates", cost.MaxRatesBytes)
	if err != nil {
		return err
	}
	c, err := do(in, core.CostClose, req)
	if err != nil {
		return err
	}
	// A server goes by its own data folder, which may lack what this one has.
	path := datadir.Locate(in.Places().Data, c.File.Path)
	if _, err := os.Lstat(path); err == nil {
		return reason.New(cost.CodeMonthClosed, "%s exists already", path).
			WithHint("to change its figures, run `berth cost reopen` first").Refusal()
	}
	if _, err := in.write(in.Places().Data, c.File); err != nil {
		return err
	}
	return show(in, closed{c.ClosedFigures, []string{path}}, func(s *view.Screen, c closed) {
		view.Closed(s, c.ClosedFigures, path)
	})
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
			in.noteServersData()
			return show(in, r, func(s *view.Screen, r cost.Reopened) {
				s.Say("Reopened %s: deleted %s", r.Month, r.Path)
			})
		}),
	}
}
