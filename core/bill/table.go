package bill

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/sheet"
	"github.com/berth/berth/core/reason"
)

const (
	maxRowBytes = 1 << 20
	// headBytes is how much may come before the header's end.
	headBytes = 64 << 10
)

// The columns that are read. The first three are required.
const (
	billedCost = iota
	billingCurrency
	billingPeriodStart
	effectiveCost
	chargePeriodStart
	chargePeriodEnd
	chargeCategory
	chargeFrequency
	chargeDescription
	serviceProviderName
	providerName
	billingAccountID
	subAccountID
	resourceID
	resourceName
	resourceType
	serviceName
	skuID
	skuPriceID
	tags
	columnCount
)

var titles = [columnCount]string{
	"BilledCost", "BillingCurrency", "BillingPeriodStart", "EffectiveCost", "ChargePeriodStart", "ChargePeriodEnd",
	"ChargeCategory", "ChargeFrequency", "ChargeDescription", "ServiceProviderName", "ProviderName",
	"BillingAccountId", "SubAccountId", "ResourceId", "ResourceName", "ResourceType", "ServiceName",
	"SkuId", "SkuPriceId", "Tags",
}

// columnOf takes a title in any letter case, and with its words parted, as databases export them.
func columnOf(name string) int {
	name = strings.ReplaceAll(name, "_", "")
	return slices.IndexFunc(titles[:], func(title string) bool { return strings.EqualFold(title, name) })
}

// A table gives the rows of a bill, one at a time.
type table struct {
	header *sheet.Table
	// places are those of the columns among a row's cells, or -1.
	places [columnCount]int
	// allowance is what the next row may still read, so that a quote that is never closed cannot fill the memory.
	allowance *io.LimitedReader
	rows      *csv.Reader
	cells     []string
}

func openTable(source io.Reader) (*table, error) {
	buffered := bufio.NewReaderSize(source, headBytes)
	head, err := buffered.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	t := &table{header: sheet.Open(strings.TrimPrefix(string(head), "\uFEFF"), columnOf)}
	if t.header == nil {
		return nil, reason.New(CodeBadBill, "the bill has no header with BilledCost and BillingCurrency").
			WithHint("export it in the FOCUS format, as CSV; berth reads no Parquet or zip").Refusal()
	}
	for column, title := range titles {
		t.places[column] = slices.Index(t.header.Columns, column)
		if t.places[column] < 0 && column <= billingPeriodStart {
			return nil, reason.New(CodeBadBill, "the bill has no column %s", title).
				WithHint("export it with all the columns of FOCUS").Refusal()
		}
	}
	for range t.header.Line() {
		line, _ := buffered.ReadString('\n') // a fault of the source comes up again at the first row
		if strings.Contains(strings.TrimRight(line, "\r\n"), "\r") {
			return nil, reason.New(CodeBadBill, "the bill's lines end in a bare carriage return").
				WithHint("save it as CSV in UTF-8").Refusal()
		}
	}
	t.allowance = &io.LimitedReader{R: buffered}
	t.rows = sheet.NewReader(bufio.NewReaderSize(t.allowance, headBytes), t.header.Separator())
	t.rows.ReuseRecord = true
	return t, nil
}

// next passes over empty rows, and the headers of files that were joined. It gives io.EOF after the last row.
func (t *table) next() error {
	const cutShort = "the file may be cut short; download it again"
	isFilled := func(cell string) bool { return strings.TrimSpace(cell) != "" }
	width := len(t.header.Titles)
	for {
		t.allowance.N = maxRowBytes + headBytes // the rows are read ahead by that much
		cells, err := t.rows.Read()
		t.cells = cells
		malformed, isMalformed := errors.AsType[*csv.ParseError](err)
		switch {
		case t.allowance.N == 0:
			return reason.Refuse(reason.TooLarge, "a row is longer than 1 MiB; look for a quote that is not closed")
		case isMalformed:
			return t.faultAt(malformed.StartLine, "%s", malformed.Err).WithHint(cutShort).Refusal()
		case err != nil:
			return err
		case !slices.ContainsFunc(cells, isFilled):
		case len(cells) < width || slices.ContainsFunc(cells[width:], isFilled):
			return t.fault("the row has %d cells, and the header %d", len(cells), width).WithHint(cutShort).Refusal()
		case t.cell(billingCurrency) != strings.TrimSpace(t.header.Titles[t.places[billingCurrency]]):
			return nil
		}
	}
}

// cell is "" for a null, which providers write as nothing or as a word.
func (t *table) cell(column int) string {
	at := t.places[column]
	if at < 0 {
		return ""
	}
	cell := strings.TrimSpace(t.cells[at])
	if len(cell) == len("null") && strings.EqualFold(cell, "null") {
		return ""
	}
	return cell
}

func (t *table) faultAt(lineAfterHeader int, format string, args ...any) reason.Reason {
	line := t.header.Line() + lineAfterHeader
	return reason.Reason{Code: CodeBadBill, Message: fmt.Sprintf(format, args...), Line: line}
}

// fault is of the row in hand.
func (t *table) fault(format string, args ...any) reason.Reason {
	line, _ := t.rows.FieldPos(0)
	return t.faultAt(line, format, args...)
}

func (t *table) badCell(column int, problem string) error {
	return t.fault("%s %.40q %s", titles[column], sensitive.Redact(t.cell(column)), problem).Refusal()
}
