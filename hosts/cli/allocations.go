package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/service"
)

func recommendCommand() *cli.Command {
	return &cli.Command{
		Name: "recommend", Usage: summary(core.Recommend.Info),
		Description: "berth recommend --gpu-count 2 --min-mem-gb 40 --tag imagenet\n" +
			"berth recommend --gpus 4 --for 6h --soonest",
		Flags: option.Requirement(option.Bool("soonest", "rank by expected start, the full servers too")),
		Action: action(func(in *invocation) error {
			req := in.Requirement()
			req.Soonest = in.Bool("soonest")
			return run(in, core.Recommend, req, view.Recommendation)
		}),
	}
}

func allocateCommand() *cli.Command {
	return &cli.Command{
		Name: "allocate", Usage: "book GPUs",
		Description: `Without --server, takes the best candidate that is not busy.
--format env prints lines for a shell, and --format docker or podman flags for its run command.
Without --server, these imply --here. With any of them, --here or --wait, it probes this machine first.
--format ssh prints the start of a command that runs another on the best machine.

berth allocate --server atlas --pkg retrieval --exp E3 --gpu-count 2 --reason ablation
eval "$(berth allocate --pkg retrieval --exp E3 --gpus 2 --pid $$ --format env)" && python train.py
docker run $(berth allocate --pkg retrieval --exp E3 --format docker) IMAGE
$(berth allocate --pkg retrieval --exp E3 --wait --format ssh) python train.py
berth allocate --pkg retrieval --exp E4 --gpu-count 4 --wait --wait-timeout 2h
berth allocate --pkg retrieval --exp E5 --nodes 2 --gpus 8 --wait`,
		Flags: option.Booking(
			option.String("for-user",
				"book in the name of this `USER`, as for their stray; the ledger records who did"),
			option.Bool("wait", "wait in the queue for the GPUs"),
			option.String("request-id", "a repeat with the same `ID` returns the same allocation"),
			option.String("pid", "link the process with this `PID` on this machine, in the same write"),
		),
		Action: action(allocate, "env", "docker", "podman", "ssh"),
	}
}

func allocate(in *invocation) (err error) {
	if !in.IsSet("reservation") {
		in.Required("pkg")
		in.Required("exp")
	}
	selects := in.format != "json" && in.format != "table"
	req := in.Booking()
	req.RequestID, req.NeedIDs = in.String("request-id"), selects
	req.PID, req.ForUser = option.OrZero(in.Whole("pid")), in.String("for-user")
	req.Process = machine.Sight(req.PID).Seen
	req.OverSSH = in.format == "ssh"
	if selects && !req.OverSSH && req.Server == "" && req.Reservation == "" {
		req.Here = machine.This()
	}
	if in.format == "env" {
		req.Inherited, req.InSlurmJob = machine.VisibleDevices(), machine.InSlurmJob()
	}
	waits := in.Bool("wait") || in.IsSet("wait-timeout")
	// A signal must not end the process in silence:
	// eval would take no output for success, and a waiter has a place to give up.
	ctx, stop := interruptible(in.Context.Context)
	defer stop()
	in.Context.Context = ctx
	timeout := in.Duration("wait-timeout")
	if err := in.connect(); err != nil {
		return err
	}
	in.caller.Probes = !in.Bool("no-probe")
	var answer service.Answer[ledger.Entry]
	if waits {
		answer, err = wait(in, req, timeout)
	} else {
		answer, err = service.Do(ctx, in.service, in.caller, core.Allocate, req)
	}
	entry := printWarnings(in, answer)
	if err != nil {
		return writeError{err}
	}
	if !selects {
		return show(in, entry, view.Entry)
	}
	in.Context.Context = context.WithoutCancel(ctx)
	environment, err := do(in, core.Environment, placement.EnvironmentRequest{
		Entry: entry, AfterShare: os.Getenv(placement.ShareVariable) != "",
	})
	if err != nil {
		return fmt.Errorf("%s is booked, but %w", entry.AllocID, err)
	}
	switch in.format {
	case "docker":
		return emitText(environment.Docker + "\n")
	case "ssh":
		return emitText(cmp.Or(environment.SSH, placement.RefusedCommand) + "\n")
	case "podman":
		return emitText(environment.Podman + "\n")
	}
	return emitText(environment.Script)
}

func wait(in *invocation, req placement.AllocateRequest, timeout time.Duration) (service.Answer[ledger.Entry], error) {
	ctx := in.Context.Context
	if in.IsSet("wait-timeout") {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	return in.service.Wait(ctx, in.caller, req, service.Narrator(func(line string) {
		if ctx.Err() == nil {
			in.Note("%s", line)
		}
	}))
}
