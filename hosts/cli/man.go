package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/berth/berth/hosts/cli/internal/man"
)

func manCommand() *cli.Command {
	return &cli.Command{
		Name: "man", Usage: "print the manual page", Description: "berth man | man -l -",
		Action: action(func(*invocation) error { return emit(man.Page("berth")) }),
	}
}
