package testkit

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"
)

// ManPageIsCurrent holds a program's manual page to its help. With BERTH_UPDATE set, it writes the page.
func ManPageIsCurrent(t *testing.T, app *cli.App) {
	app.Description = "```\n" + app.Description + "\n```"
	showExamples(app.Commands)
	spellOutVariables(app.Flags)
	want, err := app.ToManWithSection(1)
	require.NoError(t, err)
	path := Root("hosts", "cli", "internal", "man", app.Name+".1")
	if os.Getenv("BERTH_UPDATE") != "" {
		Write(t, path, want)
	}
	require.Equal(t, want, string(Read(t, path)), "run `make generate`")
}

// showExamples moves the descriptions to where the page has them, as text that keeps its lines.
func showExamples(commands []*cli.Command) {
	for _, c := range commands {
		if c.Description != "" {
			c.UsageText = c.Description + "\n"
		}
		spellOutVariables(c.Flags)
		showExamples(c.Subcommands)
	}
}

// spellOutVariables keeps "[$NAME] (default: x)" from being read as a link.
func spellOutVariables(flags []cli.Flag) {
	for _, flag := range flags {
		if f, takesText := flag.(*cli.StringFlag); takesText {
			f.Usage = regexp.MustCompile(` \[\$(\w+)\]`).ReplaceAllString(f.Usage, "; also `$1`")
		}
	}
}
