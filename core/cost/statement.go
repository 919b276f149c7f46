package cost

// StatementRequest asks for the statement of one budget, or of one consumer, over whole months.
type StatementRequest struct {
	Period
	Budget   string `json:"budget,omitempty" jsonschema:"A budget's name"`
	Consumer string `json:"consumer,omitempty" jsonschema:"Or else a consumer, with all of its cost"`
	Currency string `json:"currency,omitempty" jsonschema:"With consumer; the default is that of its budgets, or of its cost"`
	HTML     bool   `json:"html,omitempty" jsonschema:"Also give it as one page of HTML"`
	CSV      bool   `json:"csv,omitempty" jsonschema:"Also give it as CSV"`
}

// Statement is what was charged, and how each figure came about.
type Statement struct {
	Span
	Budget   string `json:"budget,omitempty"`
	Consumer string `json:"consumer,omitempty"`
	// Unit is a currency, gpu-hours or service-units. Charged is the sum of the months, in that unit.
	Unit    string `json:"unit"`
	Charged string `json:"charged"`
	// Balances are those of the budget, or of every budget of money that the consumer has.
	Balances []Movement       `json:"balances"`
	Months   []StatementMonth `json:"months"`
	Page     string           `json:"html,omitempty"`
	Sheet    string           `json:"csv,omitempty"`
}

// Movement is how one budget's balance changed in a statement's time.
type Movement struct {
	Budget  string `json:"budget"`
	Period  string `json:"period"`
	Unit    string `json:"unit"`
	Limit   string `json:"limit"`
	Opening string `json:"opening"`
	Charged string `json:"charged"`
	Closing string `json:"closing"`
	// Missing says what could not be counted, in that time or before it.
	Missing []string `json:"missing,omitempty"`
}

// StatementMonth is one month of a statement.
type StatementMonth struct {
	Month string `json:"month"`
	// ClosedAt is left out while the month is open.
	Closed   bool   `json:"closed"`
	ClosedAt string `json:"closed_at,omitempty"`
	Charged  string `json:"charged"`
	Charges
	Bases []Basis `json:"bases,omitempty"`
}

// Charges are those of one budget in one month.
type Charges struct {
	Lines []Line `json:"lines"`
	// Rates are the exchange rates that the lines were converted at.
	Rates   []Rate    `json:"rates,omitempty"`
	Unknown []Unknown `json:"unknown,omitempty"`
}

// Line is what a budget bears of one consumer's use of one resource.
type Line struct {
	// ResourceID is left out for GPU-hours on a server with no record. Service units have a GPUType in its place.
	ResourceID string `json:"resource_id,omitempty"`
	GPUType    string `json:"gpu_type,omitempty"`
	Consumer   string `json:"consumer"`
	// Share is the part of the consumer's month that the budget bears. GPUHours and Amount are of that part.
	Share    float64 `json:"share"`
	GPUHours float64 `json:"gpu_hours,omitempty"`
	// Rate is that of a GPU-hour. A line with no hours has OfResource: the consumer's part of the resource's cost.
	Rate       string  `json:"rate,omitempty"`
	OfResource float64 `json:"of_resource,omitempty"`
	Amount     string  `json:"amount,omitempty"`
	Currency   string  `json:"currency,omitempty"`
	// Charged is in the budget's unit. It is left out where there is no exchange rate.
	Charged string `json:"charged,omitempty"`
}

// Basis says how a resource's cost in a month came about, and how it was shared.
type Basis struct {
	ResourceID string `json:"resource_id"`
	Text       string `json:"text"`
}
