package inventory

import (
	"math/big"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/money"
	"github.com/berth/berth/core/internal/shape"
)

// checkView holds the rules of schemas/reef-view.schema.json.
func (d *document) checkView() {
	v := d.root
	if !d.Object(v, "$schema", "schema_version", "reef_id", "description", "resources", "out_of_scope", "waivers") {
		return
	}
	d.Require(v, "schema_version", "reef_id", "description", "resources")
	d.OneOf(v.Key("schema_version"), "0.1")
	d.Text(v.Key("$schema"))
	d.Text(v.Key("description"))
	d.checkWaivers()
	id := v.Key("reef_id")
	lacksName := d.Name(id) && !shape.IsName(strings.TrimPrefix(id.Text, "reef-"))
	lacksPrefix := shape.IsName(id.Str()) && !strings.HasPrefix(id.Text, "reef-")
	if lacksName || lacksPrefix {
		d.Fault(id, CodeSchema, "must be reef-<name>").
			Hint = "reef:storage/… points into the view whose reef_id is reef-storage"
	}
	for _, member := range d.List(v.Key("resources")) {
		if d.Object(member, "resource_id", "share") {
			d.Require(member, "resource_id")
			d.Name(member.Key("resource_id"))
			if shareOf(member.Value) == nil {
				d.Fault(member.Key("share"), CodeSchema, "must be a decimal in a string, above 0 and at most 1").
					Hint = `write it as "0.5"`
			}
		}
	}
	for _, outside := range d.List(v.Key("out_of_scope")) {
		if d.Object(outside, "what", "resource_id", "see") {
			d.Require(outside, "what")
			d.Text(outside.Key("what"))
			d.Name(outside.Key("resource_id"))
			d.Text(outside.Key("see"))
		}
	}
}

// shareOf is a member's share of its resource, or nil if that is not valid.
func shareOf(member *jsondoc.Value) *big.Rat {
	one := big.NewRat(1, 1)
	if member.Get("share") == nil {
		return one
	}
	if share, ok := money.Parse(member.Get("share").Str()); ok && share.Sign() > 0 && share.Cmp(one) <= 0 {
		return share
	}
	return nil
}
