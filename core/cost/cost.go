// Package cost holds the requests and results of the operations that join the ledger to the inventory: who used
// which GPUs, and what that cost. Package core declares those operations. Their rules, and the fields of these types,
// are in core/internal; schemas/openapi.json describes every field.
package cost

import (
	"io"
	"time"

	"github.com/berth/berth/core/internal/bill"
	"github.com/berth/berth/core/internal/books"
)

// Periods.
type (
	// Period is a month, or the time between two instants, in UTC. With nothing set it is this month.
	Period = books.Period
	// Span is the time that a report covers.
	Span = books.Span
)

// ParseTime reads a date or an RFC 3339 time. One without a zone is UTC.
func ParseTime(s string) (time.Time, bool) { return books.ParseTime(s) }

// Usage.
type (
	// UsageRequest asks for GPU-hours.
	UsageRequest = books.UsageRequest
	// Usage is GPU-hours, grouped.
	Usage = books.Usage
	// UsageKeys are those of a row. Only the ones that were asked for are set.
	UsageKeys = books.UsageKeys
	// UsageRow is one group.
	UsageRow = books.UsageRow
	// ServerUsage is how much of a server was booked.
	ServerUsage = books.ServerUsage
	// Utilisation is how busy some booked GPUs were.
	Utilisation = books.Utilisation
)

// Cost.
type (
	// Request asks what was spent.
	Request = books.Request
	// Keys are those of a row. In a request each one filters.
	Keys = books.Keys
	// Report is a showback.
	Report = books.Report
	// Row is one group's cost in one currency.
	Row = books.Row
	// Total is the sum of the rows in one currency, and the part of it that no one used.
	Total = books.Total
	// Unknown is a cost that is not known, and so is in no total.
	Unknown = books.Unknown
	// Renewal is a contract that is about to renew.
	Renewal = books.Renewal
	// Rate says what one currency was worth in another on a date.
	Rate = books.Rate
	// GPUHourCost is what a GPU-hour on a resource really cost.
	GPUHourCost = books.GPUHourCost
)

// Idle is the consumer of the GPU time that no one booked.
const Idle = books.Idle

// MaxRatesBytes is the size of the largest file of rates.
const MaxRatesBytes = books.MaxRatesBytes

// Codes of refusals and warnings.
const (
	CodeUnknownConsumer = books.CodeUnknownConsumer
	CodeNotBackdated    = books.CodeNotBackdated
	CodeCostCycle       = books.CodeCostCycle
	CodeBadRates        = books.CodeBadRates
	CodeBadPaper        = books.CodeBadPaper
	CodeMonthNotOver    = books.CodeMonthNotOver
	CodeMonthClosed     = books.CodeMonthClosed
	CodeMonthOpen       = books.CodeMonthOpen
	CodeNoStore         = books.CodeNoStore
	CodeBillOverlap     = bill.CodeOverlap
	CodeUnknownCost     = books.CodeUnknownCost
	CodeBadBill         = bill.CodeBadBill
	CodeBillWarning     = bill.CodeBillWarning
	CodeBudgetLow       = books.CodeBudgetLow
	CodeBudgetSpent     = books.CodeBudgetSpent
	CodeNotPriced       = books.CodeNotPriced
)

// Where papers lie in the data folder, and how large one may be.
const (
	BudgetsPath   = books.BudgetsPath
	RatesPath     = books.RatesPath
	ClosedFolder  = books.ClosedFolder
	BillsFolder   = books.BillsFolder
	MaxPaperBytes = books.MaxPaperBytes
)

// Closed months.
type (
	// MonthRequest names a month.
	MonthRequest = books.MonthRequest
	// CloseRequest names a month to close.
	CloseRequest = books.CloseRequest
	// Closed is the file that closes a month, once it is in the data folder.
	Closed = books.Closed
	// ClosedFigures are what a month was closed at.
	ClosedFigures = books.ClosedFigures
	// Reopened is the file that must leave the data folder for a month to be open again.
	Reopened = books.Reopened
	// Drift is a row of a closed month that today's records would give otherwise.
	Drift = books.Drift
)

// Bills.
type (
	// BillRequest gives some bills, each as it is or as SumBill has added it up.
	BillRequest = books.BillRequest
	// BillSums is one file of a bill, added up.
	BillSums = bill.Sums
	// BillTotal is what some bills come to in one currency.
	BillTotal = books.BillTotal
	// Variance is some bills, set against the records.
	Variance = books.Variance
	// SavedBills is the files that keep some bills' sums.
	SavedBills = books.SavedBills
)

// SumBill adds up a bill of any size, which is CSV in UTF-8. Its error is a refusal, or that of the source.
func SumBill(source io.Reader) (BillSums, error) { return bill.Read(source) }

// Budgets and decisions.
type (
	// BudgetRequest asks how the budgets stand.
	BudgetRequest = books.BudgetRequest
	// Budgets is how they stand.
	Budgets = books.Budgets
	// Budget is one consumer's, in one month or year.
	Budget = books.Budget
	// ImpactRequest asks what would be hit if a resource were gone.
	ImpactRequest = books.ImpactRequest
	// Impact is a resource, and all that depends on it.
	Impact = books.Impact
	// Stake is who and what hangs on some resources.
	Stake = books.Stake
	// Purchase sets what some added servers would have saved against what they would have cost.
	Purchase = books.Purchase
)

// The inventory, with what the ledger knows of it.
type (
	// ShowRequest asks for one resource, with its cost over a period.
	ShowRequest = books.ShowRequest
	// Shown is a record, and what the ledger knows of it.
	Shown = books.Shown
	// Observed is a consumer that the ledger has seen on a resource's servers, at any time.
	Observed = books.Observed
	// Gaps is the to-do list.
	Gaps = books.Gaps
)
