package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/inert"
	"github.com/berth/berth/hosts/internal/service"
)

// An invocation is one command being run.
type invocation struct {
	option.Reader
	format string

	service *service.Service
	caller  service.Caller
	closers []func()
	// warned is what it has been warned of, since two operations of one command can warn alike.
	warned []string
}

// action makes a command's action. Its formats are those that it has besides json and table.
func action(run func(*invocation) error, formats ...string) cli.ActionFunc {
	return func(c *cli.Context) error {
		in := &invocation{Reader: option.Reader{Context: c}}
		defer func() {
			for _, closer := range in.closers {
				closer()
			}
		}()
		in.format = "json"
		if view.IsTerminal(os.Stdout) {
			in.format = "table"
		}
		formats = append([]string{"json", "table"}, formats...)
		in.format = cmp.Or(in.Given("format"), in.format)
		if !slices.Contains(formats, in.format) {
			in.Complain("--format takes %s here, not %q", strings.Join(formats, ", "), in.format)
		}
		in.Places()
		if c.Command.ArgsUsage == "" && c.Args().Present() {
			in.Complain("%q is not a flag, and this command takes nothing else", c.Args().First())
		}
		if err := in.Misused(); err != nil {
			return err
		}
		return in.namingTheStore(run(in))
	}
}

// do runs an operation, and passes its warnings on.
func do[Request, Result any](in *invocation, op core.Op[Request, Result], req Request) (none Result, err error) {
	if err := in.connect(); err != nil {
		return none, err
	}
	a, err := service.Do(in.Context.Context, in.service, in.caller, op, req)
	if err != nil && op.Access != core.Reads {
		err = writeError{err}
	}
	return printWarnings(in, a), err
}

func printWarnings[Result any](in *invocation, a service.Answer[Result]) Result {
	for _, note := range a.Notes {
		fmt.Fprintln(os.Stderr, inert.Text(note))
	}
	for _, w := range a.Warnings {
		if !slices.Contains(in.warned, w.String()) {
			in.Note("warning: %s", w)
		}
	}
	for _, w := range a.Warnings {
		in.warned = append(in.warned, w.String())
	}
	return a.Result
}

// show prints a result as JSON, or for people.
func show[Result any](in *invocation, result Result, draw func(*view.Screen, Result)) error {
	if in.format != "json" {
		screen := view.New(os.Stdout)
		draw(screen, result)
		return emit(screen.String())
	}
	return core.IndentTo(inert.JSONLines(output{}), result)
}

// output is stdout, with an error that says what a failure means.
type output struct{}

func (output) Write(p []byte) (int, error) {
	n, err := os.Stdout.Write(p)
	if err != nil {
		return n, fmt.Errorf("the command was carried out, but its output was lost: %w", err)
	}
	return n, nil
}

func emit(s string) error {
	_, err := io.WriteString(output{}, s)
	return err
}

// emitText prints a text of many lines, such as CSV, which a terminal must not take orders from.
func emitText(s string) error {
	if view.IsTerminal(os.Stdout) {
		s = view.SafeLines(s)
	}
	return emit(s)
}

// run is do, then show.
func run[Request, Result any](
	in *invocation, op core.Op[Request, Result], req Request, draw func(*view.Screen, Result),
) error {
	result, err := do(in, op, req)
	if err != nil {
		return err
	}
	return show(in, result, draw)
}

// verdict turns a printed "no" into an exit status.
func verdict(printed error, ok bool) error {
	if printed == nil && !ok {
		return errReported
	}
	return printed
}
