// Package bill adds up providers' bills, which are CSV in the FinOps Foundation's FOCUS format.
//
// Read turns a file into charges, each with a sum for every period in which it arose. Join adds files up, and Save
// adds them to what a month has already. Neither guesses whether a file corrects another or adds to it.
package bill

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/reason"
)

// Codes of refusals and warnings.
const (
	CodeBadBill     reason.Code = "bad_bill"
	CodeBillWarning reason.Code = "bill_doubtful"
	CodeOverlap     reason.Code = "bill_overlap"
)

// Sums is one file of a bill, added up.
type Sums struct {
	// Name is what a message calls the file.
	Name string `json:"name,omitempty"`
	Rows int    `json:"rows"`
	// Digest is of all its cells, so it is the same however the file is encoded or packed.
	Digest  string   `json:"digest,omitempty"`
	Grain   Grain    `json:"grain,omitempty"`
	Charges []Charge `json:"charges"`
	// RowKeys tell whether two files share rows. They are 8 bytes for each row, a digest of all that it says but its
	// amounts. A file that has none is taken to share a row with any other that bills the same resource and time.
	RowKeys blob.Bytes `json:"row_keys,omitempty"`
	// KeyColumns are those that the keys were made of. Keys of other columns cannot be compared with them.
	KeyColumns string `json:"key_columns,omitempty"`
}

// A Charge is what was billed in one month, in one category, for one resource or for a service whose rows name none.
type Charge struct {
	Subject
	Billed string `json:"billed"`
	// Effective is the cost with purchases spread over the use that they cover. It is left out where that is Billed.
	Effective string `json:"effective,omitempty"`
	// Periods add up to the two amounts. There are none if the bill did not say when the charge arose.
	Periods []Run `json:"periods,omitempty"`
}

// Subject is what a charge is for.
type Subject struct {
	Month      string `json:"month"`
	Provider   string `json:"provider,omitempty"`
	Account    string `json:"account,omitempty"`
	SubAccount string `json:"sub_account,omitempty"`
	ID         string `json:"external_id,omitempty"`
	Name       string `json:"name,omitempty"`
	Type       string `json:"type,omitempty"`
	Service    string `json:"service,omitempty"`
	Category   string `json:"category,omitempty"`
	OneTime    bool   `json:"one_time,omitempty"`
	Currency   string `json:"currency"`
	// Tags are the TagDigest of each, parted by spaces.
	Tags string `json:"tags,omitempty"`
}

// key is what tells one charge from another.
func (s Subject) key() [10]string {
	return [...]string{
		s.Month, s.Provider, s.Account, s.SubAccount, s.ID, s.serviceIfUnnamed(), s.Currency, s.Category,
		strconv.FormatBool(s.OneTime), s.Tags,
	}
}

// serviceIfUnnamed is the service of rows that name no resource. A resource's rows are added up over its services.
func (s Subject) serviceIfUnnamed() string {
	if s.ID != "" {
		return ""
	}
	return s.Service
}

func (s Subject) compare(other Subject) int {
	mine, theirs := s.key(), other.key()
	return slices.Compare(mine[:], theirs[:])
}

func (s *Subject) texts() [10]*string {
	return [...]*string{
		&s.Provider, &s.Account, &s.SubAccount, &s.ID, &s.Name, &s.Type, &s.Service, &s.Category, &s.Currency, &s.Tags,
	}
}

// BilledCost is what was invoiced. Like the next two, it takes a charge that has passed Check.
func (c Charge) BilledCost() *big.Rat { return money.ParseSigned(c.Billed) }

// EffectiveCost is what the use cost, whenever it was paid for.
func (c Charge) EffectiveCost() *big.Rat { return money.ParseSigned(cmp.Or(c.Effective, c.Billed)) }

// EffectiveBetween parts the effective cost at some ascending instants, by when it arose. What lies outside them
// goes to the first part or the last, and what has no period is spread evenly.
func (c Charge) EffectiveBetween(instants []time.Time) []*big.Rat {
	first, last := instants[0].Unix(), instants[len(instants)-1].Unix()
	parts := make([]*big.Rat, len(instants)-1)
	for i := range parts {
		parts[i] = new(big.Rat)
	}
	sums, _ := c.sums()
	for _, s := range sums {
		arose := period{min(max(s.from, first), last-1), max(min(s.to, last), first+1)}
		if !s.isKnown() {
			arose = period{first, last}
		}
		for i, part := range parts {
			if seconds := min(arose.to, instants[i+1].Unix()) - max(arose.from, instants[i].Unix()); seconds > 0 {
				inside := big.NewRat(seconds, arose.to-arose.from)
				part.Add(part, inside.Mul(inside, s.effective.Rat()))
			}
		}
	}
	return parts
}

// Start is when the charge began to arise. It is zero if the bill does not say.
func (c Charge) Start() time.Time {
	if len(c.Periods) == 0 {
		return time.Time{}
	}
	start, _ := time.Parse(time.RFC3339, c.Periods[0].From)
	return start
}

// Check refuses charges that Read would not have given.
func Check(charges []Charge) error {
	_, err := itemsOf(charges)
	return err
}

// An item is a charge, opened up for arithmetic. Its sums are in order of time.
type item struct {
	Subject
	sums []*sum
}

func itemsOf(charges []Charge) ([]item, error) {
	items := make([]item, len(charges))
	for i, c := range charges {
		_, isCurrency := money.Decimals(c.Currency)
		start, err := time.Parse("2006-01", c.Month)
		sums, addUp := c.sums()
		if err != nil || start.Year() < 1970 || !isCurrency || !addUp {
			return nil, reason.Refuse(CodeBadBill, "charge %d needs a month such as 2026-09, a currency's code, "+
				"and a number for billed that its periods add up to", i+1)
		}
		items[i] = item{c.Subject, sums}
	}
	return items, nil
}

func chargesOf(items []item) []Charge {
	charges := make([]Charge, len(items))
	for i, it := range items {
		whole := total(it.sums)
		charges[i] = Charge{Subject: it.Subject, Periods: runsOf(it.sums, it.Currency)}
		charges[i].Billed, charges[i].Effective = amountsOf([]*sum{whole}, it.Currency)
	}
	return charges
}

// redact takes secrets out of names. It scans each text once, since most charges share their provider and account.
func redact(items []item) {
	redacted := map[string]string{}
	for i := range items {
		for _, text := range items[i].texts() {
			if _, isScanned := redacted[*text]; !isScanned {
				redacted[*text] = sensitive.RedactSure(*text)
			}
			*text = redacted[*text]
		}
	}
}
