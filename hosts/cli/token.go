package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/tokens"
)

func tokenCommand() *cli.Command {
	file := func(more ...cli.Flag) []cli.Flag {
		return append([]cli.Flag{stringFlag("tokens", "the tokens `FILE`")}, more...)
	}
	return &cli.Command{
		Name: "token", Usage: "give and take back access to a server",
		Subcommands: []*cli.Command{{
			Name:        "create",
			Usage:       "print a new token, once",
			Description: "berth token create --tokens tokens.json --user ci --role user",
			Flags: file(stringFlag("user", "the `NAME` that the ledger records"),
				stringFlag("role", "the `ROLE`: viewer, user or admin")),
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
			Flags: file(stringFlag("id", "the token's `ID`"),
				stringFlag("user", "every token of the user with this `NAME`")),
			Action: action(func(in *invocation) error {
				id := cmp.Or(in.String("id"), in.Args().First())
				user := in.String("user")
				if id+user == "" || in.NArg() > 1 {
					in.complain("give one token's id, or --user")
				}
				return withTokens(in, func(f *tokens.File) ([]tokens.Grant, error) { return f.Revoke(id, user) })
			}),
		}},
	}
}

func withTokens(in *invocation, use func(*tokens.File) ([]tokens.Grant, error)) error {
	file := &tokens.File{Path: in.required("tokens")}
	if err := in.misused(); err != nil {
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
	file := &tokens.File{Path: in.required("tokens")}
	user := in.required("user")
	role := in.String("role")
	if !slices.Contains(tokens.Roles, role) {
		in.complain("--role takes %s", strings.Join(tokens.Roles, ", "))
	}
	if err := in.misused(); err != nil {
		return err
	}
	token, grant, err := file.Create(user, role)
	if err != nil {
		return err
	}
	in.format = "json"
	return show(in, createdToken{grant, token}, nil)
}
