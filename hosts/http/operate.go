package http

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/berth/berth/hosts/internal/remote"

	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/internal/service"
)

// withBody reads a request's whole body, and then has it used. A large one takes many times its size once it is
// parsed, so few are used at once. None holds that turn while it waits for its client.
func (s *server) withBody(v authorized, use func(ctx context.Context, body []byte) error) error {
	body, err := v.readBody()
	if err != nil {
		return err
	}
	ctx := v.Context()
	if seconds, err := strconv.ParseFloat(v.Header.Get(remote.TimeoutHeader), 64); err == nil && seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx,
			time.Duration(min(seconds, remote.RequestTimeout.Seconds())*float64(time.Second)))
		defer cancel()
	}
	if len(body) > smallBody {
		select {
		case s.large <- struct{}{}:
			defer func() { <-s.large }()
		case <-ctx.Done():
			return errCrowded
		}
	}
	return use(ctx, body)
}

func (s *server) engine(w http.ResponseWriter, v authorized) {
	var answer []byte
	err := s.withBody(v, func(ctx context.Context, call []byte) (err error) {
		answer, err = s.Service.Call(ctx, call)
		return err
	})
	if err == nil {
		err = v.account.take(len(answer))
	}
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(answer)
}

func (s *server) operate(w http.ResponseWriter, v authorized, op core.Untyped) {
	var a service.Answer[json.RawMessage]
	err := s.withBody(v, func(ctx context.Context, body []byte) error {
		req, err := requestOf(v.Request, op.Info, body)
		if err != nil {
			return err
		}
		caller := v.caller()
		caller.LargeRequest = len(body) > trustedBody
		a, err = service.Do(ctx, s.Service, caller, op, req)
		return err
	})
	// The answer to a write is always sent, since the caller must learn what was written.
	if err == nil && op.Access == core.Reads {
		err = v.account.take(len(a.Result))
	}
	switch {
	case err != nil:
		fail(w, err)
	case v.wantsAnswer():
		data, _ := s.Service.JSON().Marshal(a) // it holds only JSON and strings
		send(w, http.StatusOK, remote.AnswerType, data)
	default:
		for _, warning := range a.Warnings[:min(len(a.Warnings), 10)] {
			message := fmt.Sprintf("%.500s", warning)
			w.Header().Add("Berth-Warning", string(warning.Code)+" "+strconv.QuoteToASCII(message))
		}
		send(w, http.StatusOK, "application/json", a.Result)
	}
}
