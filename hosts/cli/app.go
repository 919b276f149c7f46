// Package cli is the berth command: flags in, one call of the service, tables or JSON out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/internal/inert"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/store"
	"github.com/berth/berth/hosts/internal/store/files"
	"github.com/berth/berth/hosts/internal/suspend"
)

// Exit statuses.
const (
	exitRefused     = 1
	exitUsage       = 2
	exitFailed      = 3
	exitInterrupted = 130
)

const overview = `berth records which GPU servers a team has, who holds each GPU, and what that costs.
It recommends and books; it never launches work. berth-run, beside it, does.

   berth register --probe                  once, on a machine of your own; in a lab, berth login
   berth-run --gpus 2 -- python train.py   wait for GPUs, and run on them
   berth status --mine                     see your jobs

Output is a table on a terminal and JSON elsewhere. Global options work before or after the command.
Exit status: 0 done, 1 refused, 2 wrong usage, 3 the store or a probe failed.`

func newApp() *cli.App {
	app := &cli.App{
		Name:        "berth",
		Usage:       "one record of a team's GPUs, their users and their cost",
		UsageText:   "berth [global options] command [command options]",
		Description: overview,
		Version:     option.Version,
		Flags:       option.Globals(false), EnableBashCompletion: true, DisableSliceFlagSeparator: true,
		Commands: slices.Concat(
			// Help lists the commands of daily use first, since they have no section, and the sections by name.
			[]*cli.Command{
				statusCommand(), recommendCommand(), allocateCommand(), releaseCommand(), logsCommand(), stopCommand(),
			},
			section("Booking", extendCommand(), linkCommand(), reserveCommand(), unreserveCommand(), calendarCommand(),
				historyCommand(), reconcileCommand()),
			section("Lab", loginCommand(), logoutCommand(), serveCommand(), tokenCommand(), joinCommand(),
				policyCommand(), simulateCommand(), notifyCommand()),
			section("Money", usageCommand(), costCommand(), budgetCommand(), inventoryCommand()),
			section("Servers", registerCommand(), listCommand(), snapshotCommand(), editCommand(), renameCommand(),
				removeCommand(), serviceCommand(core.Disable), serviceCommand(core.Enable)),
			section("Store", verifyCommand(), repairCommand(), storeCommand()),
			section("Tools", skillCommand(), mcpCommand(), conformanceCommand(), completionCommand(), manCommand()),
			[]*cli.Command{sandboxCommand()},
		),
		Action: noSuchCommand, OnUsageError: option.OnUsageError, ExitErrHandler: func(*cli.Context, error) {},
	}
	equip(app.Commands, option.Globals(true))
	return app
}

func section(name string, commands ...*cli.Command) []*cli.Command {
	for _, c := range commands {
		c.Category = name
	}
	return commands
}

// equip gives every command what they all have.
func equip(commands []*cli.Command, shared []cli.Flag) {
	for _, c := range commands {
		c.Flags = append(c.Flags, shared...)
		c.OnUsageError, c.HideHelpCommand = option.OnUsageError, true
		if c.Action == nil {
			c.Action = noSuchCommand
		}
		equip(c.Subcommands, shared)
	}
}

// Run runs a command line, and returns its exit status.
func Run(args []string) int {
	machine.UseZone()
	// Most commands need these, and another processor can see to them while this one reads the line.
	go files.Prepare()
	go suspend.Watch()

	app, exit := newApp(), exitFailed
	if refused := whenRefused(args); refused != "" {
		app.Writer = os.Stderr // help must not reach eval
		// Deferred, so that even a panic stops the launch script.
		defer func() {
			if exit != 0 {
				fmt.Print(refused)
			}
		}()
	}
	exit = runApp(app, args)
	return exit
}

func runApp(app *cli.App, args []string) int {
	line := readLine(app, args)
	for _, name := range line.overridden {
		fmt.Fprintf(os.Stderr,
			"warning: --%s is given more than once, with different values; the last one counts\n", name)
	}
	return report(app.Run(line.flagsFirst))
}

// whenRefused is what to print in place of an allocation's environment. It reads the raw arguments,
// because even a line that does not parse must stop a launch script.
func whenRefused(args []string) string {
	line := "\x00" + strings.Join(args, "\x00") + "\x00"
	wants := func(format string) bool {
		return strings.Contains(line, "-format\x00"+format+"\x00") || strings.Contains(line, "-format="+format+"\x00")
	}
	switch {
	case wants("env"):
		return placement.RefusedScript
	case wants("docker"), wants("podman"):
		return placement.RefusedDockerFlags + "\n"
	case wants("ssh"):
		return placement.RefusedCommand + "\n"
	}
	return ""
}

// errReported is a verdict of "no" that the command's output has given already.
var errReported = errors.New("reported")

// A writeError is the failure of a command that meant to write.
type writeError struct{ error }

func (e writeError) Unwrap() error { return e.error }

// A listedError is a refusal whose reasons are a list to work through, and so get a line each.
type listedError struct{ error }

func (e listedError) Unwrap() error { return e.error }

func report(err error) int {
	say := func(prefix, text string) {
		fmt.Fprintln(os.Stderr, prefix+inert.Text(core.Redact(strings.ReplaceAll(text, "\n\t", " "))))
	}
	_, usage := errors.AsType[option.UsageError](err)
	_, unknownTopic := errors.AsType[exitCoder](err)
	refusal := reason.Of(err)
	asksUnknownHelp := unknownTopic && strings.HasPrefix(err.Error(), "No help topic")
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return exitRefused
	case usage || asksUnknownHelp:
		say("berth: ", err.Error())
		return exitUsage
	case errors.As(err, &listedError{}):
		for _, r := range refusal {
			say("REJECTED: ", r.String())
		}
		return exitRefused
	case refusal != nil && !core.IsStoreFault(refusal):
		say("REJECTED: ", refusal.Error())
		return exitRefused
	case errors.As(err, &service.Interrupted{}):
		say("berth: ", err.Error())
		return exitInterrupted
	case store.IsUnsure(err):
		say("berth: ", err.Error()+"; the write may have happened, so check with `berth status` before trying again")
	case errors.Is(err, context.Canceled):
		say("berth: ", "interrupted; nothing is held")
		return exitInterrupted
	case errors.As(err, &writeError{}):
		say("berth: ", err.Error()+"; nothing was written")
	default:
		say("berth: ", err.Error())
	}
	return exitFailed
}

type exitCoder interface {
	error
	ExitCode() int
}

func noSuchCommand(c *cli.Context) error {
	if !c.Args().Present() {
		c.App.Writer = os.Stderr
		if c.Command.Name == c.App.Name {
			_ = cli.ShowAppHelp(c)
		} else {
			_ = cli.ShowSubcommandHelp(c)
		}
		return option.Misuse("give a command")
	}
	if c.Args().First() == "run" && c.Command.Name == c.App.Name {
		return option.Misuse("berth itself starts no work; use `berth-run [--gpus N] -- COMMAND`, which comes with it")
	}
	return option.Misuse("there is no command %q. %s See `%s --help`", c.Args().First(),
		cli.SuggestCommand(c.Command.Subcommands, c.Args().First()), c.Command.HelpName)
}

// interruptible is for the commands that have something to tidy. A second signal ends the process at once.
func interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(parent, signals...)
	// Giving the signals back takes a round trip to another thread for each, which a command's exit need not wait for.
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, stop)
	return ctx, cancel
}
