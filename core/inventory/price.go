package inventory

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/reason"
)

// PriceRequest gives a resource a new price from some day on. What it leaves out is as in the old price.
type PriceRequest struct {
	ID       string `json:"resource_id"`
	Amount   string `json:"amount"`
	Currency string `json:"currency,omitempty"`
	Per      string `json:"per,omitempty" jsonschema:"hour, day, month, year, gpu-hour or once"`
	Months   int    `json:"months,omitempty" jsonschema:"For once: how many it is spread over"`
	From     string `json:"from" jsonschema:"Its first day"`
	Label    string `json:"label,omitempty" jsonschema:"Which of its charges, if it has several"`
}

// Price gives the record with its old price ended, and the new one begun. The core writes nothing.
func (p *Portfolio) Price(req PriceRequest) (File, error) {
	d := p.records[req.ID]
	if d == nil {
		_, err := p.Find(req.ID)
		return File{}, err
	}
	if err := briefly(errorsOf(d.findings())); err != nil {
		return File{}, err
	}
	from, err := time.Parse(time.DateOnly, req.From)
	if err != nil {
		return File{}, reason.New(reason.InvalidField, "from must be a date such as 2026-07-01").At("/from").Refusal()
	}
	lines, err := chargeToChange(costLines(d.root.Value), req.Label, from)
	if err != nil {
		return File{}, err
	}

	costs := slices.Clone(d.root.Get("costs").Elements())
	fresh := newPrice(req, lines, from)
	place := len(costs)
	for _, old := range lines {
		switch {
		case old.From.Equal(from) && place == len(costs):
			place = old.index
		case old.holds(from):
			costs[old.index] = costs[old.index].With("to", jsondoc.Str(req.From))
		}
	}
	costs = slices.Replace(costs, place, min(place+1, len(costs)), fresh)

	file := File{d.path, []byte(d.rewrite(d.root.With("costs", jsondoc.List(costs...))))}
	var against []reason.Reason
	for _, r := range errorsOf(read(file).findings()) {
		r.Message = r.Message[max(0, strings.Index(r.Message, "costs/")):]
		against = append(against, r)
	}
	if against != nil {
		return File{}, reason.Err(against)
	}
	return file, nil
}

func (l CostLine) holds(t time.Time) bool { return !t.Before(l.From) && t.Before(l.end()) }

// chargeToChange is the recurring lines with a label, in order. With no label given, it is that of the one running.
func chargeToChange(lines []CostLine, label string, from time.Time) ([]CostLine, error) {
	var running []string
	for _, l := range lines {
		if l.Per != "once" && l.holds(from) {
			running = append(running, l.label)
		}
	}
	switch {
	case label != "":
	case len(running) > 1:
		return nil, reason.New(reason.MissingField, "it has several charges on that day: %.200q", running).At("/label").
			WithHint("name one with --label").Refusal()
	case len(running) == 1:
		label = running[0]
	case slices.ContainsFunc(lines, func(l CostLine) bool { return l.holds(from) }):
		return nil, reason.New(reason.MissingField, "its purchase is still being spread, and has no price to end").
			At("/label").WithHint("to add a second charge, name it with --label").Refusal()
	}
	isOther := func(l CostLine) bool { return l.Per == "once" || l.label != label }
	return byStart(slices.DeleteFunc(lines, isOther)), nil
}

// newPrice runs for as long as the old one would have, or else until a later one begins.
func newPrice(req PriceRequest, lines []CostLine, from time.Time) *jsondoc.Value {
	var old CostLine
	var to time.Time
	for _, l := range lines {
		if !l.From.After(from) {
			old = l
		}
		if l.holds(from) {
			to = l.To
		}
		isSooner := to.IsZero() || l.From.Before(to)
		if l.From.After(from) && isSooner {
			to = l.From
		}
	}
	line := object("amount", req.Amount, "currency", cmp.Or(req.Currency, old.Currency), "per",
		cmp.Or(req.Per, old.Per),
		"from", req.From, "label", cmp.Or(req.Label, old.label))
	line.Members = slices.DeleteFunc(line.Members, func(m jsondoc.Member) bool { return m.Value.Text == "" })
	if req.Months != 0 {
		line = line.With("months", jsondoc.Int(req.Months))
	}
	if !to.IsZero() && req.Per != "once" {
		line = line.With("to", jsondoc.Str(to.Format(time.DateOnly)))
	}
	return line
}
