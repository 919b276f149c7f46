package option

import (
	"strings"

	"github.com/urfave/cli/v2"
)

// ManFlag is for a program that has no commands, and so no command man.
func ManFlag() cli.Flag { return Bool("man", "print the manual page") }

// ManPage gives a program's page in roff. It does not use urfave/cli's, whose Markdown converter takes most of a
// millisecond at every start. The build tag urfave_cli_no_docs leaves that out.
func ManPage(app *cli.App) string {
	var page strings.Builder
	page.WriteString(".TH " + strings.ToUpper(app.Name) + " 1 \"\" \"berth " + app.Version + "\"\n")
	page.WriteString(".SH NAME\n" + app.Name + " \\- " + roff(app.Usage) + "\n")
	page.WriteString(".SH SYNOPSIS\n" + verbatim(app.UsageText))
	page.WriteString(".SH DESCRIPTION\n" + verbatim(app.Description))
	page.WriteString(".SH OPTIONS\n" + manFlags(app.VisibleFlags()))
	if commands := manCommands(app.Name, app.Commands); commands != "" {
		page.WriteString(".SH COMMANDS\n" + commands)
	}
	return page.String()
}

func manCommands(parent string, commands []*cli.Command) (text string) {
	for _, c := range commands {
		if c.Hidden {
			continue
		}
		name := parent + " " + c.Name
		text += ".SS " + roff(name+" "+c.ArgsUsage) + "\n" + roff(c.Usage) + "\n"
		text += verbatim(c.Description) + manFlags(c.VisibleFlags()) + manCommands(name, c.Subcommands)
	}
	return text
}

func manFlags(flags []cli.Flag) (text string) {
	for _, flag := range flags {
		names, usage, _ := strings.Cut(flag.String(), "\t")
		text += ".TP\n.B " + roff(names) + "\n" + roff(usage) + "\n"
	}
	return text
}

func verbatim(text string) string {
	if text == "" {
		return ""
	}
	return ".PP\n.nf\n" + roff(text) + "\n.fi\n"
}

// roff keeps a text from being read as requests or escapes, and its dashes from becoming hyphens.
func roff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, `"`, `\(dq`, "'", `\(aq`, "\n", "\n\\&").Replace(text)
}
