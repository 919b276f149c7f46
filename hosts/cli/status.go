package cli

import (
	"context"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/service"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: summary(core.Status.Info),
		Description: `berth status --mine
berth status --server atlas --watch
berth status --check --mine    # before you stop work
berth status --brief           # in a login script`,
		Flags: []cli.Flag{
			option.Bool("mine", "only your allocations, with your jobs"),
			option.String("user", "only the allocations of the user with this `NAME`"),
			option.Bool("check",
				"exit 1 on a leak, a conflict or a missing store; with --mine, on a booking with no work too"),
			option.String("idle-after", "list allocations on idle GPUs once held for this `DURATION` (default: 30m)"),
			option.String("server", "only the server with this `NAME`"),
			option.Bool("watch", "show it anew every two seconds, until stopped"),
			option.Bool("brief", "print one line if anything needs attention, and else nothing"),
		},
		Action: action(showStatus),
	}
}

const (
	watchEvery = 2 * time.Second
	// briefTimeout keeps a store that is away from holding up a login.
	briefTimeout = 3 * time.Second
)

func showStatus(in *invocation) error {
	req := placement.StatusRequest{
		Mine:      in.Bool("mine"),
		User:      in.String("user"),
		Server:    in.String("server"),
		MaxAge:    in.Seconds("max-age"),
		IdleAfter: in.Seconds("idle-after"),
	}
	answersOnce := in.Bool("brief") || in.Bool("check")
	if in.Bool("watch") && answersOnce {
		in.Complain("--watch goes with neither --brief nor --check")
	}
	if err := in.connect(); err != nil {
		return err
	}
	draw := view.Status
	if req.Mine || req.User != "" {
		draw = view.StatusOfUser
	}
	if in.Bool("watch") {
		return watchStatus(in, req, draw)
	}
	ctx := in.Context.Context
	if in.Bool("brief") {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, briefTimeout)
		defer cancel()
		in.format, draw = "table", view.Brief
	}
	a, err := service.Do(ctx, in.service, in.caller, core.Status, req)
	if err != nil {
		return err
	}
	if !in.Bool("brief") {
		printWarnings(in, a)
	}
	err = show(in, a.Result, draw)
	if err == nil && in.Bool("check") && len(a.Result.Problems) > 0 {
		in.Note("REJECTED: %s", reason.Refusal(a.Result.Problems))
		return errReported
	}
	return err
}

// watchStatus outlasts a store that is away for a while. It stops only for a first try that fails.
func watchStatus(in *invocation, req placement.StatusRequest, draw func(*view.Screen, placement.Status)) error {
	ctx, stop := interruptible(in.Context.Context)
	defer stop()
	ticks := time.Tick(watchEvery)
	for first := true; ; first = false {
		a, err := service.Do(ctx, in.service, in.caller, core.Status, req)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil && first:
			return err
		}
		view.Clear(os.Stdout)
		if err != nil {
			in.Note("warning: %s; still trying", err)
		} else if err := show(in, printWarnings(in, a), draw); err != nil {
			return err
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil
		}
	}
}
