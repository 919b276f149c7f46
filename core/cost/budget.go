package cost

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// BudgetRequest asks how the budgets stand.
type BudgetRequest struct {
	Consumer string `json:"consumer,omitempty"`
	Month    string `json:"month,omitempty" jsonschema:"As of the end of this YYYY-MM, and not of now"`
	Quarter  string `json:"quarter,omitempty" jsonschema:"Or of this YYYY-QN"`
}

// Budgets is how they stand. OK is set while none that still runs is spent, and each counts all of its cost.
type Budgets struct {
	OK bool `json:"ok"`
	// AsOf is the last day that is counted.
	AsOf    string   `json:"as_of"`
	Budgets []Budget `json:"budgets"`
	// Uncovered is the cost that no grant bears, from the month in which the first one begins.
	Uncovered []Uncovered `json:"uncovered,omitempty"`
}

// Uncovered is what one consumer has cost in one currency, outside every grant.
type Uncovered struct {
	Consumer string `json:"consumer"`
	Price
}

// WarningsFor are of the budgets that a booking draws on, and that are spent, or nearly.
func (b Budgets) WarningsFor(booking ConsultRequest) (warnings []reason.Reason) {
	for _, one := range b.Budgets {
		if one.Warning != nil && one.isDrawnOn(booking, b.AsOf) {
			warnings = append(warnings, *one.Warning)
		}
	}
	return warnings
}

func (b Budget) isDrawnOn(booking ConsultRequest, day string) bool {
	isBooker := func(name string) bool { return text.Fold(name) == text.Fold(booking.Consumer) }
	switch {
	case b.Server != "" && b.Server != booking.Server:
		return false
	case b.Consumers == nil:
		return b.Consumer == "" || isBooker(b.Consumer)
	}
	return slices.ContainsFunc(b.Consumers, func(c Covered) bool {
		return isBooker(c.Name) && c.From <= day && day <= cmp.Or(c.Until, day)
	})
}

// The units of the budgets that are not in money.
const (
	GPUHours     = "gpu-hours"
	ServiceUnits = "service-units"
)

// Budget is how one stands: in its month or year, or else between its dates.
type Budget struct {
	// Name is left out for a limit of one consumer that was given none.
	Name string `json:"name,omitempty"`
	// Consumer is set if it has only one. Consumers is set if it has several, or one with a share or dates.
	Consumer  string    `json:"consumer,omitempty"`
	Consumers []Covered `json:"consumers,omitempty"`
	// Server is the cluster whose service units it counts.
	Server string `json:"server,omitempty"`
	Per    string `json:"per,omitempty"`
	From   string `json:"from,omitempty"`
	Until  string `json:"until,omitempty"`
	Period string `json:"period"`
	// Unit is a currency, gpu-hours or service-units.
	Unit  string  `json:"unit"`
	Limit string  `json:"limit"`
	Used  string  `json:"used"`
	Left  string  `json:"left"`
	Share float64 `json:"share"`
	Spent bool    `json:"spent"`
	// RunsOut is the day on which it will at the pace so far. It is null if that is not within the period.
	RunsOut *string `json:"runs_out"`
	Outlook
	// Missing says what it cannot count, if anything. Uncounted is that cost where only a rate is missing.
	Missing          []string `json:"missing,omitempty"`
	Uncounted        []Price  `json:"uncounted,omitempty"`
	UnpricedGPUHours float64  `json:"unpriced_gpu_hours,omitempty"`
	// Warning is set once most of it is used, and until it ends.
	Warning *reason.Reason `json:"warning,omitempty"`
}

// Title is what people call it.
func (b Budget) Title() string { return cmp.Or(b.Name, b.Consumer) }

// Covered is a consumer of whose cost a budget bears a share, between two days that are both included.
type Covered struct {
	Name  string  `json:"name"`
	Share float64 `json:"share,omitempty" jsonschema:"Above 0 and at most 1, which is the default"`
	From  string  `json:"from,omitempty"`
	Until string  `json:"until,omitempty"`
}

// Outlook is what only a budget with dates has.
type Outlook struct {
	// Unspent is what would be left at its end, at the pace so far.
	Unspent string `json:"unspent,omitempty"`
	// DaysLeft includes today and its last day. It is 0 once the budget has ended.
	DaysLeft *int      `json:"days_left,omitempty"`
	BurnDown []Balance `json:"burn_down,omitempty"`
}

// Balance is what is left at the end of a month. It is projected for a month that is not over.
type Balance struct {
	Month     string `json:"month"`
	Left      string `json:"left"`
	Projected bool   `json:"projected,omitempty"`
}

// SetBudgetRequest adds a budget, or changes what it gives of the one with that name.
type SetBudgetRequest struct {
	Name         string             `json:"name"`
	Amount       string             `json:"amount,omitempty"`
	Currency     string             `json:"currency,omitempty" jsonschema:"The default is the only one that the data folder uses"`
	GPUHours     float64            `json:"gpu_hours,omitempty"`
	ServiceUnits float64            `json:"service_units,omitempty"`
	Server       string             `json:"server,omitempty" jsonschema:"The cluster whose service units they are"`
	Weights      map[string]float64 `json:"weights,omitempty" jsonschema:"The service units of a GPU-hour, by GPU type"`
	Per          string             `json:"per,omitempty" jsonschema:"month or year, in place of from and until"`
	From         string             `json:"from,omitempty"`
	Until        string             `json:"until,omitempty" jsonschema:"Its last day"`
	Consumers    []Covered          `json:"consumers,omitempty"`
	Note         string             `json:"note,omitempty"`
}

// ConsultRequest names a booking's server, the resource that pays for that, and its package.
type ConsultRequest struct {
	Server     string `json:"server"`
	ResourceID string `json:"resource_id,omitempty"`
	Consumer   string `json:"consumer,omitempty"`
}

// Consulted tells whether a budget is drawn on. If so, Budgets.WarningsFor adds to the booking's warnings.
type Consulted struct {
	HasBudget bool `json:"has_budget"`
}
