package billing

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/reason"
)

// The limits of budgets.json.
const (
	maxBudgets = 1000
	// maxListed is for one budget's consumers, and for its weights.
	maxListed    = 100
	maxNameBytes = 200
	maxQuantity  = 1e15
	longestYears = 50
)

const budgetsHint = "`berth budget set --help` shows how to write one"

// budgets refuses the file if it has any fault, since a budget that is left out could change what the others bear.
func (p Papers) budgets() ([]*budget, error) {
	all, findings := p.checkedBudgets()
	if findings == nil {
		return all, nil
	}
	why := findings[0].Reason()
	why.Code = cost.CodeBadPaper
	return nil, why.Refusal()
}

// checkedBudgets has a finding for each fault, at its line.
func (p Papers) checkedBudgets() ([]*budget, []inventory.Finding) {
	doc, source, err := p.parse(cost.BudgetsPath)
	if err != nil {
		why := reason.Of(sensitive.RedactRefusal(err))[0]
		return nil, []inventory.Finding{{
			File: cost.BudgetsPath, Line: max(1, why.Line), Column: max(1, why.Column), Severity: inventory.Warning,
			Code: cost.CodeBadPaper, Message: why.Message, Hint: budgetsHint,
		}}
	}
	all, faults := readBudgets(doc)

	var findings []inventory.Finding
	locator := text.NewLocator(source)
	slices.SortStableFunc(faults, func(a, b shape.Fault) int { return a.Offset - b.Offset })
	for _, fault := range faults {
		f := inventory.Finding{
			File: cost.BudgetsPath, Pointer: fault.Pointer, Severity: inventory.Warning,
			Code: cost.CodeBadPaper, Message: fault.Message, Hint: cmp.Or(fault.Hint, budgetsHint),
		}
		if fault.Code == inventory.CodeShareExceeded {
			f.Code, f.Severity = fault.Code, inventory.Error
		}
		f.Line, f.Column = locator.Locate(fault.Offset)
		findings = append(findings, f)
	}
	return all, findings
}

type budgetReader struct{ shape.Checker }

func readBudgets(doc *jsondoc.Value) (all []*budget, faults []shape.Fault) {
	if !doc.Given() {
		return nil, nil
	}
	var r budgetReader
	entries := r.list(shape.Root(doc), maxBudgets)
	isTaken := map[string]bool{}
	var granted []cover
	for _, at := range entries {
		b := r.budget(at)
		if b == nil {
			continue
		}
		if b.name != "" || b.isDated() {
			if isTaken[b.key()] {
				r.fault(at.Key("name"), "must tell it from an earlier budget").Hint = "give each a name of its own"
			}
			isTaken[b.key()] = true
		}
		if b.isGrant() {
			granted = append(granted, b.covers...)
		} else {
			r.checkShares(b.covers)
		}
		all = append(all, b)
	}
	r.checkShares(granted)
	return all, r.Faults
}

func (r *budgetReader) fault(at shape.At, format string, args ...any) *shape.Fault {
	return r.Fault(at, reason.InvalidField, format, args...)
}

func (r *budgetReader) list(at shape.At, most int) []shape.At {
	if len(at.Elements()) > most {
		r.fault(at, "has more than %d entries", most)
		return nil
	}
	return r.List(at)
}

// budget is nil for an entry with a fault.
func (r *budgetReader) budget(at shape.At) *budget {
	before := len(r.Faults)
	isObject := r.Object(at, "name", "consumer", "consumers", "per", "from", "until",
		"amount", "currency", "gpu_hours", "service_units", "server", "weights", "note")
	if !isObject {
		return nil
	}
	at.Value = withoutEmpty(at.Value)
	b := &budget{name: r.name(at.Key("name"))}
	r.readPeriod(b, at)
	r.readLimit(b, at)
	r.readCovers(b, at)
	if note := at.Key("note"); r.Is(note, jsondoc.String) && sensitive.Redact(note.Text) != note.Text {
		r.fault(note, "holds a secret").Hint = "remove it"
	}
	if len(r.Faults) > before {
		return nil
	}
	return b
}

// withoutEmpty takes null, "" and 0 for a field that is not given.
func withoutEmpty(entry *jsondoc.Value) *jsondoc.Value {
	return jsondoc.Obj(slices.DeleteFunc(slices.Clone(entry.Members), func(m jsondoc.Member) bool {
		number, isNumber := m.Value.Float()
		isBlank := m.Value.Is(jsondoc.String) && m.Value.Text == ""
		isZero := isNumber && number == 0
		return !m.Value.Given() || isBlank || isZero
	})...)
}

func (r *budgetReader) name(at shape.At) string {
	switch {
	case !r.Text(at):
	case len(at.Text) > maxNameBytes:
		r.fault(at, "is longer than %d bytes", maxNameBytes)
	case sensitive.RedactSure(at.Text) != at.Text:
		r.fault(at, "holds a secret").Hint = "remove it"
	}
	return at.Str()
}

func (r *budgetReader) readPeriod(b *budget, at shape.At) {
	b.per, b.dates = r.OneOf(at.Key("per"), "month", "year"), r.dates(at)
	hasDates := at.Get("from") != nil || at.Get("until") != nil
	switch {
	case hasDates == (at.Get("per") != nil):
		r.fault(at.Key("per"), `must be "month" or "year", or else give way to from and until`)
	case !hasDates:
	case at.Get("from") == nil || at.Get("until") == nil:
		r.Require(at, "from", "until")
	case b.dates.to != forever && b.dates.length() > longestYears*366*24*hour:
		r.fault(at.Key("until"), "must lie within %d years of from", longestYears)
	}
}

// dates are from the start of one day to the end of another. Either may be absent.
func (r *budgetReader) dates(at shape.At) stretch {
	dates := allTime
	if from, isGiven := r.Date(at.Key("from")); isGiven {
		dates.from = from.UnixMilli()
	}
	if until, isGiven := r.Date(at.Key("until")); isGiven {
		dates.to = until.AddDate(0, 0, 1).UnixMilli()
	}
	switch {
	case dates.from < 0:
		r.fault(at.Key("from"), "must not be before 1970")
	case dates.length() == 0:
		r.fault(at.Key("until"), "must not come before from").Hint = "until is the last day that is covered"
	}
	return dates
}

func (r *budgetReader) readLimit(b *budget, at shape.At) {
	isAbsent := func(key string) bool { return at.Get(key) == nil }
	given := slices.DeleteFunc([]string{"amount", "gpu_hours", "service_units"}, isAbsent)
	if len(given) != 1 {
		r.fault(at.Key("amount"), "must be given with its currency, or else one of gpu_hours and service_units")
		return
	}
	for _, needs := range [...][2]string{
		{"currency", "amount"}, {"server", "service_units"}, {"weights", "service_units"},
	} {
		if !isAbsent(needs[0]) && isAbsent(needs[1]) {
			r.fault(at.Key(needs[0]), "goes only with %s", needs[1])
		}
	}
	switch limit := at.Key(given[0]); given[0] {
	case "amount":
		r.readMoney(b, at)
	case "gpu_hours":
		b.unit, b.limit = cost.GPUHours, r.quantity(limit)
	default:
		r.Require(at, "server")
		b.unit, b.limit, b.server = cost.ServiceUnits, r.quantity(limit), r.name(at.Key("server"))
		b.weights = r.weights(at.Key("weights"))
	}
}

func (r *budgetReader) readMoney(b *budget, at shape.At) {
	b.unit = at.Get("currency").Str()
	if _, isCurrency := money.Decimals(b.unit); !isCurrency {
		r.fault(at.Key("currency"), "must be given, as a code in capitals such as EUR")
	}
	b.limit, _ = money.Parse(at.Get("amount").Str())
	if b.limit == nil || b.limit.Sign() == 0 {
		r.fault(at.Key("amount"), "must be a decimal above 0, in a string").
			Hint = `write it as "500.00": with a point, and no sign or grouping`
	}
}

// decimalOf is a number as it was spelled, so that 0.1 and 0.9 add up to 1. It is nil for any other value.
func decimalOf(v *jsondoc.Value) *big.Rat {
	number, isNumber := v.Float()
	if !isNumber || math.Abs(number) > maxQuantity {
		return nil
	}
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(number, 'g', -1, 64))
	return exact
}

func (r *budgetReader) quantity(at shape.At) *big.Rat {
	quantity := decimalOf(at.Value)
	if quantity == nil || quantity.Sign() <= 0 {
		r.fault(at, "must be a number above 0, and at most 1e15")
	}
	return quantity
}

func (r *budgetReader) weights(at shape.At) map[string]*big.Rat {
	if len(at.Fields()) > maxListed {
		r.fault(at, "has more than %d entries", maxListed)
		return nil
	}
	weights := map[string]*big.Rat{}
	for i, weight := range r.Members(at) {
		gpuType := text.Fold(at.Members[i].Key)
		if weights[gpuType] != nil {
			r.fault(weight, "repeats an earlier type")
		}
		weights[gpuType] = decimalOf(weight.Value)
		if weights[gpuType] == nil || weights[gpuType].Sign() < 0 {
			r.fault(weight, "must be a number from 0 to 1e15")
		}
	}
	return weights
}

func (r *budgetReader) readCovers(b *budget, at shape.At) {
	one, listed := at.Key("consumer"), r.list(at.Key("consumers"), maxListed)
	switch {
	case one.Value != nil && len(listed) > 0:
		r.fault(one, "does not go with consumers").Hint = "list it among those"
	case one.Value != nil:
		listed = []shape.At{one}
	case len(listed) == 0 && at.Get("service_units") == nil:
		r.fault(one, "is required, or else a list of consumers")
	}
	for _, consumer := range listed {
		c := r.cover(consumer)
		if c.length() > 0 && b.dates.length() > 0 && !c.overlaps(b.dates) {
			r.fault(consumer, "has dates outside those of its budget")
		}
		c.of, c.consumer, c.stretch = b, text.Fold(c.Name), c.within(b.dates)
		b.covers = append(b.covers, c)
	}
}

// cover takes a consumer as a name, or as an object that also gives its share and its dates.
func (r *budgetReader) cover(at shape.At) cover {
	c := cover{share: big.NewRat(1, 1), stretch: allTime, at: at}
	if !at.Is(jsondoc.Object) {
		c.Name = r.name(at)
		return c
	}
	r.Object(at, "name", "share", "from", "until")
	r.Require(at, "name")
	c.Name, c.From, c.Until = r.name(at.Key("name")), at.Get("from").Str(), at.Get("until").Str()
	c.stretch = r.dates(at)
	if share := at.Key("share"); share.Value != nil {
		c.Share, _ = share.Float()
		c.share = decimalOf(share.Value)
		if c.Share <= 0 || c.Share > 1 {
			r.fault(share, "must be a number above 0, and at most 1")
		}
	}
	return c
}

// checkShares finds where more than the whole of a consumer's cost would be borne.
func (r *budgetReader) checkShares(covers []cover) {
	covers = slices.Clone(covers)
	slices.SortStableFunc(covers, func(a, b cover) int { return cmp.Compare(a.from, b.from) })
	running := map[string][]cover{}
	for _, c := range covers {
		others := slices.DeleteFunc(running[c.consumer], func(other cover) bool { return other.to <= c.from })
		sum := new(big.Rat).Set(c.share)
		for _, other := range others {
			sum.Add(sum, other.share)
		}
		if sum.Cmp(big.NewRat(1, 1)) <= 0 {
			running[c.consumer] = append(others, c)
			continue
		}
		running[c.consumer] = others
		rough, _ := sum.Float64()
		r.Fault(c.at, inventory.CodeShareExceeded, "brings the shares of %s to %s on %s, in %s and %s", c.Name,
			phrase.Number(rough), dayOf(c.from), others[0].of.title(), c.of.title()).
			Hint = "no cost may be charged twice; lower a share, or end one before the other begins"
	}
}
