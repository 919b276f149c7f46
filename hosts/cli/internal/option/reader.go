package option

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/connect"
	"github.com/berth/berth/hosts/internal/inert"
	"github.com/berth/berth/hosts/internal/machine"
)

// A Reader gathers all that is wrong with the flags that it reads, for Misused to report at once.
type Reader struct {
	*cli.Context
	wrong    []string
	resolved *connect.Settings
}

// Note prints a line on stderr.
func (r *Reader) Note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, inert.Text(core.Redact(fmt.Sprintf(format, args...))))
}

// Complain adds a fault.
func (r *Reader) Complain(format string, args ...any) {
	r.wrong = append(r.wrong, fmt.Sprintf(format, args...))
}

// Misused is a UsageError with the faults so far, or nil.
func (r *Reader) Misused() error {
	if r.wrong == nil {
		return nil
	}
	return Misuse("%s; see `%s --help`", strings.Join(r.wrong, "; "), r.Command.HelpName)
}

// Given is a flag's value on the command line, the last of several.
func (r *Reader) Given(name string) string {
	for _, c := range r.Lineage() {
		if value := c.String(name); value != "" {
			return value
		}
	}
	return ""
}

// Setting is a global flag's value, or its variable's, or its default. For the places, see Places.
func (r *Reader) Setting(name string) string {
	for _, g := range &globals {
		if g.name == name {
			return cmp.Or(r.Given(name), os.Getenv(g.env), g.fallback)
		}
	}
	return r.Given(name)
}

// Places are where the store and the inventory are.
func (r *Reader) Places() connect.Settings {
	if r.resolved == nil {
		r.ResolveBy(connect.Resolve)
	}
	return *r.resolved
}

// ResolveBy works the places out anew.
func (r *Reader) ResolveBy(resolve func(connect.Settings) (connect.Settings, error)) {
	s, err := resolve(connect.Settings{
		URL: r.Given("url"), Store: r.Given("store"), Outputs: r.Given("outputs-root"), Data: r.Given("data"),
	})
	if err != nil {
		r.Complain("%s", err)
	}
	r.resolved, machine.ConfiguredName = &s, s.Here
}

// Required reads a text that must be given.
func (r *Reader) Required(name string) string {
	if !r.IsSet(name) {
		r.Complain("--%s is required", name)
	}
	return r.String(name)
}

// Whole reads a flag's whole number. It is nil if the flag is not given.
func (r *Reader) Whole(name string) *int {
	if !r.IsSet(name) {
		return nil
	}
	n, err := strconv.ParseInt(strings.TrimSpace(r.String(name)), 10, 53)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		r.Complain("--%s takes a whole number, not %q", name, r.String(name))
	}
	return new(int(n))
}

func finite(s string) (float64, bool) {
	f, err := strconv.ParseFloat(s, 64)
	return f, err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
}

// Number reads a flag's number. It is 0 if the flag is not given.
func (r *Reader) Number(name string) float64 {
	f, ok := finite(r.String(name))
	if r.IsSet(name) && !ok {
		r.Complain("--%s takes a number, not %q", name, r.String(name))
	}
	return f
}

// Seconds reads 90s, 6h, 1h30m or 2d. It is nil for a flag that is not given.
func (r *Reader) Seconds(name string) *float64 {
	value := r.Setting(name)
	if value == "" {
		return nil
	}
	seconds, isBare := finite(value)
	var err error
	if !isBare {
		seconds, err = placement.ParseDuration(value)
	}
	isInRange := seconds >= 0 && seconds <= 9e9
	switch {
	case err != nil || !isInRange:
		r.Complain("--%s takes a duration such as 90s, 6h or 2d, not %q", name, value)
	case isBare && seconds != 0 && name != "max-age": // the Python tool took that one in seconds
		r.Complain("--%s %s has no unit; write %[2]ss, %[2]sm or %[2]sh", name, value)
	}
	return &seconds
}

// OrZero is for a flag whose absence means 0.
func OrZero[T any](p *T) (value T) {
	if p != nil {
		return *p
	}
	return value
}

// Duration is Seconds, with 0 for a flag that is not given.
func (r *Reader) Duration(name string) time.Duration {
	return time.Duration(OrZero(r.Seconds(name)) * float64(time.Second))
}

// Instant reads Unix seconds, or a time that is UTC unless it has a zone.
func (r *Reader) Instant(name string) float64 {
	if t, ok := cost.ParseTime(r.String(name)); ok {
		return ledger.Seconds(t)
	}
	f, ok := finite(r.String(name))
	isBad := !ok || f <= 0
	if r.IsSet(name) && isBad {
		r.Complain("--%s takes Unix seconds or a time such as 2026-09-01T08:00:00Z, not %q", name, r.String(name))
	}
	return f
}

// List reads a flag that is repeated, or holds commas, or both.
func (r *Reader) List(name string) (items []string) {
	for _, value := range r.StringSlice(name) {
		for item := range strings.SplitSeq(value, ",") {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}

// Period reads the flags of that name.
func (r *Reader) Period() cost.Period {
	return cost.Period{
		Month: r.String("month"), Quarter: r.String("quarter"), From: r.String("from"), To: r.String("to"),
	}
}

// Requirement reads the flags of that name.
func (r *Reader) Requirement() placement.Requirement {
	req := placement.Requirement{
		Pkg:      r.String("pkg"),
		Exp:      r.String("exp"),
		GPUCount: r.Whole("gpu-count"),
		ShareGB:  r.Number("share-gb"),
		Nodes:    OrZero(r.Whole("nodes")),
		GPUType:  r.String("gpu-type"),
		Vendor:   r.String("vendor"),
		MinMemGB: r.Number("min-mem-gb"),
		MinHours: r.Number("min-hours"),
		Tags:     r.StringSlice("tag"),
		MaxAge:   r.Seconds("max-age"),
		For:      OrZero(r.Seconds("for")),
	}
	if r.IsSet("share-gb") && req.ShareGB == 0 {
		r.Complain("--share-gb takes more than 0; leave it out for a whole card")
	}
	if r.IsSet("nodes") && req.Nodes == 0 {
		r.Complain("--nodes takes 1 or more")
	}
	if r.Bool("here") {
		req.Here = machine.This()
	}
	return req
}

// Booking reads the flags of that name, but for those that say how to wait and to probe.
func (r *Reader) Booking() placement.AllocateRequest {
	if r.IsSet("server") && r.String("server") == "" {
		r.Complain("--server is empty; leave it out to let berth choose")
	}
	if r.IsSet("reservation") && r.String("reservation") == "" {
		r.Complain("--reservation is empty")
	}
	return placement.AllocateRequest{
		Requirement: r.Requirement(),
		Server:      r.String("server"),
		GPUIDs:      r.List("gpu-ids"),
		Reason:      r.String("reason"),
		Reservation: r.String("reservation"),
		SkipQueue:   r.Bool("skip-queue"),
	}
}
