// Package bill adds up providers' bills, which are CSV in the FinOps Foundation's FOCUS format.
package bill

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/sheet"
	"github.com/berth/berth/core/reason"
)

// CodeBadBill is of a bill that cannot be read.
const CodeBadBill reason.Code = "bad_bill"

// A bill is read as it comes, so its size has no limit but these.
const (
	maxRowBytes = 1 << 20
	maxRows     = 1_000_000_000
	maxCharges  = 200_000
	maxKeptText = 64 << 20
	// headBytes is how much may come before the header's end.
	headBytes = 64 << 10
)

// The columns that are read. The first three are required.
const (
	billedCost = iota
	billingCurrency
	billingPeriodStart
	serviceProviderName
	providerName
	billingAccountID
	subAccountID
	resourceID
	resourceName
	resourceType
	serviceName
	columnCount
)

var titles = [columnCount]string{
	"BilledCost", "BillingCurrency", "BillingPeriodStart", "ServiceProviderName", "ProviderName", "BillingAccountId",
	"SubAccountId", "ResourceId", "ResourceName", "ResourceType", "ServiceName",
}

// columnOf takes a title in any letter case, and with its words parted, as databases export them.
func columnOf(name string) int {
	name = strings.ReplaceAll(name, "_", "")
	return slices.IndexFunc(titles[:], func(title string) bool { return strings.EqualFold(title, name) })
}

// A reader is one bill being added up.
type reader struct {
	rows
	header *sheet.Table
	// places are those of the columns among a row's cells, or -1.
	places [columnCount]int

	sums     Sums
	totals   []*money.Decimal
	index    map[string]int
	keptText int
	// These carry over from row to row, to spare work.
	key                  []byte
	amount               money.Decimal
	lastStart, lastMonth string
}

// Read adds up the rows of a bill in UTF-8. Its error is a refusal, or that of the source.
func Read(source io.Reader) (Sums, error) {
	r, err := open(source)
	for err == nil {
		err = r.addRow()
	}
	if !errors.Is(err, io.EOF) {
		return Sums{}, err
	}
	for i := range r.sums.Charges {
		c := &r.sums.Charges[i]
		c.Billed = money.Exact(r.totals[i].Rat(), c.Currency)
	}
	slices.SortFunc(r.sums.Charges, Charge.compare)
	return r.sums, nil
}

func open(source io.Reader) (*reader, error) {
	buffered := bufio.NewReaderSize(source, headBytes)
	head, err := buffered.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	r := &reader{rows: rows{input: buffered}, index: map[string]int{}, sums: Sums{Charges: []Charge{}}}
	r.header = sheet.Open(strings.TrimPrefix(string(head), "\uFEFF"), columnOf)
	if r.header == nil {
		return nil, reason.New(CodeBadBill, "the bill has no header with BilledCost and BillingCurrency").
			WithHint("export it in the FOCUS format, as CSV; berth reads no Parquet or zip").Refusal()
	}
	for column, title := range titles {
		r.places[column] = slices.Index(r.header.Columns, column)
		if r.places[column] < 0 && column <= billingPeriodStart {
			return nil, reason.New(CodeBadBill, "the bill has no column %s", title).
				WithHint("export it with all the columns of FOCUS").Refusal()
		}
	}
	for r.linesRead < r.header.Line() {
		line, _ := buffered.ReadString('\n') // a fault of the source comes up again at the first row
		if strings.Contains(strings.TrimRight(line, "\r\n"), "\r") {
			return nil, reason.New(CodeBadBill, "the bill's lines end in a bare carriage return").
				WithHint("save it as CSV in UTF-8").Refusal()
		}
		r.linesRead++
	}
	r.separator = byte(r.header.Separator())
	return r, nil
}

// cell is "" for a null, which providers write as nothing or as a word.
func (r *reader) cell(column int) string {
	at := r.places[column]
	if at < 0 {
		return ""
	}
	cell := unquoted(r.cells[at])
	if strings.EqualFold(cell, "null") {
		return ""
	}
	return cell
}

func (r *reader) fault(format string, args ...any) reason.Reason {
	return reason.Reason{Code: CodeBadBill, Message: fmt.Sprintf(format, args...), Line: r.line}
}

func (r *reader) badCell(column int, problem string) error {
	return r.fault("%s %.40q %s", titles[column], sensitive.Redact(r.cell(column)), problem).Refusal()
}

// nextRow passes over empty rows, and the headers of files that were joined.
func (r *reader) nextRow() error {
	const cutShort = "the file may be cut short; download it again"
	isFilled := func(cell string) bool { return unquoted(cell) != "" }
	width := len(r.header.Titles)
	for {
		switch err := r.next(); {
		case errors.Is(err, errLongRow):
			return reason.Refuse(reason.TooLarge, "line %d: %s", r.line, err)
		case errors.Is(err, errOpenQuote), errors.Is(err, errBareQuote):
			return r.fault("%s", err).WithHint(cutShort).Refusal()
		case err != nil:
			return err
		case !slices.ContainsFunc(r.cells, isFilled):
		case len(r.cells) < width || slices.ContainsFunc(r.cells[width:], isFilled):
			return r.fault("the row has %d cells, and the header %d", len(r.cells), width).WithHint(cutShort).Refusal()
		case r.cell(billingCurrency) != strings.TrimSpace(r.header.Titles[r.places[billingCurrency]]):
			return nil
		}
	}
}

func (r *reader) addRow() error {
	if err := r.nextRow(); err != nil {
		return err
	}
	r.sums.Rows++
	switch cost := r.cell(billedCost); {
	case r.sums.Rows > maxRows:
		return reason.Refuse(reason.TooLarge, "the bill has more than %d rows; split it by month", maxRows)
	case cost == "":
		r.sums.NullRows++
		return nil
	case !r.amount.Set(cost) && !r.amount.Set(r.asSpreadsheetsWrite(cost)):
		return r.badCell(billedCost, "is not a number such as 12.50")
	}
	if start := r.cell(billingPeriodStart); start != r.lastStart || r.lastMonth == "" {
		month, err := monthOf(start)
		if err != nil {
			return r.badCell(billingPeriodStart, err.Error())
		}
		r.lastStart, r.lastMonth = start, month
	}
	total, err := r.totalOfRow()
	if err == nil {
		total.Add(&r.amount)
	}
	return err
}

// asSpreadsheetsWrite reads a number with a decimal comma or with grouping. It gives "" for anything else.
func (r *reader) asSpreadsheetsWrite(cell string) string {
	digits := strings.TrimPrefix(cell, "-")
	number, err := sheet.Amount(digits, r.header.HasCommas())
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(cell, digits) + number
}

// monthOf is the billing month that starts at a time, in whichever zone the provider counts its months.
func monthOf(start string) (string, error) {
	const furthestZoneAhead = 14 * time.Hour
	spelled := strings.Replace(strings.TrimSuffix(start, " UTC"), " ", "T", 1)
	for _, layout := range [...]string{
		time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05Z0700",
		"2006-01-02T15:04:05", "2006-01-02T15:04", "2006-01",
	} {
		if t, err := time.Parse(layout, spelled); err == nil {
			return t.UTC().Add(furthestZoneAhead).Format("2006-01"), nil
		}
	}
	day, err := sheet.Date(start)
	if err != nil {
		return "", err
	}
	return day[:len("2006-01")], nil
}

// totalOfRow finds or starts the sum that the row in hand belongs to.
func (r *reader) totalOfRow() (*money.Decimal, error) {
	c := Charge{
		Month:      r.lastMonth,
		Provider:   cmp.Or(r.cell(serviceProviderName), r.cell(providerName)),
		Account:    r.cell(billingAccountID),
		SubAccount: r.cell(subAccountID),
		ID:         r.cell(resourceID),
		Currency:   strings.ToUpper(r.cell(billingCurrency)),
	}
	if c.ID == "" {
		c.Service = r.cell(serviceName)
	}
	r.key = r.key[:0]
	for _, part := range c.key() {
		r.key = append(append(r.key, part...), 0xff)
	}
	if i, isKnown := r.index[string(r.key)]; isKnown {
		return r.totals[i], nil
	}

	if _, ok := money.Decimals(c.Currency); !ok {
		return nil, r.badCell(billingCurrency, "is not a code such as USD")
	}
	c.Service, c.Name, c.Type = r.cell(serviceName), r.cell(resourceName), r.cell(resourceType)
	for _, text := range c.texts() {
		// A cell is a part of its row, which a charge must not keep alive.
		*text = strings.Clone(strings.ToValidUTF8(*text, "\uFFFD"))
		r.keptText += len(*text)
	}
	if len(r.totals) == maxCharges || r.keptText > maxKeptText {
		return nil, reason.Refuse(reason.TooLarge,
			"the bill names more than %d resources, or %d MiB of their names; split it by account",
			maxCharges, maxKeptText>>20)
	}
	r.index[string(r.key)] = len(r.totals)
	r.sums.Charges = append(r.sums.Charges, c)
	r.totals = append(r.totals, new(money.Decimal))
	return r.totals[len(r.totals)-1], nil
}
