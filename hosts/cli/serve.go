package cli

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/hosts/cli/internal/option"
	berthhttp "github.com/berth/berth/hosts/http"
	"github.com/berth/berth/hosts/internal/inert"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/notify"
	"github.com/berth/berth/hosts/internal/sandbox"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/tokens"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Usage: "serve the API and the dashboard",
		Description: `Without --tokens, makes one admin token for this run, and prints a link that carries it.

berth serve
berth --store postgres://berth@db.lab.example/berth serve --listen :8470 --tokens tokens.json \
  --tls-cert cert.pem --tls-key key.pem`,
		Flags: []cli.Flag{
			option.String("listen", "the `ADDRESS` to listen on (default: 127.0.0.1:8470)"),
			option.String("tokens", "the tokens `FILE` that berth token writes"),
			option.String("tls-cert", "the certificate's PEM `FILE`"),
			option.String("tls-key", "its key's PEM `FILE`"),
			option.String("rate", "allow each user `N` requests a second (default: 10000)"),
			option.String("notify", "post notices to the webhook at this `URL` [$BERTH_NOTIFY]"),
		},
		Action: action(func(in *invocation) error { return serve(in, nil) }),
	}
}

// RunServer runs a command line of berthd, which takes the flags of `berth serve`. It returns the exit status.
func RunServer(args []string, codec service.Codec) int {
	command := serveCommand()
	return runApp(&cli.App{
		Name: "berthd", Usage: command.Usage, Version: option.Version, HideHelpCommand: true,
		UsageText:   "berthd [options]",
		Description: "It is `berth serve` as a program of its own, and encodes large answers faster.",
		Flags:       slices.Concat(command.Flags, option.Globals(false), []cli.Flag{option.ManFlag()}),
		Commands:    []*cli.Command{sandboxCommand()},
		Action: action(func(in *invocation) error {
			if in.Bool("man") {
				return emit(option.ManPage(in.App))
			}
			return serve(in, codec)
		}),
		OnUsageError: option.OnUsageError, ExitErrHandler: func(*cli.Context, error) {},
	}, args)
}

func serve(in *invocation, codec service.Codec) error {
	config := berthhttp.Config{
		Log:  slog.New(slog.NewJSONHandler(inert.JSONLines(os.Stderr), nil)),
		Rate: *cmp.Or(in.Whole("rate"), new(berthhttp.DefaultRate)),
	}
	if in.IsSet("tls-cert") != in.IsSet("tls-key") || config.Rate < 1 {
		in.Complain("give --tls-cert and --tls-key together, and a --rate of at least 1")
	}
	hook := in.webhook("notify")
	if err := in.connectHere(); err != nil {
		return err
	}
	in.service.Progress, in.service.Codec = nil, codec
	in.service.Look = machine.Witness{Outputs: in.Places().RunsFolder()}.LookAtOwnFiles
	config.Service = in.service
	if err := in.useSandbox(); err != nil {
		return err
	}
	service.ReserveThreads()
	// Little is live, and each request leaves garbage, so at the default pace the collector would hardly rest.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
	link := "/"
	if in.IsSet("tokens") {
		file := &tokens.File{Path: in.String("tokens")}
		if _, err := file.List(); err != nil {
			return fmt.Errorf("%w; make one with `berth token create`", err)
		}
		config.Tokens = file
	} else {
		// In the fragment, which a browser sends to no server.
		token, keeper := tokens.Single(in.caller.User)
		config.Tokens, link = keeper, "/#token="+token
	}
	listener, scheme, err := listen(in)
	if err != nil {
		return err
	}
	ctx, stop := interruptible(in.Context.Context)
	defer stop()
	config.Log.Info("listening", "address", listener.Addr().String(), "store", in.service.Store.Place())
	if address, ok := listener.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() && scheme == "http" {
		config.Log.Warn(
			"tokens will cross the network in the clear; give --tls-cert and --tls-key, or put a TLS proxy in front")
	}
	fmt.Println(scheme + "://" + listener.Addr().String() + link)
	var sending sync.WaitGroup
	if hook != nil {
		sending.Go(func() { notify.Sender{Service: in.service, To: hook}.Run(ctx, config.Log) })
	}
	err = berthhttp.Serve(ctx, listener, config)
	stop()
	sending.Wait()
	return err
}

func listen(in *invocation) (l net.Listener, scheme string, err error) {
	var certificate tls.Certificate
	if in.IsSet("tls-cert") {
		certificate, err = tls.LoadX509KeyPair(in.String("tls-cert"), in.String("tls-key"))
		if err != nil {
			return nil, "", err
		}
	}
	l, err = net.Listen("tcp", cmp.Or(in.String("listen"), "127.0.0.1:8470"))
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen", err)
	}
	if in.IsSet("tls-cert") {
		return tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{certificate}}), "https", nil
	}
	return l, "http", nil
}

// sandboxCommand is the child process of a server.
func sandboxCommand() *cli.Command {
	return &cli.Command{
		Name: sandbox.Command, Hidden: true, Action: func(*cli.Context) error { return sandbox.Serve() },
	}
}

// useSandbox leaves a --module to answer its own calls, which wazero bounds.
func (in *invocation) useSandbox() error {
	if in.Setting("module") != "" {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// An upgrade replaces the file, but the child must be of this very release.
	if runtime.GOOS == "linux" {
		self = "/proc/self/exe"
	}
	engine := sandbox.New(self)
	in.service.Sandbox = engine
	in.closers = append(in.closers, engine.Close)
	return nil
}
