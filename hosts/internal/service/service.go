// Package service runs the core's operations against a store: read, lock, decide, write. Every host goes through it.
package service

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/store"
)

// Service is safe for concurrent use once its fields are set.
type Service struct {
	Engine core.Engine
	// Sandbox, when set, is the engine for the calls that a caller shapes: large ones, and those that read no store.
	Sandbox core.Engine
	// Store is not used when Remote is set.
	Store     store.Store
	Remote    Remote
	Inventory Inventory
	// Codec is for checkpoints and a server's answers. The default is encoding/json.
	Codec Codec
	// Look fills in what it can of a plan for evidence.
	Look func(context.Context, evidence.Plan) evidence.Plan
	// Progress, when set, hears how much of the ledger has been read, and Deciding how far a long decision has come.
	Progress, Deciding func(done, total int64)
	// NoCheckpoints keeps the folds of an engine that is not berth's own apart from everyone else's.
	NoCheckpoints bool
	// Clock is the machine's unless a test sets it.
	Clock func() time.Time

	fold      atomic.Pointer[fold]
	cache     core.Cache
	writers   writers
	makeLanes sync.Once
	ownLanes  lanes
	health    singleflight.Group
	// hasAnswered is set once a wait has had an answer. The store's address is then right, and a failure an outage.
	hasAnswered atomic.Bool
	// weighing is held while the budgets are worked out for a booking.
	weighing sync.Mutex
}

// Inventory is a data folder.
type Inventory interface {
	All() ([]inventory.File, error)
	// Records is those of some resources, as far as they can be read.
	Records(ids []string) []inventory.File
	// Papers is the budgets, the rates, the closed months and the saved bills.
	Papers() ([]inventory.File, error)
	Budgets() ([]inventory.File, error)
}

// Remote is another berth that holds the store.
type Remote interface {
	// Exchange sends a request, and returns the JSON of an Answer.
	Exchange(ctx context.Context, op core.Info, from Host, request []byte) ([]byte, error)
}

// Caller is who asks.
type Caller struct {
	User                   string
	Restricted, OneMachine bool
	// Vouched, ReadOnly and BoundTo are as in placement.Caller.
	Vouched, ReadOnly bool
	BoundTo           string
	// Token is set by a server.
	Token *placement.Token
	// LargeRequest is set by a server for a request so large that only the sandbox can bound what it costs.
	LargeRequest bool
	// Probes is set for a caller who lets the core have this machine's GPUs probed.
	Probes bool
	// Starters are processes that started the caller, and are no longer its ancestors.
	Starters []int
	// Client is set by a server, for a caller on another host.
	Client *Host

	// hasLooked is set once this service has gathered the evidence for the call.
	hasLooked bool
	// renewsLease is set for a poll that is sure to write, so that it needs no trial.
	renewsLease bool
	// keepsReadings is set for the service's own look at the budgets.
	keepsReadings bool
}

// A Host is where a caller is, and which inquiries it answers there.
type Host struct {
	Machine *placement.Machine `json:"machine,omitempty"`
	Looks   bool               `json:"looks,omitempty"`
	Probes  bool               `json:"probes,omitempty"`
}

// Answer is a result whose writes are durable.
type Answer[Result any] struct {
	Result   Result          `json:"result"`
	Warnings []reason.Reason `json:"warnings,omitempty"`
	// Notes tell what the store did besides, such as creating itself.
	Notes []string `json:"notes,omitempty"`
	// Inquiry takes the place of the result, in a server's answer to a Client that answers inquiries.
	Inquiry *placement.Inquiry `json:"inquiry,omitempty"`
}

// Nonce is 128 random bits in hex.
func Nonce() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	return hex.EncodeToString(b[:])
}

// hostOf is where a caller is.
func (s *Service) hostOf(c Caller, op core.Info) Host {
	if c.Client != nil {
		return *c.Client
	}
	host := Host{Machine: new(machine.Named()), Looks: s.Look != nil && !c.hasLooked, Probes: c.Probes}
	if op.Is(core.Advises) {
		host.Machine = machine.This()
	}
	return host
}

// callerAt is called at the moment of deciding, so that under the lock time follows the ledger's order.
func (s *Service) callerAt(j *job, facts store.Facts) placement.Caller {
	now := time.Now
	if s.Clock != nil {
		now = s.Clock
	}
	c := j.caller
	caller := placement.Caller{
		Now: ledger.Seconds(now()), User: c.User, Nonce: Nonce(), Vouched: c.Vouched, Token: c.Token,
		Restricted: c.Restricted, ReadOnly: c.ReadOnly, BoundTo: c.BoundTo, OneMachine: c.OneMachine,
		Machine: j.host.Machine, Looks: s.Look != nil && !c.hasLooked, Probes: j.host.Probes,
	}
	// Where the clocks agree, this machine's is the finer.
	if !facts.Now.IsZero() && facts.Now.Sub(now()).Abs() > time.Second {
		caller.StoreNow = ledger.Seconds(facts.Now)
	}
	return caller
}

// Call passes a caller's own call to the engine. It touches no store.
func (s *Service) Call(ctx context.Context, call []byte) ([]byte, error) {
	lane := s.lanes().shaped
	if err := lane.enter(ctx); err != nil {
		return nil, err
	}
	defer lane.leave()
	if s.Sandbox != nil {
		return s.Sandbox.Call(ctx, call)
	}
	return s.Engine.Call(ctx, call)
}

// Healthy reports whether the store can be read. Anyone may ask, so those who ask at once share one look.
func (s *Service) Healthy(ctx context.Context) error {
	look := s.health.DoChan("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		tx, err := s.Store.Begin(ctx, false)
		if err == nil {
			tx.Close()
		}
		return nil, err
	})
	select {
	case result := <-look:
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}
