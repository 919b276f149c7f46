package http

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/berth/berth/hosts/internal/remote"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/inert"
	"github.com/berth/berth/hosts/internal/store"
)

// statuses are tried in order. A refusal with none of these codes is of a request that is wrong in itself.
var statuses = [...]struct {
	status int
	codes  []reason.Code
}{
	{http.StatusUnauthorized, []reason.Code{placement.CodeUnauthorized}},
	{http.StatusForbidden, []reason.Code{reason.Forbidden}},
	{http.StatusRequestEntityTooLarge, []reason.Code{reason.TooLarge}},
	{
		http.StatusBadRequest,
		[]reason.Code{
			reason.Syntax,
			reason.DuplicateKey,
			reason.Encoding,
			reason.UnknownField,
			reason.MissingField,
			reason.InvalidField,
		},
	},
	{
		http.StatusNotFound,
		[]reason.Code{
			placement.CodeUnknownServer,
			placement.CodeNotOpen,
			placement.CodeNoJob,
			inventory.CodeUnknownResource,
			inventory.CodeNoInventory,
			cost.CodeUnknownConsumer,
		},
	},
	{http.StatusConflict, []reason.Code{
		placement.CodeCapacity,
		placement.CodeGPUHeld,
		placement.CodeQueuedAhead,
		placement.CodeBusy,
		placement.CodeDisabled,
		placement.CodeNotOwner,
		placement.CodeStillRunning,
		placement.CodeProbeFailed,
		placement.CodeIDsUncertain, placement.CodeNameClash, inventory.CodeRecordExists, cost.CodeMonthClosed,
	}},
}

func statusOf(refusal reason.Refusal) int {
	if core.IsStoreFault(refusal) {
		return http.StatusInternalServerError
	}
	for _, s := range &statuses {
		if slices.ContainsFunc(s.codes, refusal.Has) {
			return s.status
		}
	}
	return http.StatusUnprocessableEntity
}

func fail(w http.ResponseWriter, err error) {
	if refusal := reason.Of(err); refusal != nil {
		failWith(w, remote.Problem{Status: statusOf(refusal), Detail: refusal.Error(), Reasons: refusal}, nil)
		return
	}
	if errors.Is(err, errCrowded) {
		w.Header().Set("Retry-After", "1")
		refuse(w, http.StatusTooManyRequests, "rate_limited", err.Error())
		return
	}
	failWith(w, remote.Problem{
		Status: http.StatusServiceUnavailable, Detail: core.Redact(err.Error()),
		MayHaveWritten: store.IsUnsure(err), Locked: store.IsLocked(err),
	}, err)
}

func refuse(w http.ResponseWriter, status int, code reason.Code, message string) {
	reasons := []reason.Reason{{Code: code, Message: message}}
	failWith(w, remote.Problem{Status: status, Detail: message, Reasons: reasons}, nil)
}

// failWith logs the cause, if there is one.
func failWith(w http.ResponseWriter, p remote.Problem, cause error) {
	if rec, ok := w.(*recorder); ok {
		rec.err = cause
	}
	if p.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="berth"`)
	}
	p.Type, p.Title = "about:blank", http.StatusText(p.Status)
	respond(w, p.Status, "application/problem+json", p)
}

func respond[Body any](w http.ResponseWriter, status int, contentType string, body Body) {
	data, _ := json.Marshal(body) // each body is of strings, counts and JSON
	send(w, status, contentType, data)
}

func send(w http.ResponseWriter, status int, contentType string, data json.RawMessage) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(append(inert.JSON(data), '\n')) // it fails only when the caller has gone
}
