package cli

import (
	"os/exec"
	"runtime"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/conformance"
	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
)

func conformanceCommand() *cli.Command {
	return &cli.Command{
		Name: "conformance", Usage: "hold an engine to the embedded cases",
		Description: `An adapter is a program that reads a call on each line of stdin, and answers on a line of stdout.

berth conformance
berth conformance --engine wasm
berth conformance --adapter "node hosts/wasm/js/adapter.js bin/berth-core.wasm"`,
		Flags: []cli.Flag{option.String("adapter", "test the `COMMAND`, a line for the shell, in place of an engine")},
		Action: action(func(in *invocation) error {
			cases, err := conformance.Cases()
			if err != nil {
				return err
			}
			engine, err := in.subject()
			if err != nil {
				return err
			}
			report := conformance.Run(in.Context.Context, engine, cases)
			return verdict(show(in, report, view.Conformance), report.OK)
		}),
	}
}

func (in *invocation) subject() (core.Engine, error) {
	if !in.IsSet("adapter") {
		return in.engine()
	}
	cmd := exec.Command("sh", "-c", in.String("adapter"))
	if runtime.GOOS == "windows" {
		cmd = exec.Command("cmd", "/c", in.String("adapter"))
	}
	adapter, err := conformance.StartAdapter(cmd)
	if err == nil {
		in.closers = append(in.closers, adapter.Close)
	}
	return adapter, err
}
