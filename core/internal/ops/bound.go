package ops

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A machine's token is bound to the server that had some name when the token was made.

// followRenames makes the caller's binding that server's name now.
func (d *Draft) followRenames() {
	if d.Caller.BoundTo != "" {
		created := cmp.Or(d.Caller.Token, &placement.Token{}).Created
		d.Caller.BoundTo = d.lab.Registry.Renames().NameNow(d.Caller.BoundTo, created)
	}
}

// ownName is a server's name, unless that is one which a bound caller's own server has had. It is then its name now.
func (d *Draft) ownName(name string) string {
	own := d.lab.Named(d.Caller.BoundTo)
	if own != nil && slices.ContainsFunc(own.Former, func(r ledger.Rename) bool { return r.From == name }) {
		return own.Name
	}
	return name
}

// checkOwnEntry refuses a bound caller's entry that is of another server, by its name or by its cards.
func (d *Draft) checkOwnEntry(req placement.DiscoverRequest, c capture.Capture) error {
	bound := d.Caller.BoundTo
	if bound == "" {
		return nil
	}
	if req.Name != bound {
		return reason.Refuse(reason.Forbidden, "this token is the machine %s's, and registers no other", bound)
	}
	for _, e := range d.lab.Registry {
		if e.Name != bound && e.HasUUIDs() && snapshot.MatchTo(e, c).ByUUID {
			return reason.New(reason.Forbidden, "these cards are those of %s, and the token is for %s", e.Name, bound).
				WithHint("use a token for " + e.Name).Refusal()
		}
	}
	if own := d.lab.Named(bound); own != nil && isAnotherMachine(own, req.Here, c) {
		return reason.New(reason.Forbidden,
			"the token is for %s, and this machine (%s) has neither its name nor its cards", bound, req.Here.Hostname).
			WithHint("use this machine's own token; if it replaces " + bound +
				", an admin first sets that server's control.host with `berth edit`").Refusal()
	}
	return nil
}

// isAnotherMachine tells a mix-up of tokens from a reinstall, which keeps the cards, and from a change of cards,
// which keeps the name.
func isAnotherMachine(e *registry.Entry, here *placement.Machine, c capture.Capture) bool {
	return here != nil && !cluster.Bears(e, *here) && snapshot.MatchTo(e, c).Foreign
}
