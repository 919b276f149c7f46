package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/core/placement"
)

const postTimeout = 10 * time.Second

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

// A refusal is the answer of a receiver that is up, and has not taken a post.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r refusal) Error() string { return fmt.Sprintf("the receiver answered %d", r.status) }

// isOfThePost reports whether the receiver has found fault with what it was sent.
func (r refusal) isOfThePost() bool {
	return slices.Contains([]int{
		http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity,
	}, r.status)
}

// retryAfter reads the header of that name, which has seconds or a date. It is 0 if the answer asks for no pause.
func retryAfter(res *http.Response) time.Duration {
	header := res.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(max(1, seconds)) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return max(time.Second, time.Until(at))
	}
	if res.StatusCode == http.StatusTooManyRequests {
		return leastPause
	}
	return 0
}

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
	if res.StatusCode/100 != 2 {
		return refusal{res.StatusCode, retryAfter(res)}
	}
	return nil
}
