// Package option declares and reads the flags of berth's programs, so that all of them take a flag the same way.
package option

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// Version is berth's. The Makefile reads it from this line.
const Version = "0.3.0"

// String is for every kind of value, so that one place words the errors, and "010" is ten.
func String(name, usage string, aliases ...string) *cli.StringFlag {
	return &cli.StringFlag{Name: name, Usage: usage, Aliases: aliases}
}

// Bool is off unless it is given.
func Bool(name, usage string, aliases ...string) *cli.BoolFlag {
	return &cli.BoolFlag{Name: name, Usage: usage, Aliases: aliases, DisableDefaultText: true}
}

// List may be repeated.
func List(name, usage string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, KeepSpace: true}
}

var globals = [...]struct{ name, env, fallback, usage string }{
	{"outputs-root", "BERTH_OUTPUTS_ROOT", "outputs", "the `DIR` that holds the store"},
	{"store", "BERTH_STORE", "", "a postgres:// `URL`, or a folder, to use as the store"},
	{"url", "BERTH_URL", "", "the `URL` of a berth server to use; its token comes from berth login or BERTH_TOKEN"},
	{"data", "BERTH_DATA", "data", "the `DIR` that holds the inventory"},
	{"format", "", "", "the output's `FORMAT`: json or table; some commands have more"},
	{"max-age", "", "", "how long a snapshot is fresh, as a `DURATION` (default: 600 seconds)"},
	{"lock-timeout", "BERTH_LOCK_TIMEOUT", "30s", "how long to wait for the store's lock, as a `DURATION`"},
	{"engine", "BERTH_ENGINE", "native", "the `ENGINE` that decides: native or wasm"},
	{"module", "", "", "the WASM `FILE` for --engine wasm, in place of the embedded one"},
}

// Globals are repeated, hidden, on each command, so that they work on either side of it.
func Globals(hidden bool, except ...string) (flags []cli.Flag) {
	for _, g := range &globals {
		f := String(g.name, g.usage)
		f.DefaultText = g.fallback
		f.Hidden = hidden && g.name != "format"
		if g.env != "" {
			f.Usage += " [$" + g.env + "]"
		}
		if !slices.Contains(except, g.name) {
			flags = append(flags, f)
		}
	}
	return flags
}

// Requirement is the flags that say which GPUs would do, and some more.
func Requirement(more ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		String("pkg", "the `NAME` of the package or project that uses the GPUs"),
		String("exp", "the experiment's `ID`"),
		String("gpu-count", "ask for `N` GPUs; 0 asks for none (default: 1)", "gpus"),
		String("share-gb", "only this many `GB` of one card's memory"),
		String("nodes", "that many GPUs on each of `N` servers"),
		String("gpu-type", "only GPUs of this `TYPE`, or of any in a list such as a100,h100"),
		String("vendor", "only GPUs of this `VENDOR`: nvidia or amd"),
		String("min-mem-gb", "at least this many `GB` on each GPU"),
		String("min-hours", "the job must be allowed this many `HOURS`"),
		String("for", "the expected `DURATION`; with it, a job can start in a gap that fits it"),
		List("tag", "the server must have this `TAG`"),
		Bool("here", "consider only this machine"),
	}, more...)
}

// Booking is the flags of a requirement that is to be booked, and some more.
func Booking(more ...cli.Flag) []cli.Flag {
	return append(Requirement(
		String("server", "the server's `NAME`"),
		List("gpu-ids", "exactly the GPUs with these `IDS`, such as 0,1"),
		String("reason", "the `TEXT` that the ledger records"),
		String("reservation", "draw on the reservation with this `ID`"),
		String("wait-timeout", "wait, but give up after this `DURATION`"),
		Bool("skip-queue", "go ahead of those who wait; the ledger records it"),
		Bool("no-probe", "go by the stored snapshot, and do not probe this machine first"),
	), more...)
}

// Period is the flags that bound a report.
func Period() []cli.Flag {
	return []cli.Flag{
		String("month", "the `YYYY-MM` to cover, in UTC"),
		String("quarter", "the `YYYY-QN` to cover"),
		String("from", "the `DATE` or RFC 3339 time to start at", "since"),
		String("to", "the `DATE` or RFC 3339 time to stop before", "until"),
	}
}

// A UsageError is a command line that is wrong whatever the store holds.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// Misuse makes a UsageError.
func Misuse(format string, args ...any) error { return UsageError(fmt.Sprintf(format, args...)) }

// OnUsageError words the errors of urfave/cli's parser.
func OnUsageError(c *cli.Context, err error, _ bool) error {
	hint := ""
	if name, ok := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); ok {
		err = fmt.Errorf("there is no flag --%s", name)
		if near := cli.SuggestFlag(c.Command.Flags, name, false); near != "" {
			hint = " (did you mean " + near + "?)"
		}
	}
	return Misuse("%s%s; see `%s --help`", err, hint, c.Command.HelpName)
}
