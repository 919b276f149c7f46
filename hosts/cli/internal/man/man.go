// Package man holds the programs' manual pages. `make generate` has urfave/cli write them, since linking its
// converter would slow the start of every command.
package man

import (
	"embed"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/hosts/cli/internal/option"
)

//go:embed *.1
var pages embed.FS

// Page is a program's, in roff.
func Page(program string) string {
	page, _ := pages.ReadFile(program + ".1") // each program's test looks for its own
	return string(page)
}

// Flag is for a program that has no commands, and so no command man.
func Flag() cli.Flag { return option.Bool("man", "print the manual page") }
