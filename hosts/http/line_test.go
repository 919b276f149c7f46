package http_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A line is a proxy in front of a server, which a test can spoil.
type line struct {
	*httptest.Server
	proxy *httputil.ReverseProxy
	fault atomic.Pointer[fault]
}

// A fault befalls the requests whose paths start with its own.
type fault struct {
	path   string
	handle http.HandlerFunc
}

func newLine(t *testing.T, to string) *line {
	target, err := url.Parse(to)
	require.NoError(t, err)
	l := &line{proxy: httputil.NewSingleHostReverseProxy(target)}
	l.proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	l.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f := l.fault.Load(); f != nil && strings.HasPrefix(r.URL.Path, f.path) {
			f.handle(w, r)
			return
		}
		l.proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { l.cut(); l.Close() })
	return l
}

func (l *line) mend() { l.fault.Store(nil) }

// cut lets nothing through, and ends what is under way.
func (l *line) cut() {
	l.fault.Store(&fault{"/", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }})
	l.CloseClientConnections()
}

// loseReplies lets the server act, but never says so.
func (l *line) loseReplies(path string) {
	l.fault.Store(&fault{path, func(_ http.ResponseWriter, r *http.Request) {
		l.proxy.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	}})
}

// hold keeps requests back until letGo is called.
func (l *line) hold(path string) (letGo func()) {
	gate := make(chan struct{})
	l.fault.Store(&fault{path, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-gate:
			l.proxy.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}})
	return func() { close(gate) }
}
