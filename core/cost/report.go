package cost

import (
	"slices"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/sheet"
)

// Price is an exact decimal amount.
type Price struct {
	Amount   string `json:"amount"`
	Currency string `json:"currency"`
}

// Request asks what was spent.
type Request struct {
	Period
	Keys
	By           []string   `json:"by,omitempty" jsonschema:"Any of resource, consumer, reef, owner, provider, kind, month and quarter; the default is resource and consumer"`
	Forecast     bool       `json:"forecast,omitempty" jsonschema:"Run past now, add proposed and ordered resources, and list renewals"`
	Rollup       bool       `json:"rollup,omitempty" jsonschema:"Pass cost on through consumers that are resources"`
	Actual       bool       `json:"actual,omitempty" jsonschema:"Charge the saved bills in place of the prices"`
	Currency     string     `json:"currency,omitempty" jsonschema:"Convert every amount to this one"`
	Rates        blob.Bytes `json:"rates,omitempty" jsonschema:"CSV with date, from, to and rate; the default is the data folder's rates.csv"`
	CSV          bool       `json:"csv,omitempty" jsonschema:"Also give the rows as CSV"`
	Focus        bool       `json:"focus,omitempty" jsonschema:"Also give the charges as CSV in FOCUS"`
	FocusVersion string     `json:"focus_version,omitempty" jsonschema:"1.0, the default, or 1.2"`
}

// Keys are those of a row. In a row only the ones that were asked for are set; in a request each one filters.
type Keys struct {
	ResourceID string `json:"resource_id,omitempty"`
	Consumer   string `json:"consumer,omitempty"`
	Reef       string `json:"reef,omitempty"`
	Owner      string `json:"owner,omitempty"`
	Provider   string `json:"provider,omitempty"`
	Kind       string `json:"kind,omitempty"`
}

// Field is where the key with some name is kept, or nil if there is no such key.
func (k *Keys) Field(name string) *string {
	switch name {
	case "resource_id":
		return &k.ResourceID
	case "consumer":
		return &k.Consumer
	case "reef":
		return &k.Reef
	case "owner":
		return &k.Owner
	case "provider":
		return &k.Provider
	case "kind":
		return &k.Kind
	}
	return nil
}

// Key returns one of the keys by its name.
func (k Keys) Key(name string) string { return *k.Field(name) }

// Idle is the consumer of the GPU time that no one booked.
const Idle = "(idle)"

// Report is a showback.
type Report struct {
	Span
	By   []string `json:"by"`
	Rows []Row    `json:"rows"`
	// Totals has one entry for each currency.
	Totals  []Total   `json:"totals"`
	Unknown []Unknown `json:"unknown"`
	// Closed is set if every month of the period is, and no bill that it charges was saved after that.
	Closed       bool     `json:"closed,omitempty"`
	ClosedMonths []string `json:"closed_months,omitempty"`
	// Drift is what today's records would change in the closed months.
	Drift        []Drift       `json:"drift,omitzero"`
	GPUHourCosts []GPUHourCost `json:"gpu_hour_costs,omitempty"`
	// Cycles are of resources that are each other's consumers, where a rollup stops.
	Cycles [][]string `json:"cycles,omitempty"`
	// AtPrice is the resources that an actual report takes at their recorded price, since they have no external_ids.
	AtPrice []string `json:"at_price,omitempty"`
	// Bills are the saved ones that an actual report draws on, whole, whatever its filters.
	Bills []BillTotal `json:"bills,omitempty"`
	// PassesCostOnTo is set where a rollup is asked for a consumer that is a resource, and has consumers of its own.
	PassesCostOnTo []string  `json:"passes_cost_on_to,omitempty"`
	Rates          []Rate    `json:"rates,omitempty"`
	Renewals       []Renewal `json:"renewals,omitzero"`
	Focus          string    `json:"focus,omitempty"`
	Sheet          string    `json:"csv,omitempty"`
}

// CSV is the rows for a spreadsheet.
func (r Report) CSV() string {
	table := [][]string{slices.Concat(r.By, []string{"gpu_hours", "amount", "currency"})}
	for _, row := range r.Rows {
		var cells []string
		for _, name := range r.By {
			cells = append(cells, row.Key(name))
		}
		table = append(table, append(cells, phrase.Number(row.GPUHours), row.Amount, row.Currency))
	}
	return sheet.CSV(table)
}

// Row is one group's cost in one currency.
type Row struct {
	Quarter string `json:"quarter,omitempty"`
	Month   string `json:"month,omitempty"`
	Keys
	GPUHours float64 `json:"gpu_hours"`
	Amount   string  `json:"amount"`
	Currency string  `json:"currency"`
	// Closed is set if all of it is from closed months.
	Closed bool `json:"closed,omitempty"`
}

// Key returns one of the keys named in Report.By.
func (r Row) Key(name string) string {
	switch name {
	case "month":
		return r.Month
	case "quarter":
		return r.Quarter
	}
	return r.Keys.Key(name)
}

// Total is the sum of the rows in one currency, and the part of it that no one used.
type Total struct {
	Amount   string `json:"amount"`
	Idle     string `json:"idle"`
	Currency string `json:"currency"`
}

// Unknown is a cost that is not known, and so is in no total.
type Unknown struct {
	ResourceID string  `json:"resource_id,omitempty"`
	Server     string  `json:"server,omitempty"`
	GPUHours   float64 `json:"gpu_hours"`
	// Amount and Currency are set where only a rate is missing.
	Amount   string `json:"amount,omitempty"`
	Currency string `json:"currency,omitempty"`
	Reason   string `json:"reason"`
}

// Renewal is a contract that is about to renew.
type Renewal struct {
	ResourceID string `json:"resource_id"`
	RenewsOn   string `json:"renews_on"`
}

// Rate says that on a date, one From was worth that many To.
type Rate struct {
	Date string `json:"date"`
	From string `json:"from"`
	To   string `json:"to"`
	Rate string `json:"rate"`
}

// GPUHourCost is what a GPU-hour on a resource really cost, with its idle time and all.
type GPUHourCost struct {
	ResourceID     string  `json:"resource_id"`
	Currency       string  `json:"currency"`
	BookedGPUHours float64 `json:"booked_gpu_hours"`
	PerBookedHour  string  `json:"per_booked_gpu_hour"`
	// ObservedGPUHours are those of the booked that snapshots saw. Without any, the fields below are null.
	ObservedGPUHours float64  `json:"observed_gpu_hours"`
	SeenIdleGPUHours *float64 `json:"seen_idle_gpu_hours"`
	// SeenIdleAmount is what consumers were charged for those hours.
	SeenIdleAmount *string `json:"seen_idle_amount"`
	// PerUsedHour does not count those hours as used. It is also null if there were no others.
	PerUsedHour *string `json:"per_used_gpu_hour"`
}
