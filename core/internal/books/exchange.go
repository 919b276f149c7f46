package books

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/sheet"
	"github.com/berth/berth/core/internal/sorting"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// MaxRatesBytes is the size of the largest file of rates.
const MaxRatesBytes = 4 << 20

// CodeBadRates is of a file of rates that cannot be read.
const CodeBadRates reason.Code = "bad_rates"

// Rate says that on a date, one From was worth that many To.
type Rate struct {
	Date string `json:"date"`
	From string `json:"from"`
	To   string `json:"to"`
	Rate string `json:"rate"`
}

// An exchange has the rates between one currency and each other, oldest first.
type exchange map[string][]Rate

const (
	dateColumn = iota
	fromColumn
	toColumn
	rateColumn
)

func rateColumnOf(name string) int {
	return slices.IndexFunc([]string{"date day", "from base currency", "to quote", "rate"}, func(names string) bool {
		return slices.Contains(strings.Fields(names), name)
	})
}

func readExchange(currency string, rates []byte) (exchange, error) {
	_, isCurrency := money.Decimals(currency)
	switch {
	case currency == "" && rates == nil:
		return nil, nil
	case !isCurrency:
		return nil, invalid("currency", "must be a code in capitals, such as EUR, and goes with rates").Refusal()
	case rates == nil:
		return nil, nil
	case len(rates) > MaxRatesBytes:
		return nil, reason.Refuse(reason.TooLarge, "the rates are larger than %d MiB", MaxRatesBytes>>20)
	}
	source, err := text.Decode(rates)
	if err != nil {
		return nil, err
	}
	table := sheet.Open(source, rateColumnOf)
	lacks := func(column int) bool { return !slices.Contains(table.Columns, column) }
	if table == nil || slices.ContainsFunc([]int{dateColumn, fromColumn, toColumn, rateColumn}, lacks) {
		return nil, reason.New(CodeBadRates, "the rates need a header with date, from, to and rate").
			WithHint("a row such as 2026-09-30,USD,EUR,0.91 says that 1 USD was 0.91 EUR").Refusal()
	}
	return readRates(table, currency)
}

func readRates(table *sheet.Table, currency string) (exchange, error) {
	e, lineOf := exchange{}, map[[2]string]int{}
	for {
		cells, err := table.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, reason.Refuse(CodeBadRates, "the rates are not CSV: %s", err)
		}
		r, err := readRate(table, cells)
		if err != nil {
			return nil, reason.Refuse(CodeBadRates, "line %d of the rates: %s", table.Line(), err)
		}
		other, isWanted := map[string]string{r.From: r.To, r.To: r.From}[currency]
		key := [2]string{r.Date, r.From + r.To}
		switch first := lineOf[key]; {
		case !isWanted:
		case first == 0:
			lineOf[key], e[other] = table.Line(), append(e[other], r)
		case !slices.Contains(e[other], r):
			return nil, reason.Refuse(CodeBadRates, "lines %d and %d of the rates give two for one day; keep one",
				first, table.Line())
		}
	}
	for _, rates := range e {
		// Of one day's two directions, the one into the wanted currency comes last, and so counts.
		rank := func(r Rate) string { return r.Date + strconv.FormatBool(r.To == currency) }
		sorting.Stable(rates, func(a, b Rate) int { return cmp.Compare(rank(a), rank(b)) })
	}
	return e, nil
}

func readRate(table *sheet.Table, cells []string) (r Rate, err error) {
	cell := func(column int) string {
		if at := slices.Index(table.Columns, column); at < len(cells) {
			return strings.TrimSpace(cells[at])
		}
		return ""
	}
	if len(cells) > len(table.Titles) && strings.Join(cells[len(table.Titles):], "") != "" {
		return r, errors.New("it has more cells than the header; write the rate with a point")
	}
	r.From, r.To = strings.ToUpper(cell(fromColumn)), strings.ToUpper(cell(toColumn))
	for _, code := range [...]string{r.From, r.To} {
		if _, ok := money.Decimals(code); !ok {
			return r, fmt.Errorf("%.20q is not a currency's code, such as USD", sensitive.Redact(code))
		}
	}
	r.Date, err = sheet.Date(cell(dateColumn))
	if err != nil {
		return r, fmt.Errorf("the date %w", err)
	}
	r.Rate, err = sheet.Amount(cell(rateColumn), table.HasCommas())
	if err != nil {
		return r, fmt.Errorf("the rate %w", err)
	}
	if value := money.ParseSigned(r.Rate); value == nil || value.Sign() <= 0 {
		return r, errors.New("the rate must be above 0")
	}
	return r, nil
}

// on is the last rate for a currency that is dated no later than a day, and what it multiplies an amount by.
func (e exchange) on(day, currency string) (Rate, *big.Rat) {
	rates := e[currency]
	i := sort.Search(len(rates), func(i int) bool { return rates[i].Date > day }) - 1
	if i < 0 {
		return Rate{}, nil
	}
	factor := money.ParseSigned(rates[i].Rate)
	if rates[i].From != currency {
		factor.Inv(factor)
	}
	return rates[i], factor
}

// converted rounds each month's cost in each currency once, at the rate of that month's last day in the period.
func (p *pricing) converted(f figures) (out figures, used []Rate) {
	out.unknown = slices.Clone(f.unknown)
	target := p.req.Currency
	byMonth := map[string]map[string][]part{}
	for _, one := range f.parts {
		if byMonth[one.month] == nil {
			byMonth[one.month] = map[string][]part{}
		}
		byMonth[one.month][one.currency] = append(byMonth[one.month][one.currency], one)
	}
	for _, month := range p.slices {
		lastDay, byCurrency := dayOf(month.to-1), byMonth[monthOf(month.from)]
		for _, currency := range slices.Sorted(maps.Keys(byCurrency)) {
			parts := byCurrency[currency]
			switch rate, factor := p.exchange.on(lastDay, currency); {
			case currency == target:
				out.parts = append(out.parts, parts...)
			case factor == nil:
				why := fmt.Sprintf("no rate from %s to %s is dated %s or earlier", currency, target, lastDay)
				out.unknown = append(out.unknown, unconverted(p.asked(costsAmong(parts)), why)...)
			default:
				payments := slices.DeleteFunc(slices.Clone(parts), func(one part) bool { return !one.isPayment() })
				out.parts = append(out.parts, convert(costsAmong(parts), factor, target)...)
				out.parts = append(out.parts, convert(payments, factor, target)...)
				if !slices.Contains(used, rate) {
					used = append(used, rate)
				}
			}
		}
	}
	return out, used
}

// convert changes the parts in place.
func convert(parts []part, factor *big.Rat, target string) []part {
	decimals, _ := money.Decimals(target)
	perUnit := money.Scale(factor, decimals)
	exact := make([]*big.Rat, len(parts))
	for i, one := range parts {
		exact[i] = new(big.Rat).Mul(one.value(), perUnit)
	}
	for i, units := range money.Apportion(exact) {
		parts[i].units, parts[i].currency = units, target
	}
	return parts
}

func unconverted(parts []part, why string) (unknown []Unknown) {
	for _, row := range groupedRows(parts, []string{"resource_id"}) {
		unknown = append(unknown, Unknown{
			ResourceID: row.ResourceID, GPUHours: row.GPUHours, Amount: row.Amount, Currency: row.Currency, Reason: why,
		})
	}
	return unknown
}
