package cost

import (
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/inventory"
)

// MonthRequest names a month.
type MonthRequest struct {
	Month string `json:"month" jsonschema:"YYYY-MM"`
}

// CloseRequest names a month to close.
type CloseRequest struct {
	MonthRequest
	Currency   string     `json:"currency,omitempty" jsonschema:"Refuse unless all of the month converts to this one, and give the totals in it"`
	Rates      blob.Bytes `json:"rates,omitempty" jsonschema:"The rates to keep with the month; the default is the data folder's rates.csv"`
	NeedsStore bool       `json:"needs_store,omitempty" jsonschema:"Refuse if there is neither a registry nor a ledger"`
}

// Closed is the file that closes a month, once it is in the data folder. The core writes nothing.
type Closed struct {
	ClosedFigures
	File inventory.File `json:"file"`
}

// ClosedFigures are what a month was closed at.
type ClosedFigures struct {
	Month  string  `json:"month"`
	Totals []Total `json:"totals"`
	// Actual are the totals with the saved bills in the place of prices, and Bills are those of the bills alone.
	Actual  []Total     `json:"actual,omitempty"`
	Bills   []BillTotal `json:"bills,omitempty"`
	Rates   []Rate      `json:"rates,omitempty"`
	Unknown []Unknown   `json:"unknown"`
}

// Reopened is the file that must leave the data folder for a month to be open again.
type Reopened struct {
	Month string `json:"month"`
	Path  string `json:"path"`
}

// Drift is a row of a closed month that today's records would give otherwise.
type Drift struct {
	Month string `json:"month"`
	Keys
	Currency     string `json:"currency"`
	ClosedAmount string `json:"closed_amount"`
	TodayAmount  string `json:"today_amount"`
	Change       string `json:"change"`
}
