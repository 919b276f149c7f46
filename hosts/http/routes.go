package http

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/schemas"
)

type route struct {
	method, path, summary string
	access                core.Access
	public                bool
	// op is nil for a route that is the server's own.
	op     *core.Untyped
	handle func(http.ResponseWriter, visitor)
}

func pathOf(op core.Info) string {
	return "/v1/" + strings.Replace(op.Name, "inventory_", "inventory/", 1)
}

// routes gives every operation a POST, and a GET too if it only reads what the server holds.
func (s *server) routes() []route {
	all := []route{
		{method: http.MethodGet, path: "/healthz", summary: "Tell whether the store can be read", public: true, handle: s.health},
		{method: http.MethodGet, path: "/metrics", summary: "Give metrics for Prometheus", handle: func(w http.ResponseWriter, v visitor) {
			promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{}).ServeHTTP(w, v.Request)
		}},
		{method: http.MethodGet, path: "/v1/openapi.json", summary: "Give this file", handle: func(w http.ResponseWriter, _ visitor) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, schemas.OpenAPI)
		}},
		{method: http.MethodGet, path: "/v1/session", summary: "Tell whom the token stands for", handle: session},
		{method: http.MethodPost, path: "/v1/session", summary: "Put the token in the dashboard's cookie", handle: session},
		{method: http.MethodDelete, path: "/v1/session", summary: "Remove the dashboard's cookie", handle: session},
		{method: http.MethodPost, path: "/v1/engine", summary: "Pass one call to the engine, which touches no store", handle: s.engine},
	}
	for _, op := range core.Operations() {
		r := route{http.MethodPost, pathOf(op.Info), op.Summary, op.Access, false, &op, func(w http.ResponseWriter, v visitor) { s.operate(w, v, op) }}
		if all = append(all, r); op.Access == core.Reads && op.Needs != 0 && op.Name != core.InventoryImport.Name {
			r.method = http.MethodGet
			all = append(all, r)
		}
	}
	return all
}

func (s *server) health(w http.ResponseWriter, v visitor) {
	if err := s.Service.Healthy(v.Context()); err != nil {
		failWith(w, problem{Status: http.StatusServiceUnavailable, Detail: "the store cannot be read"}, err)
		return
	}
	respond(w, http.StatusOK, "application/json", map[string]bool{"ok": true})
}

func (s *server) engine(w http.ResponseWriter, v visitor) {
	call, done, err := s.body(v)
	defer done()
	if err == nil {
		call, err = s.Service.Engine.Call(v.Context(), call)
	}
	if err != nil {
		fail(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(call)
}

// answerType asks for a result together with its warnings, which otherwise travel in a header.
const answerType = "application/vnd.berth.answer+json"

func (s *server) operate(w http.ResponseWriter, v visitor, op core.Untyped) {
	data, done, err := s.body(v)
	defer done()
	var req core.JSON
	if err == nil {
		req, err = requestOf(v.Request, op.Info, data)
	}
	if err == nil {
		req, err = s.withOwnEvidence(v, op, req)
	}
	var a service.Answer[json.RawMessage]
	if err == nil {
		a, err = service.Do(v.Context(), s.Service, v.caller(), op, req)
	}
	switch {
	case err != nil:
		fail(w, err)
	case strings.Contains(v.Header.Get("Accept"), answerType):
		respond(w, http.StatusOK, answerType, a)
	default:
		for _, warning := range a.Warnings[:min(len(a.Warnings), 10)] {
			w.Header().Add("Berth-Warning", string(warning.Code)+" "+strconv.QuoteToASCII(warning.Message[:min(len(warning.Message), 500)]))
		}
		respond(w, http.StatusOK, "application/json", a.Result)
	}
}

// withOwnEvidence adds the run files that lie beside the server's store to those that the caller saw.
func (s *server) withOwnEvidence(v visitor, op core.Untyped, req core.JSON) (core.JSON, error) {
	if op.Name != core.Status.Name && op.Name != core.Reconcile.Name {
		return req, nil
	}
	given, err := core.Read[placement.Plan](req.Get("evidence"))
	if err != nil {
		return nil, err
	}
	own, err := s.Service.Evidence(v.Context(), v.caller(), placement.PlanRequest{NoQueries: true})
	if len(own.Files) == 0 {
		return req, err
	}
	given.Files = append(given.Files, own.Files...)
	return req.With("evidence", core.Tree(given)), nil
}
