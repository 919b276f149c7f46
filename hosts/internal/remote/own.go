package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"

	"github.com/berth/berth/hosts/internal/store"
)

// Ask calls one of a server's own routes once, with a POST if there is a request, and otherwise a GET.
func Ask[Result, Request any](
	ctx context.Context, c *Client, path string, request *Request,
) (result Result, err error) {
	method, body := http.MethodGet, []byte{}
	if request != nil {
		method = http.MethodPost
		body, _ = json.Marshal(request) // it has only strings and flags
	}
	answer, _, err := c.answerTo(c.send(ctx, c.http, method, path, body))
	switch {
	case err != nil && request == nil:
		return result, lastWord(err, false, false)
	case err == nil && json.Unmarshal(answer, &result) != nil:
		return result, fmt.Errorf("%s does not answer as berth does; check the URL", c.base)
	}
	return result, err
}

// Download has an image of the server's store used.
func (c *Client) Download(ctx context.Context, use func(store.Image) error) error {
	patient := c.http
	patient.Timeout = CopyTimeout
	res, err := c.send(ctx, patient, http.MethodGet, StorePath, nil)
	if err != nil || res.StatusCode != http.StatusOK {
		_, _, err = c.answerTo(res, err)
		return lastWord(err, false, false)
	}
	defer res.Body.Close() //nolint:errcheck // it was only read

	scratch, err := os.CreateTemp("", "berth-copy-")
	if err != nil {
		return err
	}
	defer os.Remove(scratch.Name()) //nolint:errcheck // it has served
	defer scratch.Close()           //nolint:errcheck // it has served
	image, err := store.ReadImage(res.Body, scratch)
	if err != nil {
		return err
	}
	return use(image)
}

func (c *Client) send(ctx context.Context, by http.Client, method, path string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/json"}}
	return by.Do(req)
}

// IsInTheClear reports whether what is sent to the server crosses a network unencrypted.
func (c *Client) IsInTheClear() bool {
	u, _ := url.Parse(c.base) // it has been parsed before
	ip, _ := netip.ParseAddr(u.Hostname())
	isLoopback := ip.IsLoopback() || u.Hostname() == "localhost"
	return u.Scheme != "https" && !isLoopback
}
