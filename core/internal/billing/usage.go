package billing

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/internal/use"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// unknownKey stands for a key that the ledger or the record does not give.
const unknownKey = "(unknown)"

func utilisationOf(seen use.Seen, booked float64) cost.Utilisation {
	return cost.Utilisation{MeanUtil: seen.MeanUtil(), ObservedShare: seen.ShareOf(booked)}
}

var (
	timeKeys  = []string{"day", "week", "month", "quarter"}
	usageKeys = append(slices.Clone(timeKeys), "pkg", "user", "server", "gpu_type")
)

func checkKeys(by, known []string) (against []reason.Reason) {
	for i, key := range by[:min(len(by), 20)] {
		if !slices.Contains(known, key) || slices.Index(by, key) < i {
			against = append(against, reason.New(reason.InvalidField, "by takes each of %s at most once, not %.40q%s",
				strings.Join(known, ", "), key, suggest.Hint(key, known)).At("/by"))
		}
	}
	return against
}

func keysOfUsage(req cost.UsageRequest) []string {
	if len(req.By) == 0 {
		return []string{"pkg"}
	}
	return req.By
}

// MeterOfUsage is what the ledger must be read with to answer the request.
func MeterOfUsage(req cost.UsageRequest, now float64) (*ledger.Meter, error) {
	from, to, err := Bounds(req.Period, now)
	by := keysOfUsage(req)
	against := append(reason.Of(err), checkKeys(by, usageKeys)...)
	units := slices.DeleteFunc(slices.Clone(by), func(key string) bool { return !slices.Contains(timeKeys, key) })
	if len(units) > 1 {
		against = append(against, reason.New(reason.InvalidField, "by takes only one of day, week, month and quarter").
			At("/by"))
	}
	if against != nil {
		return nil, against
	}
	return &ledger.Meter{
		Cuts:      cuts(cmp.Or(units...), from, max(from, min(to, ledger.Millis(now)))),
		ByPkg:     req.Pkg != "" || slices.Contains(by, "pkg"),
		ByUser:    req.User != "" || slices.Contains(by, "user"),
		ByType:    slices.Contains(by, "gpu_type"),
		FirstUsed: map[string]int64{},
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

// ReportUsage adds up a ledger that was read with the request's Meter. A server may be given once for each of its eras.
func ReportUsage(req cost.UsageRequest, state ledger.State, servers []placement.Server) cost.Usage {
	instants := state.Meter.Cuts
	from, to := instants[0], instants[len(instants)-1]
	u := cost.Usage{
		Span: spanOf(from, to), By: keysOfUsage(req), Rows: []cost.UsageRow{}, Servers: []cost.ServerUsage{},
	}
	b := Join(nil, servers)
	rowOf, booked, isUsed := map[cost.UsageKeys]int{}, map[string]float64{}, map[*era]bool{}
	types := typesOf(b.eras, state.Meter.ByType)
	seenIn, seenInAll := map[cost.UsageKeys]use.Seen{}, use.Seen{}
	span, all := -1, cost.UsageKeys{}
	for r := range state.Readings() {
		e := eraAt(b.erasOf[r.Server], instants[r.Span])
		isUsed[e] = true
		if !isAskedFor(req, r) {
			continue
		}
		if r.Span != span {
			span, all = r.Span, datesOf(utc(instants[r.Span]))
		}
		all.Pkg, all.User, all.Server = r.Pkg, r.User, r.Server
		all.GPUType = strings.ToLower(cmp.Or(r.GPUType, types[e][r.GPUID], types[e][""]))
		var keys cost.UsageKeys
		for _, name := range u.By {
			*keys.Field(name) = cmp.Or(all.Key(name), unknownKey)
		}
		if _, seen := rowOf[keys]; !seen {
			rowOf[keys] = len(u.Rows)
			u.Rows = append(u.Rows, cost.UsageRow{UsageKeys: keys})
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
		wasNeverUsed := isThere && e.server.IfUsed && !isUsed[e]
		isOtherServer := req.Server != "" && req.Server != name
		if !isThere || wasNeverUsed || isOtherServer {
			continue
		}
		if _, isListed := capacity[name]; !isListed {
			names = append(names, name)
		}
		known := stretch{max(from, knownSince(e, state.Meter.FirstUsed)), to}
		capacity[name] += float64(float64(e.gpus) * float64(e.within(known).length()))
	}
	for _, name := range names {
		u.Servers = append(u.Servers, serverUsage(name, booked[name], capacity[name]))
	}
	return u
}

// knownSince is from when a server is known to have been there in one of its eras. Where no registration is on record,
// that is its first use. One that has never been used was registered before the lab's first.
func knownSince(e *era, firstUsed map[string]int64) int64 {
	if e.server.Since > 0 && !e.server.IfUsed {
		return e.from
	}
	if first, isUsed := firstUsed[e.server.Name]; isUsed {
		return first
	}
	first := int64(forever)
	for _, t := range firstUsed {
		first = min(first, t)
	}
	return first
}

func isAskedFor(req cost.UsageRequest, r ledger.Reading) bool {
	allows := func(wanted, value string) bool { return wanted == "" || wanted == value }
	return allows(req.Pkg, r.Pkg) && allows(req.User, r.User) && allows(req.Server, r.Server)
}

func datesOf(t time.Time) cost.UsageKeys {
	return cost.UsageKeys{
		Day:     t.Format(time.DateOnly),
		Week:    floor("week", t).Format(time.DateOnly),
		Month:   t.Format("2006-01"),
		Quarter: quarterOf(t.Format("2006-01")),
	}
}

func byDateThenSize(a, b cost.UsageRow) int {
	return cmp.Or(
		cmp.Compare(a.Day, b.Day), cmp.Compare(a.Week, b.Week), cmp.Compare(a.Month, b.Month),
		cmp.Compare(a.Quarter, b.Quarter),
		cmp.Compare(b.GPUHours, a.GPUHours),
		cmp.Compare(a.Pkg, b.Pkg), cmp.Compare(a.User, b.User),
		cmp.Compare(a.Server, b.Server), cmp.Compare(a.GPUType, b.GPUType),
	)
}

// serverUsage takes its times in GPU-milliseconds.
func serverUsage(name string, booked, capacity float64) cost.ServerUsage {
	row := cost.ServerUsage{Server: name, GPUHours: hours(booked), CapacityGPUHours: hours(capacity)}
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
		types[e] = registry.TypesOf(*e.server)
		differs := func(b placement.Block) bool { return !strings.EqualFold(b.Type, blocks[0].Type) }
		if !slices.ContainsFunc(blocks, differs) {
			types[e][""] = blocks[0].Type
		}
	}
	return types
}
