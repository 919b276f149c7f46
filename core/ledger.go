package core

import (
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/ops"
	"github.com/berth/berth/core/ledger"
)

// FoldRequest is a state and the bytes that follow it.
type FoldRequest struct {
	State ledger.State `json:"state,omitzero"`
	Data  blob.Bytes   `json:"data,omitempty"`
}

func fold(d *ops.Draft, req FoldRequest) (ledger.State, error) {
	state := req.State.Feed(req.Data).Feed(d.Attachment)
	return state, state.Meter.Err()
}

// HistoryRequest filters allocations. With no period it covers all time.
type HistoryRequest struct {
	Server string `json:"server,omitempty"`
	Pkg    string `json:"pkg,omitempty"`
	User   string `json:"user,omitempty"`
	cost.Period
	Limit  int `json:"limit,omitempty" jsonschema:"The size of a page; the default is 1000"`
	Before int `json:"before,omitempty" jsonschema:"The value of next on the page before"`
}

func history(d *ops.Draft, req HistoryRequest) (ledger.History, error) {
	search := ledger.Search{Server: req.Server, Pkg: req.Pkg, User: req.User, Before: req.Before, Limit: req.Limit}
	return d.History(search, req.Period)
}
