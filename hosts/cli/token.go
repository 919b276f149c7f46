package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/tokens"
)

func tokenCommand() *cli.Command {
	file := func(more ...cli.Flag) []cli.Flag {
		return append([]cli.Flag{option.String("tokens", "the tokens `FILE`")}, more...)
	}
	return &cli.Command{
		Name: "token", Usage: "give and take back access to a server",
		Subcommands: []*cli.Command{{
			Name:  "create",
			Usage: "print a new token, once",
			Description: "berth token create --tokens tokens.json --user ci --role user\n" +
				"berth token create --tokens tokens.json --role machine --server atlas",
			Flags: file(option.String("user", "the `NAME` that the ledger records"),
				option.String("role", "the `ROLE`: viewer, user, admin or machine"),
				option.String("server", "the `NAME` of the server that a machine's token is bound to")),
			Action: action(createToken),
		}, {
			Name:        "list",
			Usage:       "list the tokens' ids, users and roles",
			Description: "berth token list --tokens tokens.json",
			Flags:       file(),
			Action: action(func(in *invocation) error {
				return withTokens(in, (*tokens.File).List)
			}),
		}, {
			Name: "revoke", Usage: "take a token back; running servers refuse it at once", ArgsUsage: "[ID]",
			Description: "berth token revoke --tokens tokens.json t-5c01be77\nberth token revoke --tokens " +
				"tokens.json --user ci",
			Flags: file(option.String("id", "the token's `ID`"),
				option.String("user", "every token of the user with this `NAME`")),
			Action: action(func(in *invocation) error {
				id := cmp.Or(in.String("id"), in.Args().First())
				user := in.String("user")
				if id+user == "" || in.NArg() > 1 {
					in.Complain("give one token's id, or --user")
				}
				return withTokens(in, func(f *tokens.File) ([]tokens.Grant, error) { return f.Revoke(id, user) })
			}),
		}},
	}
}

func withTokens(in *invocation, use func(*tokens.File) ([]tokens.Grant, error)) error {
	file := &tokens.File{Path: in.Required("tokens")}
	if err := in.Misused(); err != nil {
		return err
	}
	grants, err := use(file)
	if err != nil {
		return err
	}
	return show(in, grants, view.Grants)
}

type createdToken struct {
	tokens.Grant
	Token string `json:"token"`
}

func createToken(in *invocation) error {
	file := &tokens.File{Path: in.Required("tokens")}
	user, role := in.String("user"), in.String("role")
	switch {
	case role == tokens.Machine && in.String("server") != "":
		user, role = cmp.Or(user, in.String("server")), role+":"+in.String("server")
	case role == tokens.Machine || in.IsSet("server"):
		in.Complain("--role machine and --server go together")
	case !slices.Contains(tokens.Roles, role):
		in.Complain("--role takes %s or %s", strings.Join(tokens.Roles, ", "), tokens.Machine)
	default:
		in.Required("user")
	}
	if err := in.Misused(); err != nil {
		return err
	}
	token, grant, err := file.Create(user, role)
	if err != nil {
		return err
	}
	in.format = "json"
	return show(in, createdToken{grant, token}, nil)
}
