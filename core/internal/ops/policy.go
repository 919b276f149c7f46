package ops

import (
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// SetPolicy changes no allocation or reservation that exists.
func (d *Draft) SetPolicy(req placement.PolicyRequest) (placement.Policy, error) {
	if len(req.Policy) == 0 {
		return placement.Policy{}, reason.New(reason.MissingField, "the policy is empty").At("/policy").
			WithHint("give {} for the defaults").Refusal()
	}
	rules, err := schedule.ReadRules(req.Policy)
	if err != nil {
		return placement.Policy{}, err
	}
	d.uses(featurePolicy)
	if rules.First != nil {
		d.uses(featureFirst)
	}
	d.Changed.Policy = jsondoc.File(jsondoc.From(rules.Policy))
	// It is laid out anew, which may have made it too large to read back.
	_, err = schedule.ReadRules(d.Changed.Policy)
	return rules.Policy, err
}

// Policy has the defaults filled in.
func (d *Draft) Policy(struct{}) (placement.Policy, error) {
	rules, err := d.rules()
	return rules.Policy, err
}

// rules are the defaults beside an error. Nothing is to be booked under those, since the limits are not known.
func (d *Draft) rules() (*schedule.Rules, error) {
	rules, err := d.Cache.rules.Read(d.Stored.Policy)
	if err != nil {
		err = reason.New(placement.CodePolicyDamaged, "policy.json cannot be read (%s), so nothing is booked", err).
			WithHint("replace it with `berth policy set`").Refusal()
	}
	return rules, err
}
