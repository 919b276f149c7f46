package remote

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/store"
)

// Client is a service.Remote. It repeats a request that got no answer under the same Idempotency-Key, so a
// retry cannot allocate twice.
type Client struct {
	base, token string
	http        http.Client
}

// NewClient checks the URL, and connects to nothing yet.
func NewClient(address, token string) (*Client, error) {
	u, err := url.Parse(address)
	isWeb := err == nil && slices.Contains([]string{"http", "https"}, u.Scheme) && u.Host != ""
	if !isWeb || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("the server's URL must be like https://berth.lab.example:8470, " +
			"with the token in BERTH_TOKEN and not in the URL")
	}
	// A redirect would turn a POST into a GET, or carry the token elsewhere.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{
		strings.TrimSuffix(address, "/"),
		strings.TrimSpace(token),
		http.Client{Timeout: 2 * RequestTimeout, CheckRedirect: noRedirects},
	}, nil
}

// SetTransport makes the client send its requests another way than Go's default.
func (c *Client) SetTransport(t http.RoundTripper) { c.http.Transport = t }

// patience is how long a request is repeated: long enough for a restart where a write hangs on it.
func patience(unsure bool) time.Duration {
	if unsure {
		return 20 * time.Second
	}
	return 2 * time.Second
}

// Exchange implements service.Remote.
func (c *Client) Exchange(ctx context.Context, op core.Info, from service.Host, request []byte) ([]byte, error) {
	key, started, unsure := service.Nonce(), time.Now(), false
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		answer, again, err := c.try(ctx, op, from, key, request)
		if err == nil {
			return answer, nil
		}
		mayHaveWritten := store.IsUnsure(err) && op.Access != core.Reads
		unsure = unsure || mayHaveWritten
		if !again || time.Since(started)+pause >= patience(unsure) || !sleep(ctx, pause) {
			return nil, lastWord(err, again, unsure)
		}
	}
}

// sleep reports whether there is time for another try after it.
func sleep(ctx context.Context, pause time.Duration) bool {
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < pause+replyTime {
		return false
	}
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}

// lastWord is the error of a whole exchange, given that of its last try.
func lastWord(err error, couldPass, unsure bool) error {
	refusal := reason.Of(err)
	// A refusal settles what an earlier try did, unless the request never reached the core.
	reachedCore := !refusal.Has(reason.Forbidden) && !refusal.Has(placement.CodeUnauthorized)
	isSettled := !unsure || reachedCore
	if refusal != nil && isSettled {
		return err
	}
	plain := errors.New(err.Error())
	switch {
	case unsure:
		return store.Unsure(plain)
	case store.IsLocked(err):
		return store.AsLocked(plain)
	case couldPass:
		return store.Unavailable(plain)
	}
	return plain
}

// replyTime is what a server is left in which to say that it has given up.
const replyTime = 400 * time.Millisecond

func (c *Client) try(
	ctx context.Context, op core.Info, from service.Host, key string, request []byte,
) (answer []byte, again bool, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.base+PathOf(op), bytes.NewReader(request))
	if err != nil {
		return nil, false, err
	}
	host, _ := json.Marshal(from) // it has only strings and flags
	req.Header = http.Header{
		HostHeader:        {string(host)},
		"Authorization":   {"Bearer " + c.token},
		"Content-Type":    {"application/json"},
		"Accept":          {AnswerType},
		"Idempotency-Key": {key},
	}
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		req.Header.Set(TimeoutHeader, fmt.Sprintf("%.3f", max(left/2, left-replyTime).Seconds()))
	}
	return c.answerTo(c.http.Do(req))
}

// answerTo is the body of a response, or else its error, and whether another try could do better.
func (c *Client) answerTo(res *http.Response, failure error) (answer []byte, again bool, err error) {
	if err := failure; err != nil {
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return nil, false, fmt.Errorf("%w; name its certificate in SSL_CERT_FILE", err)
		}
		if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" {
			return nil, true, fmt.Errorf("cannot reach %s: %w", c.base, network.Err)
		}
		return nil, true, store.Unsure(err)
	}
	defer res.Body.Close() //nolint:errcheck // it was only read
	answer, err = disk.ReadAll(res.Body, 256<<20)
	if err != nil || res.StatusCode == http.StatusOK {
		return answer, err != nil, store.Unsure(err)
	}
	var p Problem
	switch {
	case json.Unmarshal(answer, &p) != nil || p.Status != res.StatusCode:
		err = fmt.Errorf("%s answered %d, and not as berth does; check the URL", c.base, res.StatusCode)
		if res.StatusCode >= http.StatusInternalServerError {
			return nil, true, store.Unsure(err)
		}
		return nil, false, err
	case p.Reasons != nil && p.Status != http.StatusTooManyRequests:
		return nil, false, reason.Refusal(p.Reasons)
	case p.MayHaveWritten:
		return nil, true, store.Unsure(errors.New(p.Detail))
	case p.Locked:
		return nil, true, store.AsLocked(errors.New(p.Detail))
	}
	return nil, true, errors.New(p.Detail)
}
