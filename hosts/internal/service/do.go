package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/store"
)

// Do runs an operation, and gathers what the core asks for on the way. It is the one way in for every host.
// Its error is a reason.Refusal, or else a failure of the store or the engine.
func Do[Request, Result any](
	ctx context.Context, s *Service, caller Caller, op core.Op[Request, Result], req Request,
) (none Answer[Result], err error) {
	var warnings []reason.Reason
	for {
		a, err := ask(ctx, s, caller, op, req)
		switch {
		case err != nil:
			return none, err
		case a.Inquiry == nil:
			dropNotesOf(a.Result)
			a.Warnings = append(warnings, a.Warnings...)
			return a, nil
		case caller.Client.answers(a.Inquiry):
			return a, nil
		}
		found, err := s.inquire(ctx, &caller, a.Inquiry)
		if err == nil {
			req, err = core.Inform(req, found.Findings)
		}
		if err != nil {
			return none, err
		}
		warnings = append(warnings, found.warnings...)
	}
}

// ask has a request decided once, here or by the server.
func ask[Request, Result any](
	ctx context.Context, s *Service, caller Caller, op core.Op[Request, Result], req Request,
) (a Answer[Result], err error) {
	host := s.hostOf(caller, op.Info)
	if s.Remote != nil && op.Needs != 0 {
		return exchange[Result](ctx, s.Remote, op.Info, host, req)
	}
	j := &job{
		started: time.Now(), ctx: ctx, info: op.Info, caller: caller, host: host,
		requestIDs: op.RequestIDs(req), engine: s.Engine,
	}
	j.decide = func(ctx context.Context, w core.World) error {
		d, err := op.On(ctx, j.engine, w, req)
		a.Result, j.effects = d.Result, d.Effects
		if errors.Is(err, core.ErrReplay) || errors.Is(err, core.ErrInquiry) {
			return nil // the effects say what it needs
		}
		return err
	}
	if err := s.run(j, op.Writes(req)); err != nil {
		return Answer[Result]{}, err
	}
	a.Warnings = slices.Concat(j.effects.Warnings, s.consult(ctx, j.effects.Consult))
	a.Notes, a.Inquiry = j.notes, j.effects.Inquiry
	return a, nil
}

// A job is one request to decide, whatever its types.
type job struct {
	started time.Time
	ctx     context.Context
	info    core.Info
	caller  Caller
	host    Host
	// requestIDs are those that the decision could look up among the released.
	requestIDs []string
	engine     core.Engine
	// isReport is set once a lookup has turned out to need a replay.
	isReport bool
	// decide sets the result and the effects.
	decide func(context.Context, core.World) error

	effects core.Effects
	notes   []string
	err     error
	done    chan struct{}
}

// run takes the lock only for a job that turns out to need it.
func (s *Service) run(j *job, mayWrite bool) error {
	sandboxed := s.Sandbox != nil && j.isShapedByCaller()
	if sandboxed {
		j.engine = s.Sandbox
	}
	if !mayWrite {
		err := s.read(j.ctx, j)
		if errors.Is(err, errWrongLane) {
			j.isReport = true
			return s.read(j.ctx, j)
		}
		return err
	}
	// A trial shows whether a poll has anything to write, and what a large request costs, before anyone waits for it.
	mayBeIdle := j.info.Is(core.Polls) && !j.caller.renewsLease
	if sandboxed || mayBeIdle {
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
	ctx context.Context, remote Remote, op core.Info, from Host, req Request,
) (a Answer[Result], err error) {
	data, err := json.Marshal(req)
	if err == nil {
		data, err = remote.Exchange(ctx, op, from, data)
	}
	if err == nil && json.Unmarshal(data, &a) != nil {
		err = store.Unsure(fmt.Errorf("the server's answer to %s is not berth's; check the URL", op.Name))
	}
	return a, err
}

// isShapedByCaller reports whether its cost depends on what the caller has sent, more than on the store.
func (j *job) isShapedByCaller() bool { return j.info.Needs == 0 || j.caller.LargeRequest }
