// Package notify posts the notices that the core decides on to a webhook.
package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/service"
)

const (
	postTimeout = 10 * time.Second
	// batchTimeout ends a batch's posts well before its claim does.
	batchTimeout = 40 * time.Second
	// leastPause is between two passes. Where the causes are costly to find, the pause is longer.
	leastPause = 5 * time.Second
)

// A Webhook is a receiver. Its address is a secret, which no error shows.
type Webhook struct{ address string }

// NewWebhook checks an address.
func NewWebhook(address string) (*Webhook, error) {
	address = strings.TrimSpace(address)
	u, err := url.Parse(address)
	if err != nil || !slices.Contains([]string{"http", "https"}, u.Scheme) || u.Host == "" {
		return nil, errors.New("the address for notices must be a URL that starts with https:// or http://")
	}
	return &Webhook{address}, nil
}

// client follows no redirect, which would send notices where the operator did not say.
var client = http.Client{
	Timeout:       postTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// errRejected is of a receiver that is up, and may take other notices.
var errRejected = errors.New("the receiver rejected a notice as malformed")

func (w *Webhook) post(ctx context.Context, n placement.Notice) error {
	body, _ := json.Marshal(n) // it has only strings
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, w.address, bytes.NewReader(body))
	if err != nil {
		return errors.New("the address for notices cannot be used")
	}
	req.Header.Set("Content-Type", "application/json")
	res, err := client.Do(req)
	if err != nil {
		// The outer error quotes the address.
		return fmt.Errorf("the receiver cannot be reached: %w", errors.Unwrap(err))
	}
	defer res.Body.Close() //nolint:errcheck // it is not even read
	switch {
	case res.StatusCode == http.StatusBadRequest:
		return errRejected
	case res.StatusCode/100 != 2:
		return fmt.Errorf("the receiver answered %d", res.StatusCode)
	}
	return nil
}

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

func (s Sender) deliver(ctx context.Context, causes service.Answer[placement.Causes]) (service.Answer[Outcome], error) {
	out := service.Answer[Outcome]{Result: Outcome{Sent: []placement.Notice{}}, Warnings: causes.Warnings}
	var err error
	for err == nil {
		var claimed service.Answer[placement.Claimed]
		claimed, err = service.Do(ctx, s.Service, s.Caller, core.NoticesClaim, causes.Result)
		out.Warnings = append(out.Warnings, claimed.Warnings...)
		if len(claimed.Result.Notices) == 0 {
			break
		}
		err = s.send(ctx, claimed.Result.Notices, &out.Result)
	}
	return out, err
}

// send records each notice as soon as it has arrived, so that a crash repeats at most one.
func (s Sender) send(ctx context.Context, batch []placement.Notice, out *Outcome) (failure error) {
	settle := func(settlement placement.Settlement) error {
		_, err := service.Do(context.WithoutCancel(ctx), s.Service, s.Caller, core.NoticesSettle, settlement)
		return err
	}
	posting, cancel := context.WithTimeout(ctx, batchTimeout)
	defer cancel()
	var unsent []string
	for _, n := range batch {
		if failure != nil && !errors.Is(failure, errRejected) {
			unsent = append(unsent, n.ID)
			continue
		}
		if err := s.To.post(posting, n); err != nil {
			failure, unsent = err, append(unsent, n.ID)
			continue
		}
		out.Sent = append(out.Sent, n)
		if err := settle(placement.Settlement{Sent: []string{n.ID}}); err != nil {
			return err
		}
	}
	if failure == nil {
		return nil
	}
	return cmp.Or(settle(placement.Settlement{Unsent: unsent}), fmt.Errorf("%w; the next pass tries again", failure))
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
