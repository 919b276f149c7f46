package cli

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/internal/sandbox"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Usage: "serve the API and the dashboard",
		Description: `It runs berthd, which comes with berth.
Without --tokens, makes one admin token for this run, and prints a link that carries it.

berth serve
berth --store postgres://berth@db.lab.example/berth serve --listen :8470 --tokens tokens.json \
  --tls-cert cert.pem --tls-key key.pem`,
		Flags: []cli.Flag{
			option.String("listen", "the `ADDRESS` to listen on (default: 127.0.0.1:8470)"),
			option.String("tokens", "the tokens `FILE` that berth token writes"),
			option.String("admin",
				"if the tokens file does not exist, make it with a token for the admin with this `NAME`"),
			option.String("tls-cert", "the certificate's PEM `FILE`"),
			option.String("tls-key", "its key's PEM `FILE`"),
			option.String("rate", "allow each user `N` requests a second (default: 10000)"),
			option.String("notify", "post notices to the webhook at this `URL` [$BERTH_NOTIFY]"),
		},
		Action: action(func(in *invocation) error { return becomeBerthd(in) }),
	}
}

// sandboxCommand is the child process of a server.
func sandboxCommand() *cli.Command {
	return &cli.Command{
		Name: sandbox.Command, Hidden: true, Action: func(*cli.Context) error { return sandbox.Serve() },
	}
}

// becomeBerthd hands the command's flags to berthd, so that berth links no server and starts sooner for it.
func becomeBerthd(in *invocation, command ...string) error {
	program, err := findBerthd()
	if err != nil {
		return errors.New("found no berthd beside berth or on PATH; install it with berth, or run `make build`")
	}
	args := append([]string{program}, command...)
	for _, flag := range in.Command.Flags {
		name := flag.Names()[0]
		if value := in.Given(name); value != "" && name != "help" {
			args = append(args, "--"+name+"="+value)
		}
	}
	if runtime.GOOS != "windows" {
		return syscall.Exec(program, args, os.Environ())
	}
	// Windows cannot replace a process. Ctrl-C reaches both there, and it is for the server to act on.
	signal.Ignore(os.Interrupt)
	server := exec.Command(program, args[1:]...)
	server.Stdin, server.Stdout, server.Stderr = os.Stdin, os.Stdout, os.Stderr
	return server.Run()
}

func findBerthd() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return exec.LookPath("berthd")
	}
	if beside, err := exec.LookPath(filepath.Join(filepath.Dir(self), "berthd")); err == nil {
		return beside, nil
	}
	return exec.LookPath("berthd")
}
