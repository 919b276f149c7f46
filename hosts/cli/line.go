package cli

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// A line is the arguments, read for what urfave/cli does not do.
type line struct {
	// flagsFirst has a command's operands after its flags, since urfave/cli stops reading flags at the first operand.
	flagsFirst []string
	// overridden is the flags that take one value, and were given several.
	overridden []string
	values     map[string]string
}

func readLine(app *cli.App, args []string) line {
	if len(args) == 0 || args[len(args)-1] == "--generate-bash-completion" {
		return line{flagsFirst: args}
	}
	l := line{flagsFirst: []string{args[0]}, values: map[string]string{}}
	flags, commands := app.Flags, app.Commands
	var operands []string
	hasUnknownFlag := false
	for rest := args[1:]; len(rest) > 0; {
		arg := rest[0]
		rest = rest[1:]
		command := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(arg) })
		switch {
		case arg == "--":
			operands = append(operands, rest...)
			rest = nil
		case len(arg) > 1 && arg[0] == '-':
			l.flagsFirst = append(l.flagsFirst, arg)
			name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
			flag := findFlag(flags, name)
			hasUnknownFlag = hasUnknownFlag || flag == nil
			if !hasValue && takesValue(flag) {
				if len(rest) == 0 {
					return l // urfave/cli says that the value is missing
				}
				value, rest = rest[0], rest[1:]
				l.flagsFirst = append(l.flagsFirst, value)
			}
			l.note(flag, value)
		case command >= 0 && operands == nil:
			l.flagsFirst = append(l.flagsFirst, arg)
			flags = commands[command].Flags
			commands = commands[command].Subcommands
		case len(commands) > 0 && !hasUnknownFlag && arg != "help" && arg != "h" && operands == nil:
			// The flags of a command that does not exist are beside the point.
			l.flagsFirst = append(l.flagsFirst, "--", arg)
			return l
		default:
			operands = append(operands, arg)
		}
	}
	if operands != nil {
		l.flagsFirst = slices.Concat(l.flagsFirst, []string{"--"}, operands)
	}
	return l
}

func (l *line) note(flag cli.Flag, value string) {
	single, isSingle := flag.(*cli.StringFlag)
	if !isSingle {
		return
	}
	earlier, repeated := l.values[single.Name]
	if repeated && earlier != value && !slices.Contains(l.overridden, single.Name) {
		l.overridden = append(l.overridden, single.Name)
	}
	l.values[single.Name] = value
}

// findFlag is the one that has a name, or nil.
func findFlag(flags []cli.Flag, name string) cli.Flag {
	for _, flag := range flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func takesValue(flag cli.Flag) bool {
	_, isSwitch := flag.(*cli.BoolFlag)
	return flag != nil && !isSwitch
}
