package notice

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// CodeLogDamaged is of a notices.json that cannot be read.
const CodeLogDamaged reason.Code = "notices_damaged"

const (
	// lease is the seconds for which a sender has the notices that it claimed. Then another may try.
	lease = 60
	// batch is how many are claimed at once.
	batch = 20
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

	isChanged bool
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

// Claim forgets the notices whose causes have ended, and gives some of those that are yet to be sent.
func (l *Log) Claim(c placement.Causes, now float64) []placement.Notice {
	claimed := []placement.Notice{}
	// Causes that are older than another sender's would undo what that one knew.
	if c.AsOf < l.AsOf && l.AsOf < now+furthestAhead {
		return claimed
	}
	l.forgetEnded(c)
	for _, n := range c.Notices {
		_, isSent := l.Sent[n.ID]
		since, isClaimed := l.Claimed[n.ID]
		isBeingSent := isClaimed && now < since+lease && since < now+furthestAhead
		isTaken := isSent || isBeingSent
		if !isTaken && len(claimed) < batch && len(l.Sent)+len(l.Claimed) < 2*most {
			claimed = append(claimed, n)
			l.Claimed[n.ID], l.isChanged = now, true
		}
	}
	l.AsOf = min(c.AsOf, now)
	return claimed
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
	l.isChanged = l.isChanged || len(l.Sent)+len(l.Claimed) < before
}

// Settle passes over the ids that are not claimed.
func (l *Log) Settle(s placement.Settlement, now float64) {
	for i, id := range slices.Concat(s.Sent, s.Unsent) {
		if _, isClaimed := l.Claimed[id]; !isClaimed {
			continue
		}
		delete(l.Claimed, id)
		if i < len(s.Sent) {
			l.Sent[id] = now
		}
		l.isChanged = true
	}
}
