package billing

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/bill"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/inventory"
)

// unrecorded adds charges up over their months.
func (b *Books) unrecorded(charges []bill.Charge) []cost.Unrecorded {
	type item struct {
		bill.Charge
		billed *big.Rat
	}
	var items []item
	sums := money.Sums[bill.Subject]{}
	for _, c := range charges {
		key := bill.Subject{Provider: c.Provider, ID: text.Fold(c.ID), Currency: c.Currency}
		if c.ID == "" {
			key.SubAccount, key.Service = c.SubAccount, c.Service
		}
		isFirst := sums[key] == nil
		sums.Add(key, c.BilledCost())
		if isFirst {
			items = append(items, item{c, sums[key]})
		}
	}
	slices.SortStableFunc(items, func(x, y item) int { return y.billed.Cmp(x.billed) })

	all, ids := []cost.Unrecorded{}, newIDs{books: b, byExternalID: map[string]string{}, uses: map[string]int{}}
	for _, it := range items {
		all = append(all, cost.Unrecorded{
			ExternalID: it.ID, Name: it.Name, Provider: it.Provider, SubAccount: it.SubAccount, Service: it.Service,
			Billed: money.Exact(it.billed, it.Currency), Currency: it.Currency, Command: ids.commandFor(it.Charge),
		})
	}
	return all
}

// newIDs makes up ids that no record has.
type newIDs struct {
	books        *Books
	byExternalID map[string]string
	uses         map[string]int
}

func (ids newIDs) commandFor(c bill.Charge) string {
	externalID, kind := c.ID, cmp.Or(c.Type, c.Service)
	name := cmp.Or(c.Name, c.ID[strings.LastIndexAny(c.ID, "/:")+1:])
	if c.ID == "" {
		externalID, kind, name = c.SubAccount, "account", c.Provider+" account"
	}
	if externalID == "" {
		return ""
	}
	name, kind = slug(name), slug(kind)
	// A name that looks like a secret would have the record refused.
	if name == "" || sensitive.Redact(name) != name {
		name = cmp.Or(kind, "resource")
	}
	words := []string{"berth", "inventory", "new", ids.idFor(externalID, name), "--status", inventory.Active}
	flags := [...][2]string{{"--kind", kind}, {"--provider", c.Provider}, {"--external-id", externalID}}
	for _, flag := range flags {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	return shell.Line(words...)
}

func (ids newIDs) idFor(externalID, base string) string {
	for ids.byExternalID[externalID] == "" {
		ids.uses[base]++
		id := base
		if ids.uses[base] > 1 {
			id += "." + strconv.Itoa(ids.uses[base])
		}
		if ids.books.byID[id] == nil {
			ids.byExternalID[externalID] = id
		}
	}
	return ids.byExternalID[externalID]
}

// slug is a short name of lower-case letters, digits and hyphens.
func slug(name string) string {
	const longest = 48
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	joined := strings.Join(words, "-")
	return strings.TrimSuffix(joined[:min(len(joined), longest)], "-")
}
