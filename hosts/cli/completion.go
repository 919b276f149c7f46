package cli

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/cli/internal/option"
)

// Both scripts ask the binary, so they never fall behind it. It is told a word only if that starts a flag.
const (
	bashCompletion = `_berth() {
  local word=${COMP_WORDS[COMP_CWORD]} before=("${COMP_WORDS[@]:0:COMP_CWORD}") choices
  [[ " ${before[*]} " == *" -- "* ]] && return
  case ${before[COMP_CWORD-1]} in
    --server) choices=$("${before[0]}" completion --values servers 2>/dev/null) ;;
    --alloc) choices=$("${before[0]}" completion --values allocations 2>/dev/null) ;;
    --outcome) choices="COMPLETED RUN_FAILED RUN_HALTED SKIPPED ENDED" ;;
    *) [[ $word == -* ]] && before+=(-)
       choices=$(SHELL=bash "${before[@]}" --generate-bash-completion 2>/dev/null) ;;
  esac
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _berth berth
`
	zshCompletion = `#compdef berth
autoload -U +X bashcompinit && bashcompinit
` + bashCompletion
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print the completion script for bash, zsh or fish", ArgsUsage: "SHELL",
		Description: "source <(berth completion bash)\nberth completion fish > ~/.config/fish/completions/berth.fish",
		Flags:       []cli.Flag{&cli.StringFlag{Name: "values", Hidden: true}},
		Action: action(func(in *invocation) error {
			if in.IsSet("values") {
				return completeValues(in)
			}
			switch in.Args().First() {
			case "bash":
				return emit(bashCompletion)
			case "zsh":
				return emit(zshCompletion)
			case "fish":
				script, err := newApp().ToFishCompletion()
				return cmp.Or(err, emit(script))
			}
			return option.Misuse("give bash, zsh or fish")
		}),
	}
}

// completeValues leaves out any name that is not plain, since the shell expands what it is given.
func completeValues(in *invocation) error {
	status, err := do(in, core.Status, placement.StatusRequest{})
	var names []string
	if in.String("values") == "servers" {
		for _, server := range status.Servers {
			names = append(names, server.Name)
		}
	} else {
		for _, entry := range status.Open {
			names = append(names, entry.AllocID)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return strings.ContainsFunc(name, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
		})
	})
	return cmp.Or(err, emit(strings.Join(names, "\n")+"\n"))
}
