package cost

import (
	"github.com/berth/berth/core/reason"
)

// CodeUnknownConsumer is of a filter that names no one.
const CodeUnknownConsumer reason.Code = "unknown_consumer"

// CodeNotBackdated is of use from before a server was given its resource_id.
const CodeNotBackdated reason.Code = "not_backdated"

// CodeCostCycle is of resources that are each other's consumers.
const CodeCostCycle reason.Code = "cost_cycle"

// CodeBadRates is of a file of rates that cannot be read.
const CodeBadRates reason.Code = "bad_rates"

// CodeBadPaper is of a closed month, a saved bill, or a list of budgets or rates that cannot be read.
const CodeBadPaper reason.Code = "bad_paper"

// CodeUnknownBudget is of a name that no budget has.
const CodeUnknownBudget reason.Code = "unknown_budget"

// CodeClosedOtherwise warns that a closed month does not go by what has been changed or saved since.
const CodeClosedOtherwise reason.Code = "closed_otherwise"

// CodeNotPriced is of added servers whose cost is not known.
const CodeNotPriced reason.Code = "not_priced"

// Why a month cannot be closed or reopened.
const (
	CodeMonthNotOver reason.Code = "month_not_over"
	CodeMonthClosed  reason.Code = "month_closed"
	CodeMonthOpen    reason.Code = "month_not_closed"
	CodeNoStore      reason.Code = "no_store"
	// CodeUnknownCost warns that a month is closed without some of its cost.
	CodeUnknownCost reason.Code = "cost_unknown"
)

// Warnings of a budget.
const (
	CodeBudgetLow   reason.Code = "budget_low"
	CodeBudgetSpent reason.Code = "budget_spent"
)
