package http

import (
	"io"
	"net/http"

	"github.com/berth/berth/hosts/internal/remote"
	"github.com/berth/berth/hosts/internal/tokens"

	"github.com/berth/berth/core"
	"github.com/berth/berth/schemas"
)

type route struct {
	method, path, summary string
	access                core.Access
	public                bool
	// op is nil for a route that is the server's own.
	op     *core.Untyped
	handle func(http.ResponseWriter, authorized)
}

func (r route) allows(g tokens.Grant) bool {
	if r.op != nil {
		return g.MayCall(r.op.Info)
	}
	return g.May(r.access)
}

// routes gives every operation a POST, and a GET too if it only reads what the server holds.
func (s *server) routes() []route {
	all := []route{
		{
			method:  http.MethodGet,
			path:    "/healthz",
			summary: "Tell whether the store can be read",
			public:  true,
			handle:  s.health,
		},
		{method: http.MethodGet, path: "/metrics", summary: "Give metrics for Prometheus", handle: s.scrape},
		{method: http.MethodGet,
			path:    "/v1/openapi.json",
			summary: "Give this file",
			handle: func(w http.ResponseWriter, _ authorized) {
				w.Header().Set("Content-Type", "application/json")
				_, _ = io.WriteString(w, schemas.OpenAPI)
			}},
		{method: http.MethodGet, path: "/v1/events", summary: "Stream what changes in the status", handle: s.events},
		{method: http.MethodGet, path: "/v1/session", summary: "Tell whom the token stands for", handle: session},
		{
			method:  http.MethodPost,
			path:    "/v1/session",
			summary: "Put the token in the dashboard's cookie",
			handle:  session,
		},
		{method: http.MethodDelete, path: "/v1/session", summary: "Remove the dashboard's cookie", handle: session},
		{
			method:  http.MethodPost,
			path:    "/v1/engine",
			summary: "Pass one call to the engine, which touches no store",
			handle:  s.engine,
		},
	}
	all = append(all, s.adminRoutes()...)
	for _, op := range core.OperationsWith(s.Service.JSON().Marshal) {
		r := route{http.MethodPost, remote.PathOf(op.Info), op.Summary, op.Access, false, &op, func(
			w http.ResponseWriter, v authorized,
		) {
			s.operate(w, v, op)
		}}
		all = append(all, r)
		if op.Access == core.Reads && op.Needs != 0 && !op.Is(core.LargeBody) {
			r.method = http.MethodGet
			all = append(all, r)
		}
	}
	return all
}

func (s *server) health(w http.ResponseWriter, v authorized) {
	if err := s.Service.Healthy(v.Context()); err != nil {
		failWith(w, remote.Problem{Status: http.StatusServiceUnavailable, Detail: "the store cannot be read"}, err)
		return
	}
	respond(w, http.StatusOK, "application/json", map[string]bool{"ok": true})
}
