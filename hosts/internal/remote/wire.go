// Package remote is the client of a berth server, and what the two agree on.
// It is apart from the server so that the programs that only call one do not link it.
package remote

import (
	"strings"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/tokens"
)

const (
	// AnswerType asks for a result together with its warnings, which otherwise travel in a header.
	AnswerType = "application/vnd.berth.answer+json"
	// TimeoutHeader gives the seconds after which the client will stop listening. The server then gives up
	// in time to say why, and that nothing was written.
	TimeoutHeader = "Berth-Timeout"
	// HostHeader is the JSON of a service.Host: the client's machine, and which inquiries it answers there.
	HostHeader = "Berth-Host"
)

// RequestTimeout is the longest that a server works on a request.
const RequestTimeout = 60 * time.Second

// CopyTimeout is the longest that it takes to give a copy of its store.
const CopyTimeout = time.Hour

// The routes that are a server's own, and no operation of the core.
const (
	SessionPath = "/v1/session"
	TokensPath  = "/v1/tokens"
	RevokePath  = "/v1/tokens/revoke"
	StorePath   = "/v1/store"
)

// Tokens are those that a server takes.
type Tokens struct {
	Tokens []tokens.Grant `json:"tokens"`
}

// PathOf is where an operation is served.
func PathOf(op core.Info) string {
	return "/v1/" + strings.Replace(op.Name, "inventory_", "inventory/", 1)
}

// A Problem is an error in the form of RFC 9457. One with no reasons is a failure of the store.
type Problem struct {
	Type           string          `json:"type"`
	Title          string          `json:"title"`
	Status         int             `json:"status"`
	Detail         string          `json:"detail"`
	Reasons        []reason.Reason `json:"reasons,omitempty"`
	MayHaveWritten bool            `json:"may_have_written,omitempty"`
	// Locked is set when the store is there, and only its lock was held.
	Locked bool `json:"locked,omitempty"`
}
