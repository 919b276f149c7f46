package bill

import (
	"math/big"
	"slices"
	"time"

	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/reason"
)

// CodeBillWarning is of a bill that was read, but perhaps not as it was meant.
const CodeBillWarning reason.Code = "bill_doubtful"

// Sums is one file of a bill, added up.
type Sums struct {
	Rows int `json:"rows"`
	// NullRows have no BilledCost.
	NullRows int      `json:"null_rows,omitempty"`
	Charges  []Charge `json:"charges"`
}

// A Charge is what one resource was billed in one month, or else one service whose rows name no resource.
type Charge struct {
	Month      string `json:"month"`
	Provider   string `json:"provider,omitempty"`
	Account    string `json:"account,omitempty"`
	SubAccount string `json:"sub_account,omitempty"`
	ID         string `json:"external_id,omitempty"`
	Name       string `json:"name,omitempty"`
	Type       string `json:"type,omitempty"`
	Service    string `json:"service,omitempty"`
	Billed     string `json:"billed"`
	Currency   string `json:"currency"`
}

// key is what tells one charge from another.
func (c Charge) key() [7]string {
	service := ""
	if c.ID == "" {
		service = c.Service
	}
	return [...]string{c.Month, c.Provider, c.Account, c.SubAccount, c.ID, service, c.Currency}
}

func (c Charge) compare(other Charge) int {
	mine, theirs := c.key(), other.key()
	return slices.Compare(mine[:], theirs[:])
}

func (c *Charge) texts() [8]*string {
	return [...]*string{&c.Provider, &c.Account, &c.SubAccount, &c.ID, &c.Name, &c.Type, &c.Service, &c.Currency}
}

// Amount is what was billed, once Check has passed.
func (c Charge) Amount() *big.Rat { return money.ParseSigned(c.Billed) }

// Check refuses charges that Read would not have given.
func Check(charges []Charge) error {
	for i, c := range charges {
		_, isCurrency := money.Decimals(c.Currency)
		start, err := time.Parse("2006-01", c.Month)
		if err != nil || start.Year() < 1970 || !isCurrency || c.Amount() == nil {
			return reason.Refuse(CodeBadBill,
				"charge %d needs a month such as 2026-09, a currency's code, and a number for billed", i+1)
		}
	}
	return nil
}

// Join adds up the files of some bills, with their secrets redacted. A file that is given twice counts once.
func Join(files []Sums) (charges []Charge, warnings []reason.Reason, err error) {
	const mostFiles = 1000
	if len(files) == 0 || len(files) > mostFiles {
		return nil, nil, reason.Refuse(reason.InvalidField, "give from 1 to %d files of bills", mostFiles)
	}
	var all []Charge
	for i, file := range files {
		isSame := func(s Sums) bool { return s.Rows == file.Rows && slices.Equal(s.Charges, file.Charges) }
		if err := Check(file.Charges); err != nil {
			return nil, nil, err
		}
		if first := slices.IndexFunc(files, isSame); first < i && file.Rows > 0 {
			warnings = append(warnings,
				reason.New(CodeBillWarning, "file %d is the same bill as file %d, and counts once", i+1, first+1))
			continue
		}
		if file.NullRows > 0 {
			warnings = append(warnings,
				reason.New(CodeBillWarning, "file %d has no BilledCost in %d of its rows", i+1, file.NullRows))
		}
		all = append(all, file.Charges...)
	}
	redact(all)
	return merged(all), warnings, nil
}

// redact scans each text once, since most charges share their provider, account and service.
func redact(charges []Charge) {
	redacted := map[string]string{}
	for i := range charges {
		for _, text := range charges[i].texts() {
			if _, isScanned := redacted[*text]; !isScanned {
				redacted[*text] = sensitive.RedactSure(*text)
			}
			*text = redacted[*text]
		}
	}
}

// merged has one charge for each key, in order.
func merged(all []Charge) (charges []Charge) {
	slices.SortStableFunc(all, Charge.compare)
	for _, c := range all {
		if last := len(charges) - 1; last >= 0 && c.compare(charges[last]) == 0 {
			charges[last].Billed = money.Exact(money.Sum(charges[last].Amount(), c.Amount()), c.Currency)
		} else {
			charges = append(charges, c)
		}
	}
	return charges
}

// An account is where one bill a month comes from.
type account struct{ provider, id, currency string }

func (c Charge) account() account { return account{c.Provider, c.Account, c.Currency} }

// Update adds a month's new charges to those that were saved. A bill that shares a charge with the saved one of its
// account is a new version of that, and takes its place. One that shares none is a further part of it.
func Update(saved, fresh []Charge) (charges []Charge, warnings []reason.Reason) {
	isSaved := map[[7]string]bool{}
	for _, c := range saved {
		isSaved[c.key()] = true
	}
	var restated []account
	isRestated := map[account]bool{}
	for _, c := range fresh {
		if isSaved[c.key()] && !isRestated[c.account()] {
			restated, isRestated[c.account()] = append(restated, c.account()), true
		}
	}
	before, after := totals(saved), totals(fresh)
	for _, a := range restated {
		if before[a].Cmp(after[a]) != 0 {
			warnings = append(warnings, reason.New(CodeBillWarning,
				"the bill of %.100s for %s, %s %s, takes the place of the saved one, %s", a.provider, fresh[0].Month,
				money.Exact(after[a], a.currency), a.currency, money.Exact(before[a], a.currency)).
				WithHint("if both are parts of one bill, save all its files in one command"))
		}
	}
	kept := slices.DeleteFunc(slices.Clone(saved), func(c Charge) bool { return isRestated[c.account()] })
	return merged(append(kept, fresh...)), warnings
}

func totals(charges []Charge) map[account]*big.Rat {
	sums := money.Sums[account]{}
	for _, c := range charges {
		sums.Add(c.account(), c.Amount())
	}
	return sums
}
