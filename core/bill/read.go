package bill

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/sheet"
	"github.com/berth/berth/core/reason"
)

// A bill is read as it comes, so its size has no limit but these.
const (
	maxRows     = 1_000_000_000
	maxCharges  = 200_000
	maxKeptText = 64 << 20
	// mostKeyedRows is the size of the largest file that gets RowKeys.
	mostKeyedRows = 1_000_000
)

// Besides its resource, category and period, these columns say what a row is for.
var keyColumns = [...]int{subAccountID, serviceName, skuID, skuPriceID, chargeDescription}

// A reader is one file being added up.
type reader struct {
	*table
	tally    *tally
	rowCount int
	keptText int
	digest   hash.Hash
	rowKeys  []uint64
	// times are those that have been read, since a bill has few and repeats them.
	times map[string]int64
	// tags are digests by their cell, and tagBytes is the size of those cells.
	tags     map[string]string
	tagBytes int
	// These are reused from row to row.
	sum                  sum
	buffer               []byte
	lastStart, lastMonth string
}

// Read adds up the rows of a bill in UTF-8. Its error is a refusal, or that of the source.
func Read(source io.Reader) (Sums, error) {
	t, err := openTable(source)
	r := &reader{
		table:  t,
		tally:  newTally(byPeriod, mostPeriodsOfFile),
		digest: sha256.New(),
		times:  map[string]int64{},
		tags:   map[string]string{},
	}
	for err == nil {
		err = r.addRow()
	}
	if !errors.Is(err, io.EOF) {
		return Sums{}, err
	}
	sums := Sums{
		Rows: r.rowCount, Digest: hex.EncodeToString(r.digest.Sum(nil)[:16]),
		Grain: r.tally.grain, Charges: chargesOf(r.tally.items()),
	}
	if r.rowCount <= mostKeyedRows {
		sums.RowKeys, sums.KeyColumns = r.packedKeys()
	}
	return sums, nil
}

func (r *reader) addRow() error {
	if err := r.next(); err != nil {
		return err
	}
	r.rowCount++
	if r.rowCount > maxRows {
		return reason.Refuse(reason.TooLarge, "the bill has more than %d rows; split it by month", maxRows)
	}
	if err := cmp.Or(r.readAmounts(), r.readMonth(), r.readPeriod()); err != nil {
		return err
	}
	subject, known := r.subject(), len(r.tally.subjects)
	r.tally.add(subject, &r.sum)
	r.noteCells()
	r.noteKey(subject)
	if len(r.tally.subjects) > known {
		return r.checkNew(subject)
	}
	return nil
}

func (r *reader) subject() Subject {
	return Subject{
		Month:      r.lastMonth,
		Provider:   cmp.Or(r.cell(serviceProviderName), r.cell(providerName)),
		Account:    r.cell(billingAccountID),
		SubAccount: r.cell(subAccountID),
		ID:         r.cell(resourceID),
		Name:       r.cell(resourceName),
		Type:       r.cell(resourceType),
		Service:    r.cell(serviceName),
		Category:   r.cell(chargeCategory),
		OneTime:    r.isOneTime(),
		Currency:   strings.ToUpper(r.cell(billingCurrency)),
		Tags:       r.readTags(),
	}
}

func (r *reader) isOfCategory(name string) bool {
	return strings.EqualFold(r.cell(chargeCategory), name)
}

// isOneTime goes by the category where the bill gives no frequency, which FOCUS only recommends.
func (r *reader) isOneTime() bool {
	if frequency := r.cell(chargeFrequency); frequency != "" {
		return strings.EqualFold(frequency, "One-Time")
	}
	return r.isOfCategory("Purchase") || r.isOfCategory("Credit") || r.isOfCategory("Adjustment")
}

// checkNew takes a subject that no earlier row had.
func (r *reader) checkNew(s Subject) error {
	if _, ok := money.Decimals(s.Currency); !ok {
		return r.badCell(billingCurrency, "is not a code such as USD")
	}
	for _, text := range s.texts() {
		r.keptText += len(*text)
	}
	if len(r.tally.subjects) > maxCharges || r.keptText > maxKeptText {
		return reason.Refuse(reason.TooLarge,
			"the bill names more than %d resources, or %d MiB of their names; split it by account",
			maxCharges, maxKeptText>>20)
	}
	return nil
}

// readAmounts takes the billed cost for the effective one where a row gives none. By FOCUS, only a purchase that
// covers later use is billed at an effective cost of 0.
// Providers also write 0 for a cost that they have not worked out.
func (r *reader) readAmounts() error {
	if r.cell(billedCost) == "" {
		return r.fault("the row has no BilledCost").
			WithHint("write 0 if it is free, or export the bill again").
			Refusal()
	}
	if err := r.readAmount(billedCost, &r.sum.billed); err != nil {
		return err
	}
	if r.cell(effectiveCost) != "" {
		err := r.readAmount(effectiveCost, &r.sum.effective)
		if err != nil || !r.sum.effective.IsZero() || r.isOfCategory("Purchase") {
			return err
		}
	}
	r.sum.effective.Copy(&r.sum.billed)
	return nil
}

func (r *reader) readAmount(column int, into *money.Decimal) error {
	if cell := r.cell(column); !into.Set(cell) && !into.Set(r.asSpreadsheetsWrite(cell)) {
		return r.badCell(column, "is not a number such as 12.50")
	}
	return nil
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

// readMonth finds the billing month that starts at a time, in whichever zone the provider counts its months.
func (r *reader) readMonth() error {
	const furthestZoneAhead = 14 * time.Hour
	start := r.cell(billingPeriodStart)
	if start == r.lastStart && r.lastMonth != "" {
		return nil
	}
	t, err := parseTime(start)
	if err != nil {
		return r.badCell(billingPeriodStart, err.Error())
	}
	r.lastStart, r.lastMonth = start, t.Add(furthestZoneAhead).Format("2006-01")
	return nil
}

// readPeriod gives a row that has no end, or ends as it starts, one second.
func (r *reader) readPeriod() error {
	from, badStart := r.secondsIn(chargePeriodStart)
	to, badEnd := r.secondsIn(chargePeriodEnd)
	r.sum.period = period{}
	if from > 0 {
		r.sum.period = period{from, max(to, from+1)}
	}
	return cmp.Or(badStart, badEnd)
}

// secondsIn reads a cell's time, as Unix seconds. It is 0 for a null.
func (r *reader) secondsIn(column int) (int64, error) {
	const mostRemembered = 10_000
	cell := r.cell(column)
	if seconds, isKnown := r.times[cell]; isKnown || cell == "" {
		return seconds, nil
	}
	t, err := parseTime(cell)
	if err != nil {
		return 0, r.badCell(column, err.Error())
	}
	if len(r.times) < mostRemembered {
		r.times[strings.Clone(cell)] = t.Unix()
	}
	return t.Unix(), nil
}

func parseTime(cell string) (time.Time, error) {
	const lastYear = 9000
	spelled := strings.Replace(strings.TrimSuffix(cell, " UTC"), " ", "T", 1)
	if date, err := sheet.Date(cell); err == nil {
		spelled = date + "T00:00"
	}
	for _, layout := range [...]string{
		time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05Z0700",
		"2006-01-02T15:04:05", "2006-01-02T15:04", "2.1.2006T15:04:05", "2.1.2006T15:04", "2006-01",
	} {
		if t, err := time.Parse(layout, spelled); err == nil && t.Year() <= lastYear {
			return t.UTC(), nil
		}
	}
	return time.Time{}, errors.New("is not a time that can be read in only one way; write it as 2026-09-01T00:00:00Z")
}

// partition is a byte that UTF-8 never has, and so parts texts in what is digested.
const partition = 0xff

func (r *reader) noteCells() {
	r.buffer = r.buffer[:0]
	for _, cell := range r.cells[:len(r.header.Titles)] {
		r.buffer = append(append(r.buffer, cell...), partition)
	}
	r.digest.Write(r.buffer)
}

func (r *reader) noteKey(s Subject) {
	if r.rowCount > mostKeyedRows {
		r.rowKeys = nil
		return
	}
	r.buffer = binary.BigEndian.AppendUint64(r.buffer[:0], uint64(r.sum.from))
	for _, text := range [...]string{s.Month, strings.ToLower(s.ID), s.Category} {
		r.buffer = append(append(r.buffer, text...), partition)
	}
	for _, column := range keyColumns {
		r.buffer = append(append(r.buffer, r.cell(column)...), partition)
	}
	digest := sha256.Sum256(r.buffer)
	r.rowKeys = append(r.rowKeys, binary.BigEndian.Uint64(digest[:]))
}

func (r *reader) packedKeys() (keys []byte, columns string) {
	slices.Sort(r.rowKeys)
	for _, key := range slices.Compact(r.rowKeys) {
		keys = binary.BigEndian.AppendUint64(keys, key)
	}
	var present []string
	for _, column := range append([]int{chargePeriodStart, chargeCategory}, keyColumns[:]...) {
		if r.places[column] >= 0 {
			present = append(present, titles[column])
		}
	}
	return keys, strings.Join(present, " ")
}
