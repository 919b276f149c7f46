//go:build unix

package main

import (
	"cmp"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/cli/internal/man"
	"github.com/berth/berth/hosts/cli/internal/option"
)

func flags() []cli.Flag {
	return slices.Concat(option.Booking(
		option.Bool("no-wait", "exit 125 unless the GPUs are free now"),
		option.Bool("detach", "print the job's id and return; it waits and runs in the background"),
		option.List("after", "start once the job with this `ID` has completed"),
		option.String("retries", "run a command that fails again, up to `N` more times"),
		option.String("time-limit", "stop the command after this `DURATION`; it implies --for"),
		option.Bool("notify", "have the lab's chat told when the job ends"),
		option.Bool("preemptible", "use any idle GPU, give way when ordinary work needs it, and then run again"),
		option.String("grace", "the `DURATION` between TERM and KILL for work that is stopped (default: 60s)"),
		option.String("alloc", "run on your open allocation, or this machine's part of the group, with this `ID`"),
		option.String("each", "run each line of `FILE` as a shell command, as many at once as fit"),
		option.String("sweep", "with --each, join the sweep with this `NAME`, and not the one with the same lines"),
		option.String("max", "with --each, run at most `N` lines at once on this machine"),
		option.Bool("resume", "with --each, skip the lines that have completed"),
		option.String("logs", "with --each, keep the logs in `DIR` (default: FILE.logs)"),
		man.Flag(),
	), option.Globals(false, "format", "engine", "module"))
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
		refuse("goes with --each", "sweep", "max", "resume", "logs")
	}
	if in.IsSet("alloc") {
		const isBooked = "does not go with --alloc, which is booked already"
		for _, flag := range option.Booking() {
			if name := flag.Names()[0]; name != "no-probe" {
				refuse(isBooked, name)
			}
		}
		refuse(isBooked, "preemptible", "after", "retries")
	}
	if in.Bool("no-wait") {
		refuse("does not go with --no-wait", "wait-timeout", "after")
	}
	for _, name := range []string{"alloc", "sweep"} {
		if in.String(name) == "" {
			refuse("is empty", name)
		}
	}
}

const mostRetries = 100

func readTerms(in *option.Reader) terms {
	t := terms{
		after: in.List("after"), retries: option.OrZero(in.Whole("retries")),
		timeLimit: in.Duration("time-limit"), grace: time.Minute, notifies: in.Bool("notify"),
	}
	if in.IsSet("grace") {
		t.grace = in.Duration("grace")
	}
	if t.grace > placement.MaxGrace*time.Second {
		in.Complain("--grace takes at most %dm", placement.MaxGrace/60)
	}
	if t.retries < 0 || t.retries > mostRetries {
		in.Complain("--retries takes from 0 to %d", mostRetries)
	}
	if in.IsSet("time-limit") && t.timeLimit == 0 {
		in.Complain("--time-limit takes more than 0")
	}
	if slices.Contains(t.after, "") {
		in.Complain("--after is empty; was the earlier job refused?")
	}
	return t
}

func readSweepOptions(in *option.Reader) sweepOptions {
	o := sweepOptions{
		file: in.String("each"), name: in.String("sweep"), atOnce: option.OrZero(in.Whole("max")),
		resumes: in.Bool("resume"),
	}
	o.logs = cmp.Or(in.String("logs"), filepath.Join(o.file+".logs", url.PathEscape(o.name)))
	if in.IsSet("max") && o.atOnce < 1 {
		in.Complain("--max takes 1 or more")
	}
	return o
}
