// Package service runs the core's operations against a store: read, lock, decide, write. Every host goes through it.
package service

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/store"
)

// Service is safe for concurrent use once its fields are set.
type Service struct {
	Engine core.Engine
	// Sandbox, when set, is the engine for the calls that a caller shapes: large ones, and those that read no store.
	Sandbox core.Engine
	// Store is not used when Remote is set.
	Store  store.Store
	Remote Remote
	// Inventory reads the data folder.
	Inventory func() ([]inventory.File, error)
	// Look fills in what it can of a plan for evidence.
	Look func(context.Context, placement.Plan) placement.Plan
	// Progress, when set, hears how much of the ledger has been read.
	Progress func(done, total int64)
	// NoCheckpoints keeps the folds of an engine that is not berth's own apart from everyone else's.
	NoCheckpoints bool
	// Clock is the machine's unless a test sets it.
	Clock func() time.Time

	fold      atomic.Pointer[fold]
	writers   writers
	makeLanes sync.Once
	ownLanes  lanes
	health    singleflight.Group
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
	// LargeRequest is set by a server for a request so large that only the sandbox can bound what it costs.
	LargeRequest bool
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
	}
	// Where the clocks agree, the call is one that an engine of any release takes.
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
func Do[Request, Result any](ctx context.Context, s *Service, caller Caller, op core.Op[Request, Result], req Request) (a Answer[Result], err error) {
	if s.Remote != nil && op.Needs != 0 {
		return exchange[Result](ctx, s.Remote, op.Info, req)
	}
	on := func(engine core.Engine) *job {
		decide := func(ctx context.Context, w core.World) (core.Effects, error) {
			d, err := op.On(ctx, engine, w, req)
			a.Result, a.Warnings = d.Result, d.Warnings
			return d.Effects, err
		}
		return &job{ctx: ctx, info: op.Info, caller: caller, decide: decide}
	}
	j, writes := on(s.Engine), op.Writes(req)
	sandboxed := s.Sandbox != nil && (op.Needs == 0 || caller.LargeRequest)
	switch {
	case !writes && sandboxed:
		j = on(s.Sandbox)
		err = s.read(ctx, j)
	case !writes:
		err = s.read(ctx, j)
	case sandboxed:
		// A trial, whose writes are dropped, finds out what it costs before everyone else has to wait for it.
		if err = s.read(ctx, on(s.Sandbox)); err == nil {
			err = s.write(j)
		}
	default:
		err = s.write(j)
	}
	if err != nil {
		return Answer[Result]{}, err
	}
	a.Notes = j.notes
	return a, nil
}

func exchange[Result, Request any](ctx context.Context, remote Remote, op core.Info, req Request) (a Answer[Result], err error) {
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
	ctx    context.Context
	info   core.Info
	caller Caller
	decide func(context.Context, core.World) (core.Effects, error)

	notes []string
	err   error
	done  chan struct{}
}

func (s *Service) inventoryFor(op core.Info, servers []byte) ([]inventory.File, error) {
	if s.Inventory == nil || !op.ReadsInventory(servers) {
		return nil, nil
	}
	files, err := s.Inventory()
	if op.Needs&core.NeedsInventory == 0 {
		err = nil
	}
	return files, err
}

func (s *Service) read(ctx context.Context, j *job) (err error) {
	lane := s.lanes().of(j)
	if err := lane.enter(ctx); err != nil {
		return err
	}
	defer lane.leave()

	var w core.World
	var tx store.Tx
	var facts store.Facts
	if j.info.Needs&core.NeedsStore != 0 && s.Store != nil {
		tx, err = s.Store.Begin(ctx, false)
		if err != nil {
			return err
		}
		defer tx.Close()
		facts = tx.Facts()
		w, err = documents(tx, j.info.Needs&core.NeedsSnapshots != 0)
		if err == nil && j.info.Needs&core.NeedsNoFold == 0 {
			w.Ledger, err = s.catchUp(ctx, tx)
		}
		if err != nil {
			return err
		}
	}
	w.Inventory, err = s.inventoryFor(j.info, w.Servers)
	if err != nil {
		return err
	}
	w.Caller, j.notes = s.callerAt(j.caller, facts), facts.Notes
	effects, err := j.decide(ctx, w)
	if effects.Replay == nil {
		return err
	}

	w.Ledger = *effects.Replay
	if tx != nil {
		w.Ledger, err = s.feed(ctx, tx, w.Ledger)
		if err != nil {
			return err
		}
	}
	effects, err = j.decide(ctx, w)
	if effects.Replay != nil {
		return fmt.Errorf("the engine asked for the ledger twice in %s", j.info.Name)
	}
	return err
}

// documents is the world of a view, without its ledger.
func documents(tx store.Tx, snapshots bool) (core.World, error) {
	docs, err := tx.Documents(snapshots)
	facts := tx.Facts()
	return core.World{Documents: docs, LedgerLost: facts.Lost, LedgerAbsent: facts.Absent && docs.Servers != nil}, err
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
