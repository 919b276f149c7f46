// Berthd serves the API and the dashboard. `berth serve` runs it, and so can a service manager.
package main

import (
	"cmp"
	"context"
	"net"
	"os"

	"github.com/berth/berth/hosts/cli"
	berthhttp "github.com/berth/berth/hosts/http"
	"github.com/berth/berth/hosts/internal/fastjson"
	"github.com/berth/berth/hosts/mcp"
)

func serve(ctx context.Context, listener net.Listener, c cli.ServerConfig) error {
	return berthhttp.Serve(ctx, listener, berthhttp.Config{
		Service: c.Service, Tokens: c.Tokens, Log: c.Log, Rate: cmp.Or(c.Rate, berthhttp.DefaultRate),
	})
}

func serveAgent(ctx context.Context, c cli.AgentConfig) error { return mcp.Serve(ctx, mcp.Config(c)) }

func main() {
	os.Exit(cli.RunServer(os.Args, cli.Server{Codec: fastjson.Codec, Serve: serve, ServeAgent: serveAgent}))
}
