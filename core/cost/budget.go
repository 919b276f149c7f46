package cost

import (
	"slices"

	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// BudgetRequest asks how the budgets stand.
type BudgetRequest struct {
	Consumer string `json:"consumer,omitempty"`
	Month    string `json:"month,omitempty" jsonschema:"As of the end of this YYYY-MM, and not of now"`
}

// Budgets is how they stand. OK is set while none is spent, and each counts all of its cost.
type Budgets struct {
	OK      bool     `json:"ok"`
	Budgets []Budget `json:"budgets"`
}

// Of is those of one consumer.
func (b Budgets) Of(consumer string) Budgets {
	isAnothers := func(one Budget) bool { return text.Fold(one.Consumer) != text.Fold(consumer) }
	b.Budgets = slices.DeleteFunc(slices.Clone(b.Budgets), isAnothers)
	return b
}

// Warnings are of the budgets that are spent, or nearly.
func (b Budgets) Warnings() (warnings []reason.Reason) {
	for _, one := range b.Budgets {
		if one.Warning != nil {
			warnings = append(warnings, *one.Warning)
		}
	}
	return warnings
}

// Budget is one consumer's, in one month or year.
type Budget struct {
	Consumer string `json:"consumer"`
	Per      string `json:"per"`
	Period   string `json:"period"`
	// Unit is a currency, or gpu-hours.
	Unit  string  `json:"unit"`
	Limit string  `json:"limit"`
	Used  string  `json:"used"`
	Left  string  `json:"left"`
	Share float64 `json:"share"`
	Spent bool    `json:"spent"`
	// RunsOut is the day on which it will at the pace so far. It is null if that is not within the period.
	RunsOut *string `json:"runs_out"`
	// Missing says what it cannot count, if anything. Uncounted is that cost where only a rate is missing.
	Missing          []string `json:"missing,omitempty"`
	Uncounted        []Price  `json:"uncounted,omitempty"`
	UnpricedGPUHours float64  `json:"unpriced_gpu_hours,omitempty"`
	// Warning is set once most of it is used.
	Warning *reason.Reason `json:"warning,omitempty"`
}

// ConsultRequest names a booking's server, the resource that pays for that, and its package.
type ConsultRequest struct {
	Server     string `json:"server"`
	ResourceID string `json:"resource_id,omitempty"`
	Consumer   string `json:"consumer,omitempty"`
}

// Consulted tells whether the consumer has a budget. If so, the Warnings of Budget's result belong with the booking's.
type Consulted struct {
	HasBudget bool `json:"has_budget"`
}
