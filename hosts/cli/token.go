package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/connect"
	"github.com/berth/berth/hosts/internal/remote"
	"github.com/berth/berth/hosts/internal/tokens"
)

func tokenCommand() *cli.Command {
	flags := func(more ...cli.Flag) []cli.Flag {
		return append(more, option.String("tokens", "work on the tokens `FILE` itself, and not through a server"))
	}
	return &cli.Command{
		Name: "token", Usage: "give and take back access to a server",
		Description: "berth token list",
		Subcommands: []*cli.Command{{
			Name: "create", Usage: "print a new token, once",
			Description: "berth token create --user ci\nberth token create --server atlas",
			Flags: flags(
				option.String("user", "the `NAME` that the ledger records"),
				option.String("role",
					"the `ROLE`: viewer, user, admin or machine (default: user, or with --server machine)"),
				option.String("server", "the `NAME` of the server that a machine's token is bound to")),
			Action: action(createToken),
		}, {
			Name: "list", Usage: "list the tokens' ids, users and roles",
			Description: "berth token list",
			Flags:       flags(),
			Action:      action(listTokens),
		}, {
			Name: "revoke", Usage: "take a token back; running servers refuse it at once", ArgsUsage: "[ID]",
			Description: "berth token revoke t-5c01be77\nberth token revoke --user ci --leaving",
			Flags: flags(
				option.String("id", "the token's `ID`"),
				option.String("user", "every token of the user with this `NAME`"),
				option.Bool("leaving",
					"also drop that user's places in the queue and reservations, and list what they hold")),
			Action: action(revokeTokens),
		}},
	}
}

// tokenKeeper is the file that the flags name, or else the server. One of the two is nil.
func (in *invocation) tokenKeeper() (*tokens.File, *remote.Client, error) {
	url := in.Places().URL
	if !in.IsSet("tokens") && url == "" {
		in.Complain("log in to the server, or give --url or --tokens")
	}
	if err := in.Misused(); err != nil || in.IsSet("tokens") {
		return &tokens.File{Path: in.String("tokens")}, nil, err
	}
	server, err := connect.Client(url)
	return nil, server, err
}

func createToken(in *invocation) error {
	req := tokens.Request{User: in.String("user"), Role: cmp.Or(in.String("role"), "user"), Server: in.String("server")}
	if in.IsSet("server") && !in.IsSet("role") {
		req.Role = tokens.Machine
	}
	switch {
	case (req.Role == tokens.Machine) != (req.Server != ""):
		in.Complain("--role machine and --server go together")
	case req.Role == tokens.Machine:
	case !slices.Contains(tokens.Roles, req.Role):
		in.Complain("--role takes %s or %s", strings.Join(tokens.Roles, ", "), tokens.Machine)
	default:
		in.Required("user")
	}

	var issued tokens.Issued
	file, server, err := in.tokenKeeper()
	switch {
	case err != nil:
	case file != nil:
		issued, err = file.Create(req)
	default:
		issued, err = remote.Ask[tokens.Issued](in.Context.Context, server, remote.TokensPath, &req)
	}
	if err != nil {
		return err
	}
	in.format = "json"
	return show(in, issued, nil)
}

func listTokens(in *invocation) error {
	var all remote.Tokens
	file, server, err := in.tokenKeeper()
	switch {
	case err != nil:
	case file != nil:
		all.Tokens, err = file.List()
	default:
		all, err = remote.Ask[remote.Tokens, core.Nothing](in.Context.Context, server, remote.TokensPath, nil)
	}
	if err != nil {
		return err
	}
	return show(in, all.Tokens, view.Grants)
}

func revokeTokens(in *invocation) error {
	req := placement.RevokeRequest{
		ID: cmp.Or(in.String("id"), in.Args().First()), User: in.String("user"), Leaving: in.Bool("leaving"),
	}
	if req.ID+req.User == "" || in.NArg() > 1 {
		in.Complain("give one token's id, or --user")
	}
	if in.IsSet("tokens") && req.Leaving && in.Places().URL == "" && !in.Places().NamesAStore() {
		in.Complain("--leaving needs the store; name it with --outputs-root or --store")
	}

	var done tokens.Revoked
	file, server, err := in.tokenKeeper()
	switch {
	case err != nil:
	case file != nil:
		done, err = file.Revoke(req, in.revocationRecorder())
	default:
		done, err = remote.Ask[tokens.Revoked](in.Context.Context, server, remote.RevokePath, &req)
	}
	switch {
	case err != nil:
		return err
	case req.Leaving:
		return show(in, done, view.Departure)
	}
	return show(in, done.Grants, view.Grants)
}

// revocationRecorder is for a revocation in a file. It is nil unless a store is named, or has to be reached.
func (in *invocation) revocationRecorder() tokens.Recorder {
	if !in.Places().NamesAStore() && !in.Bool("leaving") {
		return nil
	}
	return func(req placement.RevokeRequest) (placement.Departure, error) { return do(in, core.Revoke, req) }
}
