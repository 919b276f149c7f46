package cli

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/disk"
)

// urfave/cli asks every flag for its names whenever it looks one up, and its own flags answer with a regular
// expression, which comes to half a millisecond a command. These two answer at once.
type (
	valueFlag  struct{ *cli.StringFlag }
	switchFlag struct{ *cli.BoolFlag }
)

func (f valueFlag) Names() []string  { return append([]string{f.Name}, f.Aliases...) }
func (f switchFlag) Names() []string { return append([]string{f.Name}, f.Aliases...) }

// Every value is read as a string, so that one place words the errors, and "010" is ten.
func stringFlag(name, usage string, aliases ...string) valueFlag {
	return valueFlag{&cli.StringFlag{Name: name, Usage: usage, Aliases: aliases}}
}

func boolFlag(name, usage string, aliases ...string) switchFlag {
	return switchFlag{&cli.BoolFlag{Name: name, Usage: usage, Aliases: aliases, DisableDefaultText: true}}
}

func listFlag(name, usage string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, KeepSpace: true}
}

var globals = [...]struct{ name, env, fallback, usage string }{
	{"outputs-root", "BERTH_OUTPUTS_ROOT", "outputs", "the `DIR` that holds the store"},
	{"store", "BERTH_STORE", "", "a postgres:// `URL`, or a folder, to use as the store"},
	{"url", "BERTH_URL", "", "the `URL` of a berth server to use; its token comes from BERTH_TOKEN"},
	{"data", "BERTH_DATA", "data", "the `DIR` that holds the inventory"},
	{"format", "", "", "the output's `FORMAT`: json or table; some commands have more"},
	{"max-age", "", "", "how long a snapshot is fresh, as a `DURATION` (default: 600 seconds)"},
	{"lock-timeout", "BERTH_LOCK_TIMEOUT", "30s", "how long to wait for the store's lock, as a `DURATION`"},
	{"engine", "BERTH_ENGINE", "native", "the `ENGINE` that decides: native or wasm"},
	{"module", "", "", "the WASM `FILE` for --engine wasm, in place of the embedded one"},
}

// globalFlags are repeated, hidden, on each command, so that they work on either side of it.
func globalFlags(hidden bool) (flags []cli.Flag) {
	for _, g := range &globals {
		f := stringFlag(g.name, g.usage)
		f.DefaultText = g.fallback
		f.Hidden = hidden && g.name != "format"
		if g.env != "" {
			f.Usage += " [$" + g.env + "]"
		}
		flags = append(flags, f)
	}
	return flags
}

// given is a flag's value on the command line, the last of several.
func (in *invocation) given(name string) string {
	for _, c := range in.Lineage() {
		if value := c.String(name); value != "" {
			return value
		}
	}
	return ""
}

// setting is a global flag's value, or its variable's, or its default.
func (in *invocation) setting(name string) string {
	for _, g := range &globals {
		if g.name == name {
			return cmp.Or(in.given(name), os.Getenv(g.env), g.fallback)
		}
	}
	return in.given(name)
}

// The readers below gather what is wrong in in.wrong, which stops the command at its first call.

func (in *invocation) complain(format string, args ...any) {
	in.wrong = append(in.wrong, misuse(format, args...).Error())
}

func (in *invocation) misused() error {
	if in.wrong == nil {
		return nil
	}
	return misuse("%s; see `%s --help`", strings.Join(in.wrong, "; "), in.Command.HelpName)
}

func (in *invocation) required(name string) string {
	if !in.IsSet(name) {
		in.complain("--%s is required", name)
	}
	return in.String(name)
}

func (in *invocation) whole(name string) *int {
	if !in.IsSet(name) {
		return nil
	}
	n, err := strconv.ParseInt(strings.TrimSpace(in.String(name)), 10, 53)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		in.complain("--%s takes a whole number, not %q", name, in.String(name))
	}
	return new(int(n))
}

func finite(s string) (float64, bool) {
	f, err := strconv.ParseFloat(s, 64)
	return f, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
}

func (in *invocation) number(name string) float64 {
	f, ok := finite(in.String(name))
	if in.IsSet(name) && !ok {
		in.complain("--%s takes a number, not %q", name, in.String(name))
	}
	return f
}

// seconds reads 90, 90s, 6h, 1h30m or 2d.
func (in *invocation) seconds(name string) *float64 {
	s := in.setting(name)
	if s == "" {
		return nil
	}
	f, ok := finite(s)
	if !ok {
		days, rest, hasDays := strings.Cut(s, "d")
		if !hasDays {
			days, rest = "0", s
		}
		d, err := time.ParseDuration(cmp.Or(rest, "0"))
		f, ok = finite(days)
		f, ok = f*86400+d.Seconds(), ok && err == nil
	}
	if !ok || f < 0 || f > 9e9 {
		in.complain("--%s takes a duration such as 90s, 6h or 2d, not %q", name, s)
	}
	return &f
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		return *p
	}
	return value
}

func (in *invocation) duration(name string) time.Duration {
	return time.Duration(orZero(in.seconds(name)) * float64(time.Second))
}

// instant reads Unix seconds, or a time that is UTC unless it has a zone.
func (in *invocation) instant(name string) float64 {
	if t, ok := cost.ParseTime(in.String(name)); ok {
		return ledger.Seconds(t)
	}
	f, ok := finite(in.String(name))
	if in.IsSet(name) && (!ok || f <= 0) {
		in.complain("--%s takes Unix seconds or a time such as 2026-09-01T08:00:00Z, not %q", name, in.String(name))
	}
	return f
}

// list reads a flag that is repeated, or holds commas, or both.
func (in *invocation) list(name string) (items []string) {
	for _, value := range in.StringSlice(name) {
		for item := range strings.SplitSeq(value, ",") {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}

func periodFlags() []cli.Flag {
	return []cli.Flag{
		stringFlag("month", "the `YYYY-MM` to cover, in UTC"),
		stringFlag("from", "the `DATE` or RFC 3339 time to start at", "since"),
		stringFlag("to", "the `DATE` or RFC 3339 time to stop before", "until"),
	}
}

func (in *invocation) period() cost.Period {
	return cost.Period{Month: in.String("month"), From: in.String("from"), To: in.String("to")}
}

// input reads a file, or stdin for "-", and tells when a regular file was last modified. It stops just past the limit.
func (in *invocation) input(path string, limit int) (data []byte, modified float64, err error) {
	if err := in.misused(); err != nil {
		return nil, 0, err
	}
	f := os.Stdin
	if path != "-" {
		f, err = os.Open(path)
		if err != nil {
			return nil, 0, unreadable(path, err)
		}
		defer f.Close() //nolint:errcheck // it was only read
	} else if view.IsTerminal(f) {
		in.note("reading from the terminal; end with Ctrl-D")
	}
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		modified = ledger.Seconds(info.ModTime())
	}
	data, err = disk.ReadAll(f, limit)
	if err != nil {
		return nil, 0, unreadable(path, err)
	}
	if len(data) > limit {
		return nil, 0, reason.Refuse(reason.TooLarge,
			"the input is larger than %d MiB, the limit for this command; check that %s is the right file",
			limit>>20, path)
	}
	return data, modified, nil
}

func unreadable(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return reason.Refuse(reason.InvalidField, "cannot read %s: %s", path, err)
}
