package ops

import (
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/reason"
)

// PolicyRequest replaces the policy.
type PolicyRequest struct {
	Policy blob.Bytes `json:"policy" jsonschema:"An object with any of order, backfill, max_for and limits, or the text of a file that holds one"`
}

// SetPolicy changes no allocation or reservation that exists.
func (s *Site) SetPolicy(req PolicyRequest) (schedule.Policy, error) {
	if len(req.Policy) == 0 {
		return schedule.Policy{}, reason.New(reason.MissingField, "the policy is empty").At("/policy").
			WithHint("give {} for the defaults").Refusal()
	}
	rules, err := schedule.ReadRules(req.Policy)
	if err != nil {
		return schedule.Policy{}, err
	}
	s.Changed.Policy = jsondoc.File(jsondoc.From(rules.Policy))
	// It is laid out anew, which may have made it too large to read back.
	_, err = schedule.ReadRules(s.Changed.Policy)
	return rules.Policy, err
}

// Policy has the defaults filled in.
func (s *Site) Policy() (schedule.Policy, error) {
	rules, err := s.rules()
	return rules.Policy, err
}

// rules are the defaults beside an error. Nothing is to be booked under those, since the limits are not known.
func (s *Site) rules() (*schedule.Rules, error) {
	rules, err := s.cache.Rules.Read(s.stored.Policy)
	if err != nil {
		err = reason.New(codes.PolicyDamaged, "policy.json cannot be read (%s), so nothing is booked", err).
			WithHint("replace it with `berth policy set`").Refusal()
	}
	return rules, err
}
