// Package service runs the core's operations against a store: read, lock, decide, write. Every host goes through it.
package service

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/berth/berth/core"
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
	Look func(context.Context, placement.Plan) placement.Plan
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
	Exchange(ctx context.Context, op core.Info, request []byte) ([]byte, error)
}

// Caller is who asks.
type Caller struct {
	User                   string
	Restricted, OneMachine bool
	// ReadOnly and BoundTo are as in placement.Caller.
	ReadOnly bool
	BoundTo  string
	// LargeRequest is set by a server for a request so large that only the sandbox can bound what it costs.
	LargeRequest bool
	// Probes is set for a caller whose bookings look at this machine's GPUs first.
	Probes bool

	// keepsReadings is set for the service's own look at the budgets.
	keepsReadings bool
}

// Answer is a result whose writes are durable.
type Answer[Result any] struct {
	Result   Result          `json:"result"`
	Warnings []reason.Reason `json:"warnings,omitempty"`
	// Notes tell what the store did besides, such as creating itself.
	Notes []string `json:"notes,omitempty"`
}

// Nonce is 128 random bits in hex.
func Nonce() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	return hex.EncodeToString(b[:])
}

// callerAt is called at the moment of deciding, so that under the lock time follows the ledger's order.
func (s *Service) callerAt(c Caller, facts store.Facts) placement.Caller {
	now := time.Now
	if s.Clock != nil {
		now = s.Clock
	}
	caller := placement.Caller{
		Now: ledger.Seconds(now()), User: c.User, Nonce: Nonce(), Restricted: c.Restricted, OneMachine: c.OneMachine,
		ReadOnly: c.ReadOnly, BoundTo: c.BoundTo,
	}
	if c.OneMachine {
		caller.Machine = new(machine.Named())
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

// Do runs an operation. Its error is a reason.Refusal, or else a failure of the store or the engine.
func Do[Request, Result any](
	ctx context.Context, s *Service, caller Caller, op core.Op[Request, Result], req Request,
) (a Answer[Result], err error) {
	if s.Remote != nil && op.Needs != 0 {
		return exchange[Result](ctx, s.Remote, op.Info, req)
	}
	j := &job{ctx: ctx, info: op.Info, caller: caller, requestIDs: op.RequestIDs(req), engine: s.Engine}
	j.started = time.Now()
	j.decide = func(ctx context.Context, w core.World) error {
		d, err := op.On(ctx, j.engine, w, req)
		a.Result, j.effects = d.Result, d.Effects
		if errors.Is(err, core.ErrReplay) {
			return nil // the effects ask for it
		}
		return err
	}
	if err := s.run(j, op.Writes(req)); err != nil {
		return Answer[Result]{}, err
	}
	a.Warnings = slices.Concat(j.effects.Warnings, s.consult(ctx, j.effects.Consult))
	a.Notes = j.notes
	return a, nil
}

// run takes the lock only for a job that turns out to need it.
func (s *Service) run(j *job, mayWrite bool) error {
	sandboxed := s.Sandbox != nil && (j.info.Needs == 0 || j.caller.LargeRequest)
	if sandboxed {
		j.engine = s.Sandbox
	}
	if !mayWrite {
		return s.read(j.ctx, j)
	}
	// A trial shows whether a poll has anything to write, and what a large request costs, before anyone waits for it.
	if sandboxed || j.info.Is(core.Polls) {
		err := s.read(j.ctx, j)
		if err == nil && j.effects.Pending && j.effects.Writes == nil {
			return nil
		}
		if err != nil && sandboxed {
			return err
		}
	}
	j.engine = s.Engine
	return s.write(j)
}

func exchange[Result, Request any](
	ctx context.Context, remote Remote, op core.Info, req Request,
) (a Answer[Result], err error) {
	data, err := json.Marshal(req)
	if err == nil {
		data, err = remote.Exchange(ctx, op, data)
	}
	if err == nil && json.Unmarshal(data, &a) != nil {
		err = store.Unsure(fmt.Errorf("the server's answer to %s is not berth's; check the URL", op.Name))
	}
	return a, err
}

// A job is one call of Do, whatever its types.
type job struct {
	started time.Time
	ctx     context.Context
	info    core.Info
	caller  Caller
	// requestIDs are those that the decision could look up among the released.
	requestIDs []string
	engine     core.Engine
	// decide sets the result and the effects.
	decide func(context.Context, core.World) error

	effects core.Effects
	notes   []string
	err     error
	done    chan struct{}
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
