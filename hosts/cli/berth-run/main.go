//go:build unix

// Berth-run books GPUs of this machine, runs a command on them, and releases them when its work has ended.
// It is the only part of berth that starts anything.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/hosts/cli/internal/man"
	"github.com/berth/berth/hosts/cli/internal/option"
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
   berth-run --detach --retries 2 --time-limit 8h -- python train.py
   berth-run --each sweep.txt --max 4    # and the same on other machines, to join it

The exit status is the command's, or else 124 (it reached its time limit), 125 (refused or
failed, and the command did not start), 126 (it cannot be run) or 127 (it was not found).
A sweep exits 1 unless every line completed.`

func newApp(action cli.ActionFunc) *cli.App {
	return &cli.App{
		Name:            "berth-run",
		HelpName:        "berth-run",
		Usage:           "book GPUs of this machine, run a command on them, and release them",
		UsageText:       "berth-run [options] -- COMMAND [ARG...]\nberth-run [options] --each FILE",
		Description:     overview,
		Version:         option.Version,
		Flags:           flags(),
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
	sweep := readSweepOptions(in)
	b, err := newBooker(in, signals)
	if err != nil {
		return 0, err
	}
	if in.Bool("detach") && !b.isDetached() {
		return detach(signals)
	}

	if err := b.lookForLoan(signals.running); err != nil {
		return 0, err
	}
	if err := b.resolveAfter(signals.running); err != nil {
		return 0, err
	}
	switch {
	case b.isDetached():
		b.identify(b.starter.wrapperID)
	case b.loan == nil:
		b.identify(newJobID())
	}
	if in.IsSet("each") {
		return runSweep(b, signals, sweep)
	}
	return runOne(b, signals, in.Args().Slice())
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
