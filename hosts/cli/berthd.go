package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/hosts/cli/internal/man"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/connect"
	"github.com/berth/berth/hosts/internal/inert"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/notify"
	"github.com/berth/berth/hosts/internal/sandbox"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/tokens"
)

// A Server is what berthd adds to this package: the parts that no other program links.
type Server struct {
	Codec service.Codec
	// Serve answers until the context ends.
	Serve func(context.Context, net.Listener, ServerConfig) error
	// ServeAgent answers over MCP, on stdin and stdout, until the agent leaves.
	ServeAgent func(context.Context, AgentConfig) error
}

// AgentConfig is what the flags of `berth mcp` come to.
type AgentConfig struct {
	Service       *service.Service
	Caller        service.Caller
	Version       string
	AllowRegister bool
	JobsOnly      bool
}

// ServerConfig is what berthd's flags come to. A Rate of 0 is the default.
type ServerConfig struct {
	Service *service.Service
	Tokens  tokens.Keeper
	Log     *slog.Logger
	Rate    int
}

// RunServer runs a command line of berthd, which takes the flags of `berth serve`. It returns the exit status.
func RunServer(args []string, server Server) int { return runApp(newServerApp(server), args) }

func newServerApp(server Server) *cli.App {
	command, forAgents := serveCommand(), mcpCommand()
	forAgents.Hidden = true
	forAgents.Action = action(func(in *invocation) error { return serveAgent(in, server) })
	equip([]*cli.Command{forAgents}, option.Globals(true))
	return &cli.App{
		Name: "berthd", Usage: command.Usage, Version: option.Version, HideHelpCommand: true,
		UsageText:   "berthd [options]",
		Description: "It is the program that `berth serve` and `berth mcp` run.",
		Flags:       slices.Concat(command.Flags, option.Globals(false), []cli.Flag{man.Flag()}),
		Commands:    []*cli.Command{forAgents, sandboxCommand()},
		Action: action(func(in *invocation) error {
			if in.Bool("man") {
				return emit(man.Page("berthd"))
			}
			return serve(in, server)
		}),
		OnUsageError: option.OnUsageError, ExitErrHandler: func(*cli.Context, error) {},
	}
}

func serveAgent(in *invocation, server Server) error {
	if !slices.Contains([]string{"", "all", "jobs"}, in.String("tools")) {
		in.Complain("--tools takes jobs or all")
	}
	if err := in.connect(); err != nil {
		return err
	}
	in.service.Progress = nil
	return server.ServeAgent(in.Context.Context, AgentConfig{
		Service: in.service, Caller: in.caller, Version: option.Version, AllowRegister: in.Bool("allow-register"),
		JobsOnly: in.String("tools") == "jobs",
	})
}

func serve(in *invocation, server Server) error {
	config := ServerConfig{
		Log:  slog.New(slog.NewJSONHandler(inert.JSONLines(os.Stderr), nil)),
		Rate: *cmp.Or(in.Whole("rate"), new(0)),
	}
	if in.IsSet("tls-cert") != in.IsSet("tls-key") {
		in.Complain("give --tls-cert and --tls-key together")
	}
	if in.IsSet("rate") && config.Rate < 1 {
		in.Complain("give a --rate of at least 1")
	}
	if in.IsSet("admin") && !in.IsSet("tokens") {
		in.Complain("--admin goes with --tokens")
	}
	hook := in.webhook("notify")
	in.ResolveBy(connect.ResolveToServe)
	if err := in.connectHere(); err != nil {
		return err
	}
	in.service.Progress, in.service.Codec = nil, server.Codec
	in.service.Look = machine.Observer{Outputs: in.Places().RunsFolder()}.LookForOthers
	config.Service = in.service
	if err := in.useSandbox(); err != nil {
		return err
	}
	service.ReserveThreads()
	// Little is live, and each request leaves garbage, so at the default pace the collector would hardly rest.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
	listener, scheme, err := listen(in)
	if err != nil {
		return err
	}
	var firstToken string
	if config.Tokens, firstToken, err = openTokens(in); err != nil {
		return err
	}
	link := "/"
	if firstToken != "" {
		link += "#token=" + firstToken // in the fragment, which a browser sends to no server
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
	err = server.Serve(ctx, listener, config)
	stop()
	sending.Wait()
	return err
}

// openTokens also gives an admin's token, if it has had to make one.
func openTokens(in *invocation) (_ tokens.Keeper, first string, err error) {
	if !in.IsSet("tokens") {
		token, keeper := tokens.Single(in.caller.User)
		return keeper, token, nil
	}
	file := &tokens.File{Path: in.String("tokens")}
	_, err = file.List()
	switch {
	case err == nil:
		return file, "", nil
	case !errors.Is(err, fs.ErrNotExist) || !in.IsSet("admin"):
		return nil, "", fmt.Errorf("%w; make one with --admin NAME, or with `berth token create`", err)
	case os.Getenv("JOURNAL_STREAM") != "" && !view.IsTerminal(os.Stdout):
		return nil, "", errors.New("the first token would end up in the journal; make it with `berth token create`")
	}
	issued, err := file.Create(tokens.Request{User: in.String("admin"), Role: "admin"})
	return file, issued.Token, err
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
