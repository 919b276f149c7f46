package notice

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// CodeLogDamaged is of a notices.json that cannot be read.
const CodeLogDamaged reason.Code = "notices_damaged"

const (
	// lease is the seconds for which a sender has what it claimed, and the receiver to itself. Then another may try.
	lease = 30
	// spacing is the least time between two posts, as Slack asks, and longestHold the most that a receiver may ask.
	spacing, longestHold = 1, 24 * 3600
	// More than burst notices at once become a digest, of up to largestDigest.
	burst, largestDigest = 5, 500
	// backOff is how much longer a notice is put off for each time that it has been refused again.
	backOff = 10 * 60
	// furthestAhead is how many seconds another sender's clock may be ahead.
	furthestAhead = 300
)

// A Log is notices.json: the notices that have been sent, or are being sent, and whose causes last.
type Log struct {
	// AsOf is the time of the causes that last changed it.
	AsOf float64 `json:"as_of"`
	// Sent and Claimed have the time of each by its id.
	Sent    map[string]float64 `json:"sent"`
	Claimed map[string]float64 `json:"claimed"`
	// Failed are those whose last post did not arrive.
	Failed map[string]failure `json:"failed,omitempty"`
	// NotBefore is when the receiver takes the next post.
	NotBefore float64 `json:"not_before,omitempty"`

	isChanged bool
}

type failure struct {
	At float64 `json:"at"`
	// Refusals counts the times that the receiver has found fault with it, alone or in a digest.
	Refusals int `json:"refusals,omitempty"`
}

// ReadLog takes one that is damaged for an empty one, and warns of that.
func ReadLog(data []byte) (*Log, []reason.Reason) {
	l := &Log{Sent: map[string]float64{}, Claimed: map[string]float64{}}
	isSound := json.Unmarshal(data, l) == nil && l.Sent != nil && l.Claimed != nil
	if len(data) == 0 || isSound {
		return l, nil
	}
	l, _ = ReadLog(nil)
	l.isChanged = true
	return l, []reason.Reason{reason.New(CodeLogDamaged,
		"notices.json cannot be read, so it starts anew, and notices may be sent once more")}
}

// Changed is the file to store, or nil if it is as it was.
func (l *Log) Changed() []byte {
	if !l.isChanged {
		return nil
	}
	data, _ := json.Marshal(l) // it has only strings and times
	return append(data, '\n')
}

// Claim forgets the notices whose causes have ended, and gives the next post, unless another sender has the receiver.
func (l *Log) Claim(c placement.Causes, now float64) placement.Claimed {
	claimed := placement.Claimed{Notices: []placement.Notice{}}
	// Causes that are older than another sender's would undo what that one knew.
	if c.AsOf < l.AsOf && l.AsOf < now+furthestAhead {
		return claimed
	}
	l.forgetEnded(c)
	l.AsOf = min(c.AsOf, now)

	due := l.due(c)
	isFull := len(l.Sent) >= 2*most
	switch {
	case due == nil || isFull || l.isBeingSent(now):
		return claimed
	case now < l.NotBefore && l.NotBefore <= now+longestHold:
		claimed.Wait = l.NotBefore - now
		return claimed
	}

	post, isRefused := due[0], func(n placement.Notice) bool { return l.Failed[n.ID].Refusals > 0 }
	if sound := slices.DeleteFunc(due, isRefused); len(sound) > burst {
		post = digestOf(sound[:min(len(sound), largestDigest)])
	}
	clear(l.Claimed)
	for _, id := range post.Covers() {
		l.Claimed[id] = now
	}
	claimed.Notices, l.isChanged = append(claimed.Notices, post), true
	return claimed
}

// due are the notices to send, with those that have failed last. None is tried twice for the same causes.
func (l *Log) due(c placement.Causes) (due []placement.Notice) {
	for _, n := range c.Notices {
		_, isSent := l.Sent[n.ID]
		last := l.Failed[n.ID]
		putOffUntil := last.At + backOff*float64(max(0, last.Refusals-2))
		if !isSent && c.AsOf > putOffUntil {
			due = append(due, n)
		}
	}
	slices.SortStableFunc(due,
		func(a, b placement.Notice) int { return cmp.Compare(l.Failed[a.ID].At, l.Failed[b.ID].At) })
	return due
}

func (l *Log) isBeingSent(now float64) bool {
	for _, since := range l.Claimed {
		if now < since+lease && since < now+furthestAhead {
			return true
		}
	}
	return false
}

func (l *Log) forgetEnded(c placement.Causes) {
	lasts := map[string]bool{}
	for _, n := range c.Notices {
		lasts[n.ID] = true
	}
	for _, start := range c.Unjudged {
		lasts[start] = true
	}
	hasEnded := func(id string, _ float64) bool {
		for i := range id {
			if id[i] == '/' && lasts[id[:i+1]] {
				return false
			}
		}
		return !lasts[id]
	}
	before := len(l.Sent) + len(l.Claimed)
	maps.DeleteFunc(l.Sent, hasEnded)
	maps.DeleteFunc(l.Claimed, hasEnded)
	maps.DeleteFunc(l.Failed, func(id string, _ failure) bool { return hasEnded(id, 0) })
	l.isChanged = l.isChanged || len(l.Sent)+len(l.Claimed) < before
}

// Settle passes over the ids that are not claimed.
func (l *Log) Settle(s placement.Settlement, now float64) {
	if l.Failed == nil {
		l.Failed = map[string]failure{}
	}
	each := func(ids []string, settle func(id string)) {
		for _, id := range ids {
			if _, isClaimed := l.Claimed[id]; isClaimed {
				settle(id)
				delete(l.Claimed, id)
				l.NotBefore, l.isChanged = now+min(max(spacing, s.RetryAfter), longestHold), true
			}
		}
	}
	each(s.Sent, func(id string) {
		l.Sent[id] = now
		delete(l.Failed, id)
	})
	each(s.Unsent, func(id string) {
		if s.RetryAfter == 0 {
			l.Failed[id] = failure{now, l.Failed[id].Refusals}
		}
	})
	each(s.Refused, func(id string) {
		refused := failure{now, l.Failed[id].Refusals + 1}
		if len(s.Refused) > 1 {
			refused.At = 0 // each notice of a digest gets a try of its own at once
		}
		l.Failed[id] = refused
	})
}
