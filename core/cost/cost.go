// Package cost holds the requests and results of the operations that join the ledger to the inventory: who used
// which GPUs, and what that cost. Package core declares those operations. Their rules, and the fields of these types,
// are in core/internal; schemas/openapi.json describes every field.
package cost

import (
	"io"
	"time"

	"github.com/berth/berth/core/bill"
	"github.com/berth/berth/core/internal/billing"
)

// Periods.
type (
	// Period is a month, or the time between two instants, in UTC. With nothing set it is this month.
	Period = billing.Period
	// Span is the time that a report covers.
	Span = billing.Span
)

// ParseTime reads a date or an RFC 3339 time. One without a zone is UTC.
func ParseTime(s string) (time.Time, bool) { return billing.ParseTime(s) }

// Usage.
type (
	// UsageRequest asks for GPU-hours.
	UsageRequest = billing.UsageRequest
	// Usage is GPU-hours, grouped.
	Usage = billing.Usage
	// UsageKeys are those of a row. Only the ones that were asked for are set.
	UsageKeys = billing.UsageKeys
	// UsageRow is one group.
	UsageRow = billing.UsageRow
	// ServerUsage is how much of a server was booked.
	ServerUsage = billing.ServerUsage
	// Utilisation is how busy some booked GPUs were.
	Utilisation = billing.Utilisation
)

// Cost.
type (
	// Request asks what was spent.
	Request = billing.Request
	// Keys are those of a row. In a request each one filters.
	Keys = billing.Keys
	// Report is a showback.
	Report = billing.Report
	// Row is one group's cost in one currency.
	Row = billing.Row
	// Total is the sum of the rows in one currency, and the part of it that no one used.
	Total = billing.Total
	// Unknown is a cost that is not known, and so is in no total.
	Unknown = billing.Unknown
	// Renewal is a contract that is about to renew.
	Renewal = billing.Renewal
	// Rate says what one currency was worth in another on a date.
	Rate = billing.Rate
	// GPUHourCost is what a GPU-hour on a resource really cost.
	GPUHourCost = billing.GPUHourCost
)

// Idle is the consumer of the GPU time that no one booked.
const Idle = billing.Idle

// MaxRatesBytes is the size of the largest file of rates.
const MaxRatesBytes = billing.MaxRatesBytes

// Codes of refusals and warnings.
const (
	CodeUnknownConsumer = billing.CodeUnknownConsumer
	CodeNotBackdated    = billing.CodeNotBackdated
	CodeCostCycle       = billing.CodeCostCycle
	CodeBadRates        = billing.CodeBadRates
	CodeBadPaper        = billing.CodeBadPaper
	CodeMonthNotOver    = billing.CodeMonthNotOver
	CodeMonthClosed     = billing.CodeMonthClosed
	CodeMonthOpen       = billing.CodeMonthOpen
	CodeNoStore         = billing.CodeNoStore
	CodeBillOverlap     = bill.CodeOverlap
	CodeUnknownCost     = billing.CodeUnknownCost
	CodeBadBill         = bill.CodeBadBill
	CodeBillWarning     = bill.CodeBillWarning
	CodeBudgetLow       = billing.CodeBudgetLow
	CodeBudgetSpent     = billing.CodeBudgetSpent
	CodeNotPriced       = billing.CodeNotPriced
)

// Where papers lie in the data folder, and how large one may be.
const (
	BudgetsPath   = billing.BudgetsPath
	RatesPath     = billing.RatesPath
	ClosedFolder  = billing.ClosedFolder
	BillsFolder   = billing.BillsFolder
	MaxPaperBytes = billing.MaxPaperBytes
)

// Closed months.
type (
	// MonthRequest names a month.
	MonthRequest = billing.MonthRequest
	// CloseRequest names a month to close.
	CloseRequest = billing.CloseRequest
	// Closed is the file that closes a month, once it is in the data folder.
	Closed = billing.Closed
	// ClosedFigures are what a month was closed at.
	ClosedFigures = billing.ClosedFigures
	// Reopened is the file that must leave the data folder for a month to be open again.
	Reopened = billing.Reopened
	// Drift is a row of a closed month that today's records would give otherwise.
	Drift = billing.Drift
)

// Bills.
type (
	// BillRequest gives some bills, each as it is or as SumBill has added it up.
	BillRequest = billing.BillRequest
	// BillSums is one file of a bill, added up.
	BillSums = bill.Sums
	// BillTotal is what some bills come to in one currency.
	BillTotal = billing.BillTotal
	// Variance is some bills, set against the records.
	Variance = billing.Variance
	// SavedBills is the files that keep some bills' sums.
	SavedBills = billing.SavedBills
)

// SumBill adds up a bill of any size, which is CSV in UTF-8. Its error is a refusal, or that of the source.
func SumBill(source io.Reader) (BillSums, error) { return bill.Read(source) }

// Budgets and decisions.
type (
	// BudgetRequest asks how the budgets stand.
	BudgetRequest = billing.BudgetRequest
	// Budgets is how they stand.
	Budgets = billing.Budgets
	// Budget is one consumer's, in one month or year.
	Budget = billing.Budget
	// ImpactRequest asks what would be hit if a resource were gone.
	ImpactRequest = billing.ImpactRequest
	// Impact is a resource, and all that depends on it.
	Impact = billing.Impact
	// Stake is who and what hangs on some resources.
	Stake = billing.Stake
	// Purchase sets what some added servers would have saved against what they would have cost.
	Purchase = billing.Purchase
)

// The inventory, with what the ledger knows of it.
type (
	// ShowRequest asks for one resource, with its cost over a period.
	ShowRequest = billing.ShowRequest
	// Shown is a record, and what the ledger knows of it.
	Shown = billing.Shown
	// Observed is a consumer that the ledger has seen on a resource's servers, at any time.
	Observed = billing.Observed
	// Gaps is the to-do list.
	Gaps = billing.Gaps
)
