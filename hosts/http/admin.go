package http

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/remote"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/store"
	"github.com/berth/berth/hosts/internal/tokens"
)

// adminRoutes are for what is the server's own, and no operation of the core: its tokens, and the bytes of its store.
func (s *server) adminRoutes() []route {
	all := []route{
		{method: http.MethodGet, path: remote.TokensPath, summary: "List the tokens", handle: s.listTokens},
		{method: http.MethodPost, path: remote.TokensPath, summary: "Make a token", handle: s.createToken},
		{method: http.MethodPost, path: remote.RevokePath, summary: "Take tokens back", handle: s.revokeTokens},
		{method: http.MethodGet, path: remote.StorePath, summary: "Give a copy of the store", handle: s.copyStore},
	}
	for i := range all {
		all[i].access = core.Administers
	}
	return all
}

// revocations are the store's at some time.
type revocations struct {
	placement.Revocations
	at time.Time
}

// isRevoked looks at the store, unless it has within some time. While the store is away it goes by the last look.
func (s *server) isRevoked(ctx context.Context, g tokens.Grant, within time.Duration) bool {
	last := cmp.Or(s.revoked.Load(), &revocations{})
	if now := time.Now(); now.Sub(last.at) >= within {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		if a, err := service.Do(ctx, s.Service, service.Caller{}, core.Revocations, core.Nothing{}); err == nil {
			last = &revocations{a.Result, now}
			s.revoked.Store(last)
		}
	}
	return last.Cover(g.User, g.Token())
}

// withTokens answers with what a function makes of the tokens file, and of a request.
// Unlike other routes it needs the store, which alone can show that the admin's own token is still good.
func withTokens[Request, Result any](
	s *server, w http.ResponseWriter, v authorized,
	use func(*tokens.File, Request, placement.Revocations) (Result, error),
) {
	var result Result
	err := s.withBody(v, func(ctx context.Context, body []byte) error {
		file, isFile := s.Tokens.(*tokens.File)
		if !isFile {
			return reason.Refuse(reason.InvalidField, "this server has no tokens file; start it with --tokens")
		}
		revoked, err := service.Do(ctx, s.Service, v.caller(), core.Revocations, core.Nothing{})
		if err != nil {
			return err
		}
		doc, err := requestOf(v.Request, core.Info{Request: reflect.TypeFor[Request]()}, body)
		if err != nil {
			return err
		}
		req, err := core.Read[Request](doc)
		if err == nil {
			result, err = use(file, req, revoked.Result)
		}
		return err
	})
	if err != nil {
		fail(w, err)
		return
	}
	respond(w, http.StatusOK, "application/json", result)
}

func (s *server) listTokens(w http.ResponseWriter, v authorized) {
	withTokens(s, w, v, func(file *tokens.File, _ core.Nothing, revoked placement.Revocations) (remote.Tokens, error) {
		grants, err := file.List()
		isRevoked := func(g tokens.Grant) bool { return revoked.Cover(g.User, g.Token()) }
		return remote.Tokens{Tokens: slices.DeleteFunc(grants, isRevoked)}, err
	})
}

func (s *server) createToken(w http.ResponseWriter, v authorized) {
	withTokens(s, w, v, func(file *tokens.File, req tokens.Request, _ placement.Revocations) (tokens.Issued, error) {
		return file.Create(req)
	})
}

func (s *server) revokeTokens(w http.ResponseWriter, v authorized) {
	record := func(req placement.RevokeRequest) (placement.Departure, error) {
		a, err := service.Do(v.Context(), s.Service, v.caller(), core.Revoke, req)
		return a.Result, err
	}
	withTokens(s, w, v, func(file *tokens.File, req placement.RevokeRequest, _ placement.Revocations) (tokens.Revoked,
		error) {
		return file.Revoke(req, record)
	})
}

// copyStore may take longer than any other request. If it fails midway, the client sees the answer end short.
func (s *server) copyStore(w http.ResponseWriter, v authorized) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(v.Context()), remote.CopyTimeout)
	defer cancel()
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(remote.CopyTimeout))
	_, err := service.Do(ctx, s.Service, v.caller(), core.Revocations, core.Nothing{})
	if err == nil {
		err = store.Export(ctx, s.Service.Store, func(image store.Image) error {
			w.Header().Set("Content-Type", "application/octet-stream")
			_ = image.Write(w)
			return nil
		})
	}
	if err != nil {
		fail(w, err)
	}
}
