package client

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"

	berthhttp "github.com/berth/berth/hosts/http"
	"github.com/berth/berth/hosts/internal/sandbox"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/tokens"
)

// HandlerOptions are those of `berth serve`.
type HandlerOptions struct {
	// Tokens is the file that `berth token create` writes. It is required.
	Tokens string
	// Berth is the path of a berth program of this release. With it, the calls whose input is mostly a client's run
	// in a child process whose memory and time are bounded. Without it they run in yours, so trust every token.
	Berth string
	// Log is slog.Default() unless set.
	Log *slog.Logger
	// Rate is the requests a second that one user may make. The default is 10,000.
	Rate int
}

// Handler serves the client's store: the API and the dashboard. The API also works below a prefix,
// through http.StripPrefix. The dashboard needs the root of its host.
func (c *Client) Handler(o HandlerOptions) (http.Handler, error) {
	if c.service.Store == nil {
		return nil, errors.New("a handler serves a folder or a database, and this client is of a server")
	}
	keeper := &tokens.File{Path: o.Tokens}
	if _, err := keeper.List(); err != nil {
		return nil, err
	}
	// A server follows no path and runs no query for its callers, so it gets a service of its own.
	s := &service.Service{
		Engine:    c.service.Engine,
		Store:     c.service.Store,
		Inventory: c.service.Inventory,
		Look:      c.observer.LookForOthers,
	}
	if o.Berth != "" {
		s.Sandbox = sandbox.New(o.Berth)
	}
	return berthhttp.Handler(berthhttp.Config{
		Service: s, Tokens: keeper, Log: cmp.Or(o.Log, slog.Default()), Rate: cmp.Or(o.Rate, berthhttp.DefaultRate),
	}), nil
}
