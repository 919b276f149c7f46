// Package notify posts the notices that the core decides on to a webhook.
package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/service"
)

const (
	// longestWait is the most that a pass waits for a receiver which has asked for a pause.
	longestWait = time.Minute
	// mostFailures in a row end a pass, since it is then the receiver that is at fault.
	mostFailures = 3
	// leastPause is between two passes. Where the causes are costly to find, the pause is longer.
	leastPause = 5 * time.Second
)

// A Sender posts a store's notices.
type Sender struct {
	Service *service.Service
	Caller  service.Caller
	To      *Webhook
}

// Outcome is what a pass did.
type Outcome struct {
	Sent []placement.Notice `json:"sent"`
}

// Causes asks what is worth telling.
func (s Sender) Causes(ctx context.Context) (service.Answer[placement.Causes], error) {
	return service.Do(ctx, s.Service, s.Caller, core.Notices, placement.NoticesRequest{})
}

// Pass sends each notice that is yet to be sent. It holds the store's lock only between posts.
func (s Sender) Pass(ctx context.Context) (service.Answer[Outcome], error) {
	causes, err := s.Causes(ctx)
	if err != nil {
		return service.Answer[Outcome]{}, err
	}
	return s.deliver(ctx, causes)
}

// deliver goes on past a post that the receiver turns down, and then returns that failure.
func (s Sender) deliver(ctx context.Context, causes service.Answer[placement.Causes]) (service.Answer[Outcome], error) {
	out := service.Answer[Outcome]{Result: Outcome{Sent: []placement.Notice{}}, Warnings: causes.Warnings}
	var failure error
	for failures := 0; failures < mostFailures; {
		post, err := s.claim(ctx, causes.Result, &out)
		if err != nil || post == nil {
			return out, cmp.Or(err, failure)
		}

		posting := s.To.post(ctx, *post)
		refused, isAnswered := errors.AsType[refusal](posting)
		settlement := settlementOf(*post, posting, refused)
		if _, err := service.Do(context.WithoutCancel(ctx), s.Service, s.Caller, core.NoticesSettle,
			settlement); err != nil {
			return out, err
		}
		if posting == nil {
			out.Result.Sent, failures = append(out.Result.Sent, *post), 0
			continue
		}

		if !refused.isOfThePost() {
			failures++
		}
		isTriedAgain := refused.retryAfter > 0 || len(settlement.Refused) > 1
		if !isTriedAgain || failures == mostFailures {
			failure = fmt.Errorf("%w; the next pass tries again", posting)
		}
		if !isAnswered {
			break
		}
	}
	return out, failure
}

// claim waits for the receiver to be ready. The post is nil if there is none for this sender to make.
func (s Sender) claim(
	ctx context.Context, causes placement.Causes, out *service.Answer[Outcome],
) (*placement.Notice, error) {
	for {
		a, err := service.Do(ctx, s.Service, s.Caller, core.NoticesClaim, causes)
		out.Warnings = append(out.Warnings, a.Warnings...)
		wait := time.Duration(a.Result.Wait * float64(time.Second))
		switch {
		case len(a.Result.Notices) > 0:
			return &a.Result.Notices[0], nil
		case err != nil || a.Result.Wait == 0:
			return nil, err
		case wait > longestWait:
			return nil, errors.New("the receiver has asked for a long pause; a later pass tries again")
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func settlementOf(post placement.Notice, failure error, refused refusal) placement.Settlement {
	switch {
	case failure == nil:
		return placement.Settlement{Sent: post.Covers()}
	case refused.isOfThePost():
		return placement.Settlement{Refused: post.Covers()}
	}
	return placement.Settlement{Unsent: post.Covers(), RetryAfter: refused.retryAfter.Seconds()}
}

// Run makes passes until the context ends. It logs a failure once, and not at each pass that it lasts.
func (s Sender) Run(ctx context.Context, log *slog.Logger) {
	lastFailure := ""
	for {
		started := time.Now()
		causes, err := s.Causes(ctx)
		pause := min(max(leastPause, 20*time.Since(started)), time.Minute)
		var out service.Answer[Outcome]
		if err == nil {
			out, err = s.deliver(ctx, causes)
		}
		for _, n := range out.Result.Sent {
			log.Info("notice sent", "id", n.ID)
		}
		failure := ""
		if err != nil && ctx.Err() == nil {
			failure = core.Redact(err.Error())
		}
		if failure != "" && failure != lastFailure {
			log.Error("notices are not sent", "error", failure)
		}
		lastFailure = failure
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}
