// Package http is berth as a server: the API, the dashboard, and the client that --url uses.
package http

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/berth/berth/hosts/internal/remote"

	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/tokens"
)

// Config is what a server needs.
type Config struct {
	Service *service.Service
	Tokens  tokens.Keeper
	Log     *slog.Logger
	// Rate is the requests a second that one user may make.
	Rate int
}

type server struct {
	Config
	limiter limiter
	budget  budget
	// large bounds how many large bodies are parsed at once.
	large   chan struct{}
	metrics metrics
	feed    statusFeed
	// revoked is the last look at the store's revocations.
	revoked atomic.Pointer[revocations]
	// closing ends the streams of events, for which a shutdown would otherwise wait.
	closing <-chan struct{}
}

// Handler is the API and the dashboard.
func Handler(c Config) http.Handler { return handler(c, nil) }

func handler(c Config, closing <-chan struct{}) http.Handler {
	s := &server{
		Config: c, large: make(chan struct{}, 2), metrics: newMetrics(),
		feed:    statusFeed{service: c.Service, listeners: map[string]int{}, changed: make(chan struct{})},
		closing: closing,
	}
	mux, allowed := http.NewServeMux(), map[string]string{}
	for _, r := range s.routes() {
		mux.Handle(r.method+" "+r.path, s.guard(r))
		allowed[r.path] = strings.TrimPrefix(allowed[r.path]+", "+r.method, ", ")
	}
	files := staticFiles()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case allowed[r.URL.Path] != "":
			w.Header().Set("Allow", allowed[r.URL.Path])
			refuse(w, http.StatusMethodNotAllowed, "method_not_allowed", "this route takes "+allowed[r.URL.Path])
		case !files.serve(w, r):
			refuse(w, http.StatusNotFound, "unknown_route", "there is no such route; /v1/openapi.json lists them")
		}
	})
	return s.observed(mux)
}

// A recorder keeps what the log and the metrics want to know of a response.
type recorder struct {
	http.ResponseWriter
	status int
	user   string
	err    error
}

func (r *recorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

// Unwrap lets a stream be flushed.
func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (s *server) observed(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Cache-Control", "no-store")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Content-Security-Policy", "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; "+
			"img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'")
		ctx, cancel := context.WithTimeout(r.Context(), remote.RequestTimeout)
		defer cancel()
		r = r.WithContext(ctx)
		started := time.Now()
		rec := &recorder{ResponseWriter: w, status: http.StatusOK}
		next.ServeHTTP(rec, r)
		s.metrics.countRequest(r.Pattern, rec.status, time.Since(started))
		// The route is logged and not the URL, in which someone may have put a token.
		level := slog.LevelInfo
		attrs := []slog.Attr{
			slog.String("route", r.Pattern),
			slog.Int("status", rec.status),
			slog.String("user", rec.user),
			slog.Float64("ms", float64(time.Since(started).Microseconds())/1000),
		}
		if rec.err != nil {
			level = slog.LevelError
			attrs = append(attrs, slog.String("error", core.Redact(rec.err.Error())))
		}
		s.Log.LogAttrs(ctx, level, "request", attrs...)
	})
}

// Serve answers until the context ends, and then lets the requests in flight finish.
func Serve(ctx context.Context, listener net.Listener, c Config) error {
	srv := &http.Server{
		Handler:  handler(c, ctx.Done()),
		ErrorLog: slog.NewLogLogger(c.Log.Handler(), slog.LevelWarn), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       remote.RequestTimeout,
		WriteTimeout:      2 * remote.RequestTimeout,
		IdleTimeout:       2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- srv.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	c.Log.Info("shutting down")
	grace, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	if err := srv.Shutdown(grace); err != nil {
		return errors.Join(err, srv.Close())
	}
	return nil
}
