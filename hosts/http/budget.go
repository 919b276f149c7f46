package http

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/berth/berth/core/reason"
)

const (
	// trustedBody is too small to cost much, even where the cost is its square.
	trustedBody = 32 << 10
	smallBody   = 256 << 10
	// maxBody leaves room for the largest capture in base64.
	maxBody = 24 << 20
	// The bytes of bodies and answers that may be on their way at once, for one user and for all.
	maxBytesEach = 128 << 20
	maxBytesAll  = 512 << 20
)

var errCrowded = errors.New("too many large requests and answers are under way; try again in a moment")

// A budget bounds the memory that slow clients can tie up. It counts bytes as they come,
// so an upload that stalls holds only what it has sent, and keeps no one waiting.
type budget struct {
	mu     sync.Mutex
	byUser map[string]int
	total  int
}

// An account is one request's share of a budget.
type account struct {
	budget *budget
	user   string
	size   int
}

// take fails if the bytes do not fit. Only the user's own limit applies to a small request,
// so that no group of users can shut bookings out, and an idle user can always have one large answer.
func (a *account) take(n int) error {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	others := b.byUser[a.user] - a.size
	overOwn := others > 0 && b.byUser[a.user]+n > maxBytesEach
	overAll := a.size+n > smallBody && b.total+n > maxBytesAll
	if overOwn || overAll {
		return errCrowded
	}
	if b.byUser == nil {
		b.byUser = map[string]int{}
	}
	a.size += n
	b.byUser[a.user] += n
	b.total += n
	return nil
}

func (a *account) close() {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if a.size > 0 {
		b.byUser[a.user] -= a.size
		b.total -= a.size
	}
}

// Write counts the bytes, and drops them.
func (a *account) Write(p []byte) (int, error) { return len(p), a.take(len(p)) }

func (v authorized) readBody() ([]byte, error) {
	tooLarge := reason.Refuse(reason.TooLarge, "the body is larger than %d MiB", maxBody>>20)
	if v.ContentLength > maxBody {
		return nil, tooLarge
	}
	var body bytes.Buffer
	_, err := body.ReadFrom(io.TeeReader(io.LimitReader(v.Body, maxBody+1), v.account))
	switch {
	case errors.Is(err, errCrowded):
		return nil, err
	case err != nil:
		return nil, reason.Refuse(reason.Syntax, "the body was cut short")
	case body.Len() > maxBody:
		return nil, tooLarge
	}
	return body.Bytes(), nil
}
