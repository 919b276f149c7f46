//go:build unix

// Berth-run books GPUs of this machine, runs a command on them, and releases them when its work has ended.
// It is the only part of berth that starts anything.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/cli/internal/man"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/internal/inert"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/store/files"
)

// The wrapper's own exit statuses are those of env(1).
const (
	exitNotStarted    = 125
	exitNotExecutable = 126
	exitNotFound      = 127
)

const overview = `It probes this machine, waits its turn, runs the command with the GPUs in its environment,
and releases them with the true outcome. --pkg defaults to BERTH_PKG, then the project
folder's name, and --exp to the program's name. Arguments are never stored.

   berth-run --gpus 2 --for 6h -- python train.py
   berth-run --share-gb 10 --preemptible -- python tune.py
   berth-run --each sweep.txt --max 4

The exit status is the command's, or else 125 (refused or failed, and the command did not
start), 126 (it cannot be run) or 127 (it was not found). A sweep exits 1 unless every line completed.`

func newApp(action cli.ActionFunc) *cli.App {
	return &cli.App{
		Name:        "berth-run",
		HelpName:    "berth-run",
		Usage:       "book GPUs of this machine, run a command on them, and release them",
		UsageText:   "berth-run [options] -- COMMAND [ARG...]\nberth-run [options] --each FILE",
		Description: overview,
		Version:     option.Version,
		Flags: slices.Concat(option.Booking(
			option.Bool("no-wait", "exit 125 unless the GPUs are free now"),
			option.Bool("preemptible", "use any idle GPU, give way when ordinary work needs it, and then run again"),
			option.String("grace", "the `DURATION` between TERM and KILL for work that is stopped (default: 60s)"),
			option.String("alloc", "run on your open allocation, or this machine's part of the group, with this `ID`"),
			option.String("each", "run each line of `FILE` as a shell command, as many at once as fit"),
			option.String("max", "with --each, run at most `N` lines at once"),
			option.Bool("resume", "with --each, skip the lines that have completed"),
			option.String("logs", "with --each, keep the logs in `DIR` (default: FILE.logs)"),
			man.Flag(),
		), option.Globals(false, "format", "engine", "module")),
		HideHelpCommand: true, DisableSliceFlagSeparator: true,
		Action: action, OnUsageError: option.OnUsageError, ExitErrHandler: func(*cli.Context, error) {},
	}
}

func main() {
	if len(os.Args) == 2 && os.Args[1] == retrierFlag {
		runReleaseRetrier()
		return
	}
	machine.UseZone()
	go files.Prepare()
	signals := newSignalRelay()
	status := 0
	err := newApp(func(c *cli.Context) (err error) {
		if c.Bool("man") {
			_, err = fmt.Print(man.Page("berth-run"))
			return err
		}
		status, err = run(&option.Reader{Context: c}, signals)
		return err
	}).Run(os.Args)
	if err != nil {
		say("%s", err)
		status = signals.statusOr(cmp.Or(statusOf(err), exitNotStarted))
	}
	signals.exit(status)
}

// run returns an error only if a command could not be started.
func run(in *option.Reader, signals *signalRelay) (status int, err error) {
	checkFlags(in)
	atOnce := option.OrZero(in.Whole("max"))
	if in.IsSet("max") && atOnce < 1 {
		in.Complain("--max takes 1 or more")
	}
	b, err := newBooker(in)
	if err == nil {
		err = b.lookForLoan(signals.running, in.String("alloc"))
	}
	if err != nil {
		return 0, err
	}
	if in.IsSet("each") {
		return runSweep(b, signals, sweepOptions{in.String("each"), in.String("logs"), atOnce, in.Bool("resume")})
	}
	return runOne(b, signals, in.Args().Slice(), in.String("alloc"))
}

func checkFlags(in *option.Reader) {
	refuse := func(rule string, names ...string) {
		for _, name := range names {
			if in.IsSet(name) {
				in.Complain("--%s %s", name, rule)
			}
		}
	}
	if in.IsSet("each") == in.Args().Present() {
		in.Complain("give either a command after -- or --each FILE")
	}
	if in.IsSet("each") {
		refuse("does not go with --each", "alloc", "no-wait")
	} else {
		refuse("goes with --each", "max", "resume", "logs")
	}
	if in.IsSet("alloc") {
		for _, flag := range option.Booking() {
			if name := flag.Names()[0]; name != "no-probe" {
				refuse("does not go with --alloc, which is booked already", name)
			}
		}
		refuse("does not go with --alloc, which is booked already", "preemptible")
		if in.String("alloc") == "" {
			in.Complain("--alloc is empty")
		}
	}
	if !in.Bool("preemptible") {
		refuse("goes with --preemptible", "grace")
	}
	if in.Bool("no-wait") {
		refuse("does not go with --no-wait", "wait-timeout")
	}
}

// say prints a line on stderr, where no stored text can steer the terminal.
func say(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "berth-run: "+inert.Text(core.Redact(fmt.Sprintf(format, args...))))
}

// A launchError is a command that the system would not start.
type launchError struct {
	error
	status int
}

func statusOf(err error) int {
	launch, _ := errors.AsType[launchError](err)
	return launch.status
}
