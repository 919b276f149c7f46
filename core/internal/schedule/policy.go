package schedule

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// Rules are a valid policy.
type Rules struct {
	placement.Policy
	// maxFor is in seconds, or 0.
	maxFor float64
	limits map[owner]int
	// first has the time until which each user has precedence.
	first  map[owner]float64
	source []byte
}

// maxPolicyBytes is the size of the largest policy.
const maxPolicyBytes = 256 << 10

// ReadRules gives the defaults for no bytes at all, and beside an error.
func ReadRules(data []byte) (*Rules, error) {
	defaults := &Rules{Policy: placement.Policy{Order: placement.Arrival, Backfill: true}}
	if len(data) == 0 {
		return defaults, nil
	}
	if len(data) > maxPolicyBytes {
		return defaults, reason.Refuse(reason.TooLarge, "the policy is larger than %d KiB", maxPolicyBytes>>10)
	}
	source, err := text.Decode(data)
	if err != nil {
		return defaults, err
	}
	doc, err := jsondoc.Parse(source)
	if err != nil {
		return defaults, sensitive.RedactRefusal(err)
	}
	r := *defaults
	f := field.Faults(reason.Of(jsondoc.Decode(doc, &r.Policy)))
	if f == nil {
		r.check(&f)
	}
	if f != nil {
		return defaults, sensitive.RedactRefusal(f.Err())
	}
	return &r, nil
}

// CheckOrder wants one of the orders.
func CheckOrder(f *field.Faults, order string) {
	if !slices.Contains([]string{placement.Arrival, placement.Fair, placement.Shortest}, order) {
		f.Add(reason.InvalidField, "order", "order must be arrival, fair or shortest, not %.40q", order)
	}
}

func (r *Rules) check(f *field.Faults) {
	CheckOrder(f, r.Order)
	if r.MaxFor != "" {
		var err error
		r.maxFor, err = placement.ParseDuration(r.MaxFor)
		if err != nil || r.maxFor == 0 {
			f.Add(reason.InvalidField, "max_for", "max_for must be a duration such as 72h or 3d, not %.40q", r.MaxFor)
		}
	}
	r.checkLimits(f)
	r.checkFirst(f)
}

func (r *Rules) checkFirst(f *field.Faults) {
	r.first = map[owner]float64{}
	for i, p := range r.First {
		at, who := "first/"+strconv.Itoa(i), ownerOf(false, p.User)
		until, err := time.Parse(time.RFC3339, p.Until)
		if day, notDay := time.Parse(time.DateOnly, p.Until); notDay == nil {
			until, err = day.AddDate(0, 0, 1), nil
		}
		switch {
		case who.name == "" || who.name == "*" || sensitive.RedactSure(p.User) != p.User:
			f.Add(reason.InvalidField, at+"/user", "%s/user must name one user", at)
		case err != nil:
			f.Add(reason.InvalidField, at+"/until",
				"%s/until must be a day such as 2027-01-29, or a time with its zone", at)
		default:
			r.first[who] = max(r.first[who], ledger.Seconds(until))
		}
	}
}

func (r *Rules) checkLimits(f *field.Faults) {
	r.limits = map[owner]int{}
	spellings := map[owner]bool{}
	for i, l := range r.Limits {
		at := "limits/" + strconv.Itoa(i)
		name := cmp.Or(l.User, l.Pkg)
		who := ownerOf(l.User == "", name)
		isRepeat := spellings[owner{who.isPkg, name}]
		spellings[owner{who.isPkg, name}] = true
		switch {
		case (l.User == "") == (l.Pkg == ""):
			f.Add(reason.InvalidField, at, "%s must name either a user or a pkg", at)
		case sensitive.RedactSure(name) != name:
			f.Add(reason.InvalidField, at, "%s names something that looks like a secret", at)
		case l.GPUs == nil || *l.GPUs < 0:
			f.Add(reason.InvalidField, at+"/gpus", "%s/gpus must be given, and be 0 or more", at)
		case isRepeat:
			f.Add(reason.InvalidField, at, "%s is a second limit for %s", at, who).Hint = "keep one"
		default:
			r.limit(who, *l.GPUs)
		}
	}
}

// limit keeps the lower of two that differ only in their spelling.
func (r *Rules) limit(who owner, gpus int) {
	if earlier, isLimited := r.limits[who]; !isLimited || gpus < earlier {
		r.limits[who] = gpus
	}
}

// IsTooLong reports whether a length in seconds is over max_for.
func (r *Rules) IsTooLong(seconds float64) bool { return r.maxFor > 0 && seconds > r.maxFor }

// TooLong is the reason to give for such a length.
func (r *Rules) TooLong(seconds float64) reason.Reason {
	return reason.New(placement.CodeOverMaxFor, "the policy's {max_for} is %s, and this would be held for %s",
		r.MaxFor, phrase.Duration(seconds)).WithHint("ask for less time")
}

// RulesCache is safe for concurrent use, and changes no answer. The zero RulesCache is empty.
type RulesCache struct{ last atomic.Pointer[Rules] }

// Read is ReadRules.
func (c *RulesCache) Read(data []byte) (*Rules, error) {
	if last := c.last.Load(); last != nil && bytes.Equal(last.source, data) {
		return last, nil
	}
	rules, err := ReadRules(data)
	if err == nil {
		rules.source = data
		c.last.Store(rules)
	}
	return rules, err
}
