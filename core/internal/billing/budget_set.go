package billing

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/reason"
)

// SetBudget gives budgets.json with one budget added or changed, and the others as they were.
func SetBudget(b *Books, papers Papers, req cost.SetBudgetRequest) (inventory.File, error) {
	doc, _, err := papers.parse(cost.BudgetsPath)
	isNoList := doc.Given() && !doc.Is(jsondoc.Array)
	if err != nil || isNoList {
		_, err = papers.budgets()
		return inventory.File{}, err
	}
	if strings.TrimSpace(req.Name) == "" {
		return inventory.File{}, invalid("name", "is required").Refusal()
	}
	entries := slices.Clone(doc.Elements())
	place := slices.IndexFunc(entries, func(entry *jsondoc.Value) bool {
		return text.Fold(entry.Get("name").Str()) == text.Fold(req.Name)
	})
	if place < 0 {
		place, entries = len(entries), append(entries, jsondoc.Obj())
	}
	if req.Amount != "" {
		req.Currency = cmp.Or(req.Currency, entries[place].Get("currency").Str(), b.onlyCurrency(entries))
	}
	entries[place] = changedBudget(entries[place], req)

	next := jsondoc.List(entries...)
	_, faults := readBudgets(next)
	var against []reason.Reason
	for _, fault := range faults {
		// The caller knows the budget by its flags, and not by its place in the file.
		fault.Message = strings.TrimPrefix(fault.Message, strconv.Itoa(place)+"/")
		fault.Pointer = strings.TrimPrefix(fault.Pointer, jsondoc.Index("", place))
		against = append(against, fault.WithHint(fault.Hint))
	}
	if against != nil {
		return inventory.File{}, reason.Err(against)
	}
	return paperOf(cost.BudgetsPath, next)
}

// onlyCurrency is the one that the records and the budgets use. It is "" if they use none, or several.
func (b *Books) onlyCurrency(budgets []*jsondoc.Value) string {
	isUsed := map[string]bool{}
	for _, entry := range budgets {
		isUsed[entry.Get("currency").Str()] = true
	}
	for _, a := range b.assets {
		for _, l := range a.lines {
			isUsed[l.Currency] = true
		}
	}
	delete(isUsed, "")
	if len(isUsed) != 1 {
		return ""
	}
	return slices.Collect(maps.Keys(isUsed))[0]
}

// givesWayTo has the fields of a budget that go when another is set.
func givesWayTo(field string) []string {
	switch field {
	case "amount":
		return []string{"gpu_hours", "service_units", "server", "weights"}
	case "gpu_hours":
		return []string{"amount", "currency", "service_units", "server", "weights"}
	case "service_units":
		return []string{"amount", "currency", "gpu_hours"}
	case "per":
		return []string{"from", "until"}
	case "from", "until":
		return []string{"per"}
	case "consumers":
		return []string{"consumer"}
	}
	return nil
}

func changedBudget(entry *jsondoc.Value, req cost.SetBudgetRequest) *jsondoc.Value {
	given := jsondoc.From(req)
	for i, consumer := range given.Get("consumers").Elements() {
		if len(consumer.Members) == 1 {
			given.Get("consumers").Items[i] = consumer.Get("name")
		}
	}
	for _, m := range given.Members {
		for _, field := range givesWayTo(m.Key) {
			entry = entry.Without(field)
		}
	}
	for _, m := range given.Members {
		entry = entry.With(m.Key, m.Value)
	}
	return entry
}
