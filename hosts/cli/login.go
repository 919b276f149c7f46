package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/connect"
	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/remote"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/tokens"
)

func trustFlag() cli.Flag {
	return option.Bool("trust-network", "send the token over plain HTTP, on a network that no one else can read")
}

func loginCommand() *cli.Command {
	return &cli.Command{
		Name: "login", Usage: "save a server's URL and your token for it", ArgsUsage: "[URL]",
		Description: `It reads the token from a prompt or from stdin. On a machine that has joined, leave the URL out.

berth login https://berth.lab.example:8470`,
		Flags:  []cli.Flag{trustFlag()},
		Action: action(login),
	}
}

func login(in *invocation) error {
	l, grant, err := in.authenticate()
	if err != nil {
		return err
	}
	if grant.Role == tokens.Machine {
		return reason.Refuse(reason.Forbidden, "that token is the machine %s's, and is for `berth join`", grant.Server)
	}
	if err := l.Save(); err != nil {
		return writeError{err}
	}
	if os.Getenv("BERTH_TOKEN") != "" {
		in.Note("warning: BERTH_TOKEN is set, and is used in place of the saved token")
	}
	return show(in, grant, func(s *view.Screen, g tokens.Grant) {
		s.Say("Logged in to %s as %s, with the role %s.", l.URL, g.User, g.Role)
	})
}

// logoutCommand reads no settings, so that it can remove a login which is damaged.
func logoutCommand() *cli.Command {
	return &cli.Command{
		Name: "logout", Usage: "forget the saved URL and token",
		Description: "The token stays good until an admin revokes it.\n\nberth logout",
		Action: func(*cli.Context) error {
			wasLoggedIn, err := connect.Logout()
			if err == nil && !wasLoggedIn {
				fmt.Fprintln(os.Stderr, "You were not logged in.")
			}
			return err
		},
	}
}

func joinCommand() *cli.Command {
	return &cli.Command{
		Name: "join", Usage: "register this machine with a server, and set it up to use that", ArgsUsage: "URL",
		Description: `Run it as root. It reads the machine's token from a prompt or from stdin, writes
/etc/berth/config.json and probe.env, and prints the line that starts the probe. It is safe to repeat.

berth join https://berth.lab.example:8470`,
		Flags: []cli.Flag{trustFlag(),
			option.String("host", "the `HOST` at which others reach it (default: its host name)")},
		// The file that BERTH_CONFIG names may be the one that it is yet to write, so it reads no settings.
		Action: func(c *cli.Context) error {
			in := &invocation{Reader: option.Reader{Context: c}}
			in.ResolveBy(func(flags connect.Settings) (connect.Settings, error) { return flags, nil })
			return join(in)
		},
	}
}

func join(in *invocation) error {
	if err := connect.CheckJoinable(); err != nil {
		return writeError{err}
	}
	l, grant, err := in.authenticate()
	if err != nil {
		return err
	}
	if grant.Role != tokens.Machine {
		return reason.Refuse(reason.Forbidden,
			"that is a token of %s, and not a machine's; make one with `berth token create --server NAME`", grant.User)
	}
	req := placement.DiscoverRequest{Here: machine.This(), Host: in.String("host"), Apply: true}
	if req.Capture, err = in.captureThisMachine(false); err != nil {
		return err
	}

	client, _ := remote.NewClient(l.URL, l.Token) // the token has just been checked there
	in.service = &service.Service{Remote: client}
	server, err := do(in, core.Discover, req)
	if err != nil {
		return err
	}
	was, err := connect.Join(l, server.Name)
	if err != nil {
		return fmt.Errorf("%s is registered, but %w; run this again", server.Name, err)
	}
	if was.Left {
		in.Note("warning: this machine used another store until now, whose bookings the server does not know")
	}

	in.Note("This machine has joined as %s. To keep its snapshot fresh, run:", server.Name)
	if was.ProbeHasChanged {
		return emit("systemctl enable --now berth-probe && systemctl restart berth-probe\n")
	}
	return emit("systemctl enable --now berth-probe\n")
}

// authenticate reads a token, and asks the server that the command names whom it stands for.
func (in *invocation) authenticate() (l connect.Login, grant tokens.Grant, err error) {
	l.URL = strings.TrimSuffix(cmp.Or(in.Args().First(), in.Places().URL), "/")
	client, err := remote.NewClient(l.URL, "")
	switch {
	case l.URL == "" || in.NArg() > 1:
		in.Complain("give the server's URL, and nothing else; the token is asked for")
	case err != nil:
		in.Complain("%s", err)
	case client.IsInTheClear() && !in.Bool("trust-network"):
		return l, grant, reason.Refuse(reason.InvalidField, "over plain HTTP the token would cross the network in the "+
			"clear; use https, or give --trust-network if no one else can read that network")
	}
	if l.Token, err = in.readToken(); err != nil {
		return l, grant, err
	}

	client, _ = remote.NewClient(l.URL, l.Token)
	grant, err = remote.Ask[tokens.Grant, core.Nothing](in.Context.Context, client, remote.SessionPath, nil)
	switch {
	case reason.Of(err).Has(placement.CodeUnauthorized):
		err = reason.Refuse(placement.CodeUnauthorized, "%s does not know that token, or has revoked it", l.URL)
	case err == nil && grant.User == "":
		err = fmt.Errorf("%s does not answer as berth does; check the URL", l.URL)
	}
	return l, grant, err
}

// readToken finds one in what it reads, which may be all that `berth token create` has printed.
func (in *invocation) readToken() (string, error) {
	if err := in.Misused(); err != nil {
		return "", err
	}
	var text []byte
	var err error
	if view.IsTerminal(os.Stdin) {
		text, err = readUnseen("Token: ")
	} else {
		text, err = disk.ReadAll(transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop)), 4096)
	}
	found := regexp.MustCompile(`berth_[A-Z2-7]{26,}`).FindAll(text, 2)
	if err == nil && len(found) != 1 {
		err = reason.Refuse(reason.InvalidField, "give one token, which starts with berth_, at the prompt or on stdin")
	}
	if err != nil {
		return "", err
	}
	return string(found[0]), nil
}

// readUnseen reads a line that the terminal does not show. Ctrl-C leaves the terminal as it was.
func readUnseen(prompt string) ([]byte, error) {
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return nil, err
	}
	defer term.Restore(int(os.Stdin.Fd()), before) //nolint:errcheck // there is no more to be done
	line, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, "").ReadPassword(prompt)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("no token was given")
	}
	return []byte(line), err
}
