package billing

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/sheet"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// An exchange has the rates between each pair of currencies, in either direction, oldest first.
type exchange map[pair][]cost.Rate

type pair [2]string

func pairOf(a, b string) pair { return pair{min(a, b), max(a, b)} }

func exchangeOf(rates []cost.Rate) exchange {
	e := exchange{}
	for _, r := range rates {
		e[pairOf(r.From, r.To)] = append(e[pairOf(r.From, r.To)], r)
	}
	for _, ofPair := range e {
		slices.SortStableFunc(ofPair, func(a, b cost.Rate) int { return cmp.Compare(a.Date, b.Date) })
	}
	return e
}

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

// exchangeFor reads the rates that a request for a currency gives, or else those of the data folder.
func (p Papers) exchangeFor(currency string, rates []byte) (exchange, error) {
	_, isCurrency := money.Decimals(currency)
	switch {
	case currency == "" && rates == nil:
		return nil, nil
	case !isCurrency:
		return nil, invalid("currency", "must be a code in capitals, such as EUR, and goes with rates").Refusal()
	case rates == nil:
		return p.exchange()
	}
	return readExchange(rates)
}

// exchange reads the data folder's rates. It is empty if there are none.
func (p Papers) exchange() (exchange, error) {
	if !p.has(cost.RatesPath) {
		return nil, nil
	}
	e, err := readExchange(p[p.index(cost.RatesPath)].Content)
	return e, badPaper(cost.RatesPath, err, "mend it, or move it out of the data folder")
}

func readExchange(rates []byte) (exchange, error) {
	if len(rates) > cost.MaxRatesBytes {
		return nil, reason.Refuse(reason.TooLarge, "the rates are larger than %d MiB", cost.MaxRatesBytes>>20)
	}
	source, err := text.Decode(rates)
	if err != nil {
		return nil, err
	}
	table := sheet.Open(source, rateColumnOf)
	lacks := func(column int) bool { return !slices.Contains(table.Columns, column) }
	if table == nil || slices.ContainsFunc([]int{dateColumn, fromColumn, toColumn, rateColumn}, lacks) {
		return nil, reason.New(cost.CodeBadRates, "the rates need a header with date, from, to and rate").
			WithHint("a row such as 2026-09-30,USD,EUR,0.91 says that 1 USD was 0.91 EUR").Refusal()
	}
	all, err := readRates(table)
	return exchangeOf(all), err
}

func readRates(table *sheet.Table) (all []cost.Rate, err error) {
	type stated struct {
		rate string
		line int
	}
	firsts := map[cost.Rate]stated{}
	for {
		cells, err := table.Next()
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return nil, reason.Refuse(cost.CodeBadRates, "the rates are not CSV: %s", err)
		}
		r, err := readRate(table, cells)
		if err != nil {
			return nil, reason.Refuse(cost.CodeBadRates, "line %d of the rates: %s", table.Line(), err)
		}
		key := cost.Rate{Date: r.Date, From: r.From, To: r.To}
		switch first, isRepeat := firsts[key]; {
		case !isRepeat:
			firsts[key], all = stated{r.Rate, table.Line()}, append(all, r)
		case first.rate != r.Rate:
			return nil, reason.Refuse(cost.CodeBadRates, "lines %d and %d of the rates give two for one day; keep one",
				first.line, table.Line())
		}
	}
}

func readRate(table *sheet.Table, cells []string) (r cost.Rate, err error) {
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
	if !isPositiveRate(r) {
		return r, errors.New("the rate must be above 0")
	}
	return r, nil
}

func isPositiveRate(r cost.Rate) bool {
	value := money.ParseSigned(r.Rate)
	return value != nil && value.Sign() > 0
}

// checkRates is for those that a closed month keeps.
func checkRates(rates []cost.Rate) error {
	if slices.ContainsFunc(rates, func(r cost.Rate) bool { return !isPositiveRate(r) }) {
		return reason.Refuse(reason.InvalidField, "a rate is not a number above 0")
	}
	return nil
}

// latest is a pair's rates of the last date that is no later than a day: one, or one in each direction.
func (e exchange) latest(currencies pair, day string) []cost.Rate {
	rates := e[currencies]
	end := sort.Search(len(rates), func(i int) bool { return rates[i].Date > day })
	first := sort.Search(end, func(i int) bool { return rates[i].Date == rates[end-1].Date })
	return rates[first:end]
}

// inForce is the latest rates between some currencies and any other.
func (e exchange) inForce(day string, currencies []string) (rates []cost.Rate) {
	for _, p := range slices.SortedFunc(maps.Keys(e), func(a, b pair) int { return slices.Compare(a[:], b[:]) }) {
		if slices.Contains(currencies, p[0]) || slices.Contains(currencies, p[1]) {
			rates = append(rates, e.latest(p, day)...)
		}
	}
	return rates
}
