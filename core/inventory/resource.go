package inventory

import (
	"cmp"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/money"
)

// Resource is a record at a glance. Whatever in the record is a secret is redacted.
type Resource struct {
	ID        string    `json:"resource_id"`
	Name      string    `json:"name"`
	Kind      string    `json:"kind"`
	Status    string    `json:"status"`
	Provider  string    `json:"provider,omitempty"`
	Owner     string    `json:"owner,omitempty"`
	Decision  string    `json:"decision"`
	Consumers Consumers `json:"consumers"`
	Reefs     []string  `json:"reefs"`
	RenewsOn  string    `json:"renews_on,omitempty"`
	Gaps      int       `json:"gaps"`
	File      string    `json:"file"`

	Record *jsondoc.Value `json:"-"`
	Shares []Share        `json:"-"`
	// facets is the record as 0.3, which for a 0.2 record is what migration would make of it.
	facets *jsondoc.Value
}

// Consumers are who might use a resource, and who does or did.
type Consumers struct {
	Potential []string `json:"potential"`
	Actual    []string `json:"actual"`
}

func texts(list *jsondoc.Value) []string {
	out := []string{}
	for _, item := range list.Elements() {
		out = append(out, item.Str())
	}
	return out
}

// consumerName reads an actual consumer, which is a name, or an object with one.
func consumerName(item *jsondoc.Value) string { return cmp.Or(item.Str(), item.Get("name").Str()) }

func consumerNames(list *jsondoc.Value) []string {
	names, isListed := []string{}, map[string]bool{}
	for _, item := range list.Elements() {
		if name := consumerName(item); !isListed[name] {
			names, isListed[name] = append(names, name), true
		}
	}
	return names
}

func (p *Portfolio) resource(d *document) Resource {
	record := d.redacted()
	facets := record
	if d.isOld() {
		facets = upgraded(record)
	}
	consumers := facets.Get("consumers")
	r := Resource{
		ID:        d.id(),
		Name:      record.Get("name").Str(),
		Kind:      record.Get("kind").Str(),
		Status:    record.Get("status").Str(),
		Provider:  record.Get("provider").Str(),
		Owner:     record.Get("owner").Str(),
		Decision:  facets.Get("decision").Get("status").Str(),
		RenewsOn:  record.Get("renews_on").Str(),
		Consumers: Consumers{texts(consumers.Get("potential")), consumerNames(consumers.Get("actual"))},
		Reefs:     []string{},
		File:      d.path,
		Record:    record,
		Shares:    p.shares[d.id()],
		facets:    facets,
	}
	for _, share := range r.Shares {
		r.Reefs = append(r.Reefs, share.Reef)
	}
	r.Gaps = len(r.OwnGaps())
	return r
}

// A Term is an actual consumer's weight between two days. From and To are zero where there is no such bound.
type Term struct {
	Consumer string
	Weight   *big.Rat
	From, To time.Time
}

// Terms is the record's actual consumers.
func (r Resource) Terms() (terms []Term) {
	for _, item := range r.facets.Get("consumers").Get("actual").Elements() {
		if weight := weightOf(item); weight != nil {
			terms = append(terms, Term{consumerName(item), weight, day(item.Get("from")), day(item.Get("to"))})
		}
	}
	return terms
}

// weightOf is a consumer's weight, or nil if that is not valid.
func weightOf(consumer *jsondoc.Value) *big.Rat {
	if consumer.Get("weight") == nil {
		return big.NewRat(1, 1)
	}
	if weight, ok := money.Parse(consumer.Get("weight").Scalar()); ok && weight.Sign() > 0 {
		return weight
	}
	return nil
}

// day reads a date. It is zero for a value that is none.
func day(v *jsondoc.Value) time.Time {
	t, _ := time.Parse(time.DateOnly, v.Str())
	return t
}

// RenewsBetween reports whether a contract that is still running renews from one day to another.
func (r Resource) RenewsBetween(first, last string) bool {
	return !isOver(r.Status) && r.Decision != "rejected" && r.RenewsOn >= first && r.RenewsOn <= last
}

// DependsOn is the ids of the resources that it needs.
func (r Resource) DependsOn() []string { return texts(r.Record.Get("depends_on")) }

const tagPrefix = "tag:"

// ExternalIDs is what its providers call it. A tag on its rows is given as tag:KEY=VALUE.
func (r Resource) ExternalIDs() []string {
	ids := r.Record.Get("external_ids")
	values := texts(ids)
	for _, m := range ids.Fields() {
		if strings.HasPrefix(m.Key, tagPrefix) {
			values = append(values, m.Key+"="+m.Value.Str())
		} else {
			values = append(values, m.Value.Str())
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// CutTag parts an external id that is a tag.
func CutTag(id string) (key, value string, isTag bool) {
	tag, hasPrefix := strings.CutPrefix(id, tagPrefix)
	key, value, hasValue := strings.Cut(tag, "=")
	return key, value, hasPrefix && hasValue
}

// SpreadsIdle reports whether those who use its GPUs also pay for the hours that no one did.
func (r Resource) SpreadsIdle() bool { return r.facets.Get("idle").Str() == "spread" }
