package cost

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/berth/berth/core/internal/sheet"
	"github.com/berth/berth/core/internal/sorting"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// noReef is the share of a resource that no reef claims.
const noReef = "(no reef)"

// Keys are those of a row. In a row only the ones that were asked for are set; in a request each one filters.
type Keys struct {
	ResourceID string `json:"resource_id,omitempty"`
	Consumer   string `json:"consumer,omitempty"`
	Reef       string `json:"reef,omitempty"`
	Owner      string `json:"owner,omitempty"`
	Provider   string `json:"provider,omitempty"`
}

var (
	costKeys        = []string{"resource_id", "consumer", "reef", "owner", "provider"}
	defaultCostKeys = []string{"resource_id", "consumer"}
)

func (k *Keys) field(name string) *string {
	return [...]*string{&k.ResourceID, &k.Consumer, &k.Reef, &k.Owner, &k.Provider}[slices.Index(costKeys, name)]
}

// Key returns one of the keys named in Report.By.
func (k Keys) Key(name string) string { return *k.field(name) }

// Request asks what was spent.
type Request struct {
	Period
	Keys
	By       []string `json:"by,omitempty" jsonschema:"Any of resource, consumer, reef, owner and provider; the default is resource and consumer"`
	Forecast bool     `json:"forecast,omitempty" jsonschema:"Run past now, add proposed and ordered resources, and list renewals"`
	Focus    bool     `json:"focus,omitempty" jsonschema:"Also give the charges as CSV in FOCUS 1.0"`
}

// Report is a showback.
type Report struct {
	Span
	By   []string `json:"by"`
	Rows []Row    `json:"rows"`
	// Totals has one entry for each currency.
	Totals   []Total   `json:"totals"`
	Unknown  []Unknown `json:"unknown"`
	Renewals []Renewal `json:"renewals,omitzero"`
	Focus    string    `json:"focus,omitempty"`
}

// Row is one group's cost in one currency.
type Row struct {
	Keys
	GPUHours float64 `json:"gpu_hours"`
	Amount   string  `json:"amount"`
	Currency string  `json:"currency"`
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
	Reason     string  `json:"reason"`
}

// Renewal is a contract that is about to renew.
type Renewal struct {
	ResourceID string `json:"resource_id"`
	RenewsOn   string `json:"renews_on"`
}

func (req Request) keys() []string {
	by := slices.Clone(req.By)
	if i := slices.Index(by, "resource"); i >= 0 {
		by[i] = "resource_id"
	}
	if len(by) == 0 {
		return slices.Clone(defaultCostKeys)
	}
	return by
}

// A Query is a valid request against some books.
type Query struct {
	*Books
	req Request
	// end is where the period was asked to end, and to where it does.
	from, to, end, now int64
}

// Query checks a request.
func (b *Books) Query(req Request, now float64) (*Query, error) {
	from, end, err := req.Bounds(now)
	q := &Query{Books: b, req: req, from: from, to: end, end: end, now: ledger.Millis(now)}
	if !req.Forecast {
		q.to = max(from, min(end, q.now))
	}
	if req.Reef != "" && req.Reef != noReef {
		q.req.Reef = inventory.ReefID(req.Reef)
	}
	against := append(reason.Of(err), checkKeys(req.keys(), costKeys)...)
	if against == nil && q.steps() > maxSteps {
		return q, reason.Refuse(reason.TooLarge,
			"the period has too many months for this inventory; ask for a shorter one")
	}
	return q, reason.Err(against)
}

// maxSteps is some seconds of work: 80 years of 1,000 priced servers.
const maxSteps = 1_000_000

// steps is about how many prices the query takes: each cost line of a server's resource, in each month that it runs.
func (q *Query) steps() (n int64) {
	const month = 30 * 24 * hour
	for _, a := range q.assets {
		if a.servers == nil {
			continue
		}
		for _, l := range a.lines {
			n += max(0, min(q.to, l.to)-max(q.from, l.from)) / month
		}
	}
	return n
}

// Meter is what the ledger must be read with. It starts in 1970, so that it also tells who has ever used a server.
func (q *Query) Meter() *ledger.Meter {
	instants := []int64{0, q.from, q.to, q.now}
	for _, a := range q.assets {
		if a.servers != nil {
			instants = append(instants, a.cuts(q.from, q.to, q.now)...)
		}
	}
	return &ledger.Meter{
		Cuts: ascending(slices.DeleteFunc(instants, func(t int64) bool { return t > q.now })), ByPkg: true,
	}
}

// Report prices a ledger that was read with the query's Meter.
func (q *Query) Report(state ledger.State) Report {
	r := Report{Span: spanOf(q.from, q.to), By: q.req.keys(), Unknown: []Unknown{}}
	uses, unpaid := q.uses(state)
	var parts []part
	for _, a := range q.assets {
		charges, unknown := q.charges(a, uses[a])
		parts = append(parts, q.parts(a, charges)...)
		isAskedFor := q.req.ResourceID == "" || q.req.ResourceID == a.ID
		if unknown.Reason != "" && isAskedFor {
			r.Unknown = append(r.Unknown, unknown)
		}
	}
	if q.req.ResourceID == "" {
		r.Unknown = append(r.Unknown, q.unpaidServers(unpaid)...)
	}
	r.Rows = groupedRows(parts, r.By)
	r.Totals = totalsOf(parts)
	if q.req.Forecast {
		r.Renewals = q.renewals()
	}
	if q.req.Focus {
		r.Focus = q.focus(parts)
	}
	return r
}

// uses sorts the period's readings by who pays for them. Unpaid is the GPU time of the other servers.
func (q *Query) uses(state ledger.State) (uses map[*asset][]usedTime, unpaid map[string]float64) {
	uses = map[*asset][]usedTime{}
	unpaid = map[string]float64{}
	for _, reading := range state.Readings() {
		start := state.Meter.Cuts[reading.Span]
		payer := q.payer[reading.Server]
		switch {
		case start < q.from || start >= q.to:
		case payer == nil:
			unpaid[reading.Server] += reading.Time
		default:
			uses[payer] = append(uses[payer], usedTime{start, cmp.Or(reading.Pkg, unknownKey), reading.Time})
		}
	}
	return uses, unpaid
}

func (q *Query) charges(a *asset, uses []usedTime) ([]*charge, Unknown) {
	unknown := Unknown{ResourceID: a.ID}
	isPlanned := a.Status == inventory.Proposed || a.Status == inventory.Ordered
	if a.Status == inventory.Cancelled || isPlanned && !q.req.Forecast {
		for _, u := range uses {
			unknown.GPUHours += u.time
			unknown.Reason = "its servers were used, though it is " + a.Status
		}
		unknown.GPUHours = hours(unknown.GPUHours)
		return nil, unknown
	}
	b := a.bill(q.from, q.to, q.now, uses)
	unknown.GPUHours = hours(b.unpriced)
	isMetered := func(l line) bool { return l.Per == "gpu-hour" && l.from < q.to && l.to > q.from }
	lasts := func(l line) bool { return l.to >= q.to || l.Per == "once" }
	switch {
	case len(a.lines) == 0:
		unknown.Reason = "its record has no costs"
	case b.unpriced > 0:
		unknown.Reason = "its servers were used at a time that no cost line covers"
	case a.servers == nil && slices.ContainsFunc(a.lines, isMetered):
		unknown.Reason = "it is priced by the GPU-hour, but no server has its resource_id"
	case a.Status != inventory.Retired && !slices.ContainsFunc(a.lines, lasts):
		unknown.Reason = "its cost lines end before the period does, though it is " + a.Status
	}
	return b.rounded(), unknown
}

func (q *Query) unpaidServers(used map[string]float64) (unknown []Unknown) {
	for _, s := range q.servers {
		why := "the server has no resource_id"
		if s.ResourceID != "" {
			why = "the server's resource_id, " + s.ResourceID + ", has no record"
		}
		if q.payer[s.Name] == nil {
			unknown = append(unknown, Unknown{Server: s.Name, GPUHours: hours(used[s.Name]), Reason: why})
		}
		delete(used, s.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		unknown = append(unknown, Unknown{
			Server: name, GPUHours: hours(used[name]), Reason: "the server is no longer registered",
		})
	}
	return unknown
}

// renewals looks from today to 90 days past the period.
func (q *Query) renewals() []Renewal {
	first := utc(q.now).Format(time.DateOnly)
	last := utc(max(q.now, q.to)).AddDate(0, 0, 90).Format(time.DateOnly)
	due := []Renewal{}
	for _, a := range q.assets {
		isOver := a.Status == inventory.Cancelled || a.Status == inventory.Retired
		if !isOver && a.RenewsOn >= first && a.RenewsOn <= last {
			due = append(due, Renewal{a.ID, a.RenewsOn})
		}
	}
	sorting.Stable(due, func(a, b Renewal) int { return cmp.Compare(a.RenewsOn, b.RenewsOn) })
	return due
}

// CSV is the rows for a spreadsheet.
func (r Report) CSV() string {
	table := [][]string{slices.Concat(r.By, []string{"gpu_hours", "amount", "currency"})}
	for _, row := range r.Rows {
		var cells []string
		for _, name := range r.By {
			cells = append(cells, row.Key(name))
		}
		table = append(table, append(cells, decimal(row.GPUHours), row.Amount, row.Currency))
	}
	return sheet.CSV(table)
}
