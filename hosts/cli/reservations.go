package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
)

const aboutTimes = "A TIME is like 2026-09-01T08:00, 14:30, 'tomorrow 9:00' or +2h. Without a zone it is local."

func extendCommand() *cli.Command {
	return &cli.Command{
		Name: "extend", Usage: summary(core.Extend.Info), ArgsUsage: "[ID]",
		Description: aboutTimes + `

ID is that of an allocation, a group or a reservation.
berth extend 5c01 --for 4h
berth extend --alloc "$BERTH_ALLOC" --until 'tomorrow 9:00'`,
		Flags: []cli.Flag{
			option.String("alloc", "the allocation's whole `ID`"),
			option.String("for", "it ends this `DURATION` from now, or from the start of a reservation to come"),
			option.String("until", "it ends at this `TIME`"),
			option.Bool("force", "extend another user's allocation"),
		},
		Action: action(extend),
	}
}

func extend(in *invocation) error {
	req := placement.ExtendRequest{
		Alloc: in.String("alloc"),
		For:   option.OrZero(in.Seconds("for")), Until: in.Moment("until"), Force: in.Bool("force"),
	}
	if in.IsSet("for") == in.IsSet("until") {
		in.Complain("give either --for or --until")
	}
	if in.NArg() > 1 || in.IsSet("alloc") == in.Args().Present() {
		in.Complain("give either an id or --alloc")
	}
	if in.Args().Present() {
		found, err := do(in, core.Find, placement.FindRequest{ID: in.Args().First()})
		if err != nil {
			return err
		}
		req.Alloc = found[0].AllocID
	}
	return run(in, core.Extend, req, view.Entry)
}

func reserveCommand() *cli.Command {
	return &cli.Command{
		Name: "reserve", Usage: summary(core.Reserve.Info),
		Description: aboutTimes + `
Until its end, any number of jobs draw on it with --reservation, of allocate or berth-run.
It lapses if none has done so 30 minutes after its start.

berth reserve --server atlas --gpus 4 --at 'tomorrow 9:00' --for 3h --pkg retrieval --exp E5
berth reserve --gpus 4 --at next --for 3h --pkg retrieval --exp E5`,
		Flags: option.Requirement(
			option.String("at", "the `TIME` at which it begins, or next for the earliest free one"),
			option.String("server", "the server's `NAME`"),
			option.List("gpu-ids", "exactly the GPUs with these `IDS`, such as 0,1"),
			option.String("reason", "the `TEXT` that the ledger records"),
			option.String("request-id", "a repeat with the same `ID` returns the same reservation"),
			option.List("with", "let these `USERS` draw on it too"),
			option.String("for-user", "reserve in the name of this `USER`; the ledger records who did"),
		),
		Action: action(func(in *invocation) error {
			for _, name := range []string{"pkg", "exp", "for", "at"} {
				in.Required(name)
			}
			req := placement.ReserveRequest{
				Requirement: in.Requirement(), At: in.String("at"), Server: in.String("server"),
				GPUIDs: in.List("gpu-ids"), Reason: in.String("reason"), RequestID: in.String("request-id"),
				With: in.List("with"), ForUser: in.String("for-user"),
			}
			if req.At != "next" {
				req.At = in.Moment("at")
			}
			return run(in, core.Reserve, req, view.Entry)
		}),
	}
}

func unreserveCommand() *cli.Command {
	return &cli.Command{
		Name: "unreserve", Usage: summary(core.Unreserve.Info), ArgsUsage: "ID",
		Description: "berth unreserve r-5c01be77d2f0",
		Flags: []cli.Flag{
			option.Bool("force", "give up another user's reservation; needs --reason"),
			option.String("reason", "the `TEXT` that the ledger records"),
		},
		Action: action(func(in *invocation) error {
			if in.NArg() != 1 {
				in.Complain("give one reservation's id")
			}
			return run(in, core.Unreserve, placement.UnreserveRequest{
				Reservation: in.Args().First(), Force: in.Bool("force"), Reason: in.String("reason"),
			}, view.Entry)
		}),
	}
}

func calendarCommand() *cli.Command {
	return &cli.Command{
		Name: "calendar", Usage: summary(core.Calendar.Info),
		Description: "berth calendar --server atlas\nberth calendar --days 30 --format ics >gpus.ics",
		Flags: []cli.Flag{
			option.String("days", "the coming `N` days (default: 14)"),
			option.String("server", "only the server with this `NAME`"),
			option.Bool("mine", "only your own"),
		},
		Action: action(func(in *invocation) error {
			calendar, err := do(in, core.Calendar, placement.CalendarRequest{
				Days: option.OrZero(in.Whole("days")), Server: in.String("server"), Mine: in.Bool("mine"),
				ICS: in.format == "ics",
			})
			switch {
			case err != nil:
				return err
			case in.format == "ics":
				return emitText(calendar.ICS)
			}
			return show(in, calendar, view.Calendar)
		}, "ics"),
	}
}
