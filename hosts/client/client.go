// Package client lets a Go program use a berth store: a folder, a PostgreSQL database, or a berth server.
//
// It calls the operations of package core with their own types, and does all that a host must:
// locking, folding and replaying the ledger, and making writes durable.
package client

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/berth/berth/hosts/internal/remote"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/connect"
	"github.com/berth/berth/hosts/internal/datadir"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/store"
)

// Options have the command line's defaults.
type Options struct {
	// User is the name that the ledger records. The default is BERTH_USER, or the account's name.
	// A server goes by the token instead.
	User string
	// Token is for a server.
	Token string
	// Data is the inventory's folder. The default is "data". A server has its own.
	Data string
	// Outputs is the folder in which runs leave their evidence. The default is the store's folder, or "outputs".
	Outputs string
	// LockTimeout bounds a write's wait for the store's lock. The default is 30 seconds.
	LockTimeout time.Duration
	// NoProbe goes by the stored snapshots, where a booking for this machine would probe it first.
	NoProbe bool
}

// Client is safe for concurrent use. Keep one for as long as you can: it remembers what it has decoded.
type Client struct {
	service  *service.Service
	caller   service.Caller
	observer machine.Observer
}

// Open takes an outputs folder, a postgres:// URL, or a server's http:// or https:// URL.
// It connects at the first call.
func Open(place string, o Options) (*Client, error) {
	isServer := strings.HasPrefix(place, "http://") || strings.HasPrefix(place, "https://")
	isFolder := !isServer && !connect.IsDatabase(place)
	c := &Client{
		caller:   service.Caller{User: cmp.Or(o.User, machine.User()), OneMachine: isFolder, Probes: !o.NoProbe},
		observer: machine.Observer{Outputs: cmp.Or(o.Outputs, "outputs")},
	}
	if isFolder {
		c.observer.Outputs = cmp.Or(o.Outputs, place)
	}
	c.service = &service.Service{
		Engine:    core.Native{},
		Inventory: datadir.Folder(cmp.Or(o.Data, "data")),
		Look:      c.observer.Look,
	}
	var err error
	if isServer {
		c.service.Remote, err = remote.NewClient(place, o.Token)
	} else {
		c.service.Store, err = connect.Store(place, cmp.Or(o.LockTimeout, 30*time.Second))
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Close frees the client's connections.
func (c *Client) Close() {
	if c.service.Store != nil {
		c.service.Store.Close()
	}
}

// Answer is a result whose writes are durable.
type Answer[Result any] struct {
	Result   Result
	Warnings []reason.Reason
}

func answer[Result any](a service.Answer[Result], err error) (Answer[Result], error) {
	return Answer[Result]{a.Result, a.Warnings}, err
}

// Call runs any operation, on the evidence that this machine can see.
// A refusal is a reason.Refusal, which reason.Of finds, and then nothing was written.
// Any other error is a failure of the store; see MayHaveWritten.
func Call[Request, Result any](
	ctx context.Context, c *Client, op core.Op[Request, Result], req Request,
) (Answer[Result], error) {
	return answer(service.Do(ctx, c.service, c.caller, op, req))
}

// MayHaveWritten reports whether a call that failed may have taken effect. To find out, repeat it with the
// same request id.
func MayHaveWritten(err error) bool { return store.IsUnsure(err) }

// Wait allocates, waiting in the queue until the context ends. It outlasts a store that fails meanwhile.
func (c *Client) Wait(ctx context.Context, req placement.AllocateRequest) (Answer[ledger.Entry], error) {
	return answer(c.service.Wait(ctx, c.caller, req, func(service.Progress) {}))
}

// Status is Call for core.Status.
func (c *Client) Status(ctx context.Context, req placement.StatusRequest) (Answer[placement.Status], error) {
	return Call(ctx, c, core.Status, req)
}

// Reconcile is Call for core.Reconcile.
func (c *Client) Reconcile(ctx context.Context, req placement.ReconcileRequest) (Answer[placement.Reconciled], error) {
	return Call(ctx, c, core.Reconcile, req)
}

// Release is Call for core.Release.
func (c *Client) Release(ctx context.Context, req placement.ReleaseRequest) (Answer[ledger.Entry], error) {
	return Call(ctx, c, core.Release, req)
}
