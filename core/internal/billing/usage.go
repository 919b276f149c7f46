package billing

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/core/internal/sheet"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// unknownKey stands for a key that the ledger or the record does not give.
const unknownKey = "(unknown)"

// UsageRequest asks for GPU-hours.
type UsageRequest struct {
	Period
	By     []string `json:"by,omitempty" jsonschema:"Any of pkg, user, server and gpu_type, and one of day, week and month; the default is pkg"`
	Pkg    string   `json:"pkg,omitempty"`
	User   string   `json:"user,omitempty"`
	Server string   `json:"server,omitempty"`
}

// Usage is GPU-hours, grouped.
type Usage struct {
	Span
	By             []string      `json:"by"`
	Rows           []UsageRow    `json:"rows"`
	Servers        []ServerUsage `json:"servers"`
	GPUHours       float64       `json:"gpu_hours"`
	FailedGPUHours float64       `json:"failed_gpu_hours"`
	Utilisation
}

// Utilisation is how busy some booked GPUs were.
type Utilisation struct {
	// MeanUtil is in percent, over the time that was observed. It is null if none was.
	MeanUtil *float64 `json:"mean_util"`
	// ObservedShare is that time's part of the GPU-hours.
	ObservedShare float64 `json:"observed_share"`
}

func utilisationOf(seen use.Seen, booked float64) Utilisation {
	return Utilisation{seen.MeanUtil(), seen.ShareOf(booked)}
}

// UsageKeys are those of a row. Only the ones that were asked for are set.
type UsageKeys struct {
	Day     string `json:"day,omitempty"`
	Week    string `json:"week,omitempty"`
	Month   string `json:"month,omitempty"`
	Pkg     string `json:"pkg,omitempty"`
	User    string `json:"user,omitempty"`
	Server  string `json:"server,omitempty"`
	GPUType string `json:"gpu_type,omitempty"`
}

func (k *UsageKeys) field(name string) *string {
	fields := [...]*string{&k.Day, &k.Week, &k.Month, &k.Pkg, &k.User, &k.Server, &k.GPUType}
	return fields[slices.Index(usageKeys, name)]
}

// Key returns one of the keys named in Usage.By.
func (k UsageKeys) Key(name string) string { return *k.field(name) }

var usageKeys = []string{"day", "week", "month", "pkg", "user", "server", "gpu_type"}

// UsageRow is one group.
type UsageRow struct {
	UsageKeys
	GPUHours       float64 `json:"gpu_hours"`
	FailedGPUHours float64 `json:"failed_gpu_hours"`
	Utilisation
}

// ServerUsage is how much of a server was booked. The share is null for a server with no GPUs in the registry.
type ServerUsage struct {
	Server           string   `json:"server"`
	GPUHours         float64  `json:"gpu_hours"`
	CapacityGPUHours float64  `json:"capacity_gpu_hours"`
	BookedShare      *float64 `json:"booked_share"`
}

func checkKeys(by, known []string) (against []reason.Reason) {
	for i, key := range by[:min(len(by), 20)] {
		if !slices.Contains(known, key) || slices.Index(by, key) < i {
			against = append(against, reason.New(reason.InvalidField, "by takes each of %s at most once, not %.40q%s",
				strings.Join(known, ", "), key, suggest.Hint(key, known)).At("/by"))
		}
	}
	return against
}

func (req UsageRequest) keys() []string {
	if len(req.By) == 0 {
		return []string{"pkg"}
	}
	return req.By
}

// Meter is what the ledger must be read with to answer the request.
func (req UsageRequest) Meter(now float64) (*ledger.Meter, error) {
	from, to, err := req.Bounds(now)
	by := req.keys()
	against := append(reason.Of(err), checkKeys(by, usageKeys)...)
	units := slices.DeleteFunc(slices.Clone(by), func(key string) bool { return !slices.Contains(usageKeys[:3], key) })
	if len(units) > 1 {
		against = append(against, reason.New(reason.InvalidField, "by takes only one of day, week and month").At("/by"))
	}
	if against != nil {
		return nil, against
	}
	return &ledger.Meter{
		Cuts:   cuts(cmp.Or(units...), from, max(from, min(to, ledger.Millis(now)))),
		ByPkg:  req.Pkg != "" || slices.Contains(by, "pkg"),
		ByUser: req.User != "" || slices.Contains(by, "user"),
		ByType: slices.Contains(by, "gpu_type"),
	}, nil
}

// CutAtChanges also cuts a meter wherever a server changed, so that each reading is of one of its eras.
func CutAtChanges(m *ledger.Meter, servers []placement.Server) {
	period := stretch{m.Cuts[0], m.Cuts[len(m.Cuts)-1]}
	for _, s := range servers {
		if change := ledger.Millis(s.Until); s.Until > 0 && period.holds(change) {
			m.Cuts = append(m.Cuts, change)
		}
	}
	if period.length() > 0 {
		m.Cuts = ascending(m.Cuts)
	}
}

// Report adds up a ledger that was read with the request's Meter. A server may be given once for each of its eras.
func (req UsageRequest) Report(state ledger.State, servers []placement.Server) Usage {
	instants := state.Meter.Cuts
	from, to := instants[0], instants[len(instants)-1]
	u := Usage{Span: spanOf(from, to), By: req.keys(), Rows: []UsageRow{}, Servers: []ServerUsage{}}
	b := Join(nil, servers)
	rowOf, booked, isUsed := map[UsageKeys]int{}, map[string]float64{}, map[*era]bool{}
	types := typesOf(b.eras, state.Meter.ByType)
	seenIn, seenInAll := map[UsageKeys]use.Seen{}, use.Seen{}
	span, all := -1, UsageKeys{}
	for r := range state.Readings() {
		e := eraAt(b.erasOf[r.Server], instants[r.Span])
		isUsed[e] = true
		if !req.covers(r) {
			continue
		}
		if r.Span != span {
			span, all = r.Span, datesOf(utc(instants[r.Span]))
		}
		all.Pkg, all.User, all.Server = r.Pkg, r.User, r.Server
		all.GPUType = strings.ToLower(cmp.Or(r.GPUType, types[e][r.GPUID], types[e][""]))
		var keys UsageKeys
		for _, name := range u.By {
			*keys.field(name) = cmp.Or(all.Key(name), unknownKey)
		}
		if _, seen := rowOf[keys]; !seen {
			rowOf[keys] = len(u.Rows)
			u.Rows = append(u.Rows, UsageRow{UsageKeys: keys})
		}
		row := &u.Rows[rowOf[keys]]
		row.GPUHours += r.Time
		row.FailedGPUHours += r.Failed
		u.GPUHours += r.Time
		u.FailedGPUHours += r.Failed
		booked[r.Server] += r.Time
		if seen := (use.Seen{Time: r.Observed, Busy: r.Busy}); seen.Time > 0 {
			seenIn[keys], seenInAll = seenIn[keys].Plus(seen), seenInAll.Plus(seen)
		}
	}

	// So far the sums are in milliseconds.
	for i, row := range u.Rows {
		u.Rows[i].GPUHours, u.Rows[i].FailedGPUHours = hours(row.GPUHours), hours(row.FailedGPUHours)
		u.Rows[i].Utilisation = utilisationOf(seenIn[row.UsageKeys], row.GPUHours)
	}
	u.Utilisation = utilisationOf(seenInAll, u.GPUHours)
	u.GPUHours = hours(u.GPUHours)
	u.FailedGPUHours = hours(u.FailedGPUHours)
	slices.SortStableFunc(u.Rows, byDateThenSize)
	capacity := map[string]float64{}
	var names []string
	for _, e := range b.eras {
		name, isThere := e.server.Name, e.overlaps(stretch{from, to}) || e.holds(from)
		if !isThere || e.server.IfUsed && !isUsed[e] || req.Server != "" && req.Server != name {
			continue
		}
		if _, isListed := capacity[name]; !isListed {
			names = append(names, name)
		}
		capacity[name] += float64(float64(e.gpus) * float64(e.within(stretch{from, to}).length()))
	}
	for _, name := range names {
		u.Servers = append(u.Servers, serverUsage(name, booked[name], capacity[name]))
	}
	return u
}

func (req UsageRequest) covers(r ledger.Reading) bool {
	return (req.Pkg == "" || req.Pkg == r.Pkg) &&
		(req.User == "" || req.User == r.User) &&
		(req.Server == "" || req.Server == r.Server)
}

func datesOf(t time.Time) UsageKeys {
	return UsageKeys{
		Day:   t.Format(time.DateOnly),
		Week:  floor("week", t).Format(time.DateOnly),
		Month: t.Format("2006-01"),
	}
}

func byDateThenSize(a, b UsageRow) int {
	return cmp.Or(
		cmp.Compare(a.Day, b.Day), cmp.Compare(a.Week, b.Week), cmp.Compare(a.Month, b.Month),
		cmp.Compare(b.GPUHours, a.GPUHours),
		cmp.Compare(a.Pkg, b.Pkg), cmp.Compare(a.User, b.User),
		cmp.Compare(a.Server, b.Server), cmp.Compare(a.GPUType, b.GPUType),
	)
}

// serverUsage takes its times in GPU-milliseconds.
func serverUsage(name string, booked, capacity float64) ServerUsage {
	row := ServerUsage{Server: name, GPUHours: hours(booked), CapacityGPUHours: hours(capacity)}
	if row.CapacityGPUHours > 0 {
		row.BookedShare = new(math.Round(row.GPUHours/row.CapacityGPUHours*1e6) / 1e6)
	}
	return row
}

// typesOf gives each era's types by GPU id, and under "" its only type, if it has only one.
func typesOf(eras []*era, wanted bool) map[*era]map[string]string {
	types := map[*era]map[string]string{}
	for _, e := range eras {
		blocks := e.server.Blocks
		if !wanted || len(blocks) == 0 {
			continue
		}
		types[e] = e.server.Types()
		differs := func(b placement.Block) bool { return !strings.EqualFold(b.Type, blocks[0].Type) }
		if !slices.ContainsFunc(blocks, differs) {
			types[e][""] = blocks[0].Type
		}
	}
	return types
}

func decimal(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }

// CSV is the rows for a spreadsheet. It has columns for utilisation only if any was observed.
func (u Usage) CSV() string {
	table := [][]string{slices.Concat(u.By, []string{"gpu_hours", "failed_gpu_hours"})}
	if u.MeanUtil != nil {
		table[0] = append(table[0], "mean_util", "observed_share")
	}
	for _, row := range u.Rows {
		var cells []string
		for _, name := range u.By {
			cells = append(cells, row.Key(name))
		}
		mean := ""
		if row.MeanUtil != nil {
			mean = decimal(*row.MeanUtil)
		}
		cells = append(cells, decimal(row.GPUHours), decimal(row.FailedGPUHours), mean, decimal(row.ObservedShare))
		table = append(table, cells[:len(table[0])])
	}
	return sheet.CSV(table)
}
