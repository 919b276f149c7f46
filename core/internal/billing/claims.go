package billing

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/core/bill"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/reason"
)

// claims finds the record that a charge belongs to. Providers spell an id in either case.
type claims struct {
	// byTag is by each tag's digest.
	byID, byTag map[string][]*asset
	// byAccount has only the records that have no other id, and so stand for a whole account.
	byAccount map[string][]*asset
	// doubts say why some charges that were billed belong to no record.
	doubts map[string]bool
}

func (b *Books) claims() claims {
	c := claims{map[string][]*asset{}, map[string][]*asset{}, map[string][]*asset{}, map[string]bool{}}
	for _, a := range b.assets {
		ids := a.ExternalIDs()
		for _, id := range ids {
			if key, value, isTag := inventory.CutTag(id); isTag {
				digest := bill.TagDigest(key, value)
				c.byTag[digest] = withAsset(c.byTag[digest], a)
				continue
			}
			id = text.Fold(id)
			c.byID[id] = withAsset(c.byID[id], a)
			if len(ids) == 1 {
				c.byAccount[id] = c.byID[id]
			}
		}
	}
	return c
}

func withAsset(all []*asset, a *asset) []*asset {
	if slices.Contains(all, a) {
		return all
	}
	return append(all, a)
}

// of is the record that a charge belongs to: by its resource, or else a tag, its sub-account or its billing account.
// It is nil if none claims it, or several do in the same way.
func (c claims) of(charge bill.Charge) *asset {
	if claimants := c.byID[text.Fold(charge.ID)]; claimants != nil {
		return c.only(claimants, fmt.Sprintf("the external id %.200q", text.Fold(charge.ID)))
	}
	if charge.Tags == bill.UnreadableTags && len(c.byTag) > 0 {
		c.doubts["some rows have Tags that are no JSON object, so they count as unrecorded"] = true
		return nil
	}
	var tagged []*asset
	for digest := range strings.FieldsSeq(charge.Tags) {
		for _, a := range c.byTag[digest] {
			tagged = withAsset(tagged, a)
		}
	}
	if tagged != nil {
		return c.only(tagged, "a tag of the same rows")
	}
	for _, account := range [...]string{text.Fold(charge.SubAccount), text.Fold(charge.Account)} {
		if claimants := c.byAccount[account]; claimants != nil {
			return c.only(claimants, fmt.Sprintf("the external id %.200q", account))
		}
	}
	return nil
}

func (c claims) only(claimants []*asset, shared string) *asset {
	if len(claimants) == 1 {
		return claimants[0]
	}
	var names []string
	for _, a := range claimants {
		names = append(names, a.ID)
	}
	slices.Sort(names)
	doubt := phrase.Some(names) + " each have " + shared + ", so those charges count as unrecorded"
	c.doubts[doubt+"; keep it in one record"] = true
	return nil
}

func (c claims) warnings() (warnings []reason.Reason) {
	const most = 10
	for _, doubt := range slices.Sorted(maps.Keys(c.doubts))[:min(len(c.doubts), most)] {
		warnings = append(warnings, reason.New(bill.CodeBillWarning, "%s", doubt))
	}
	return warnings
}
