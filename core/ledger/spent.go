package ledger

import (
	"bytes"
	"encoding/json"
	"slices"
)

// Spent is a state's Released, packed as one line each. A busy day leaves thousands, and a decision wants only
// those of its own request id. So a host may keep them here, unread, and give each decision what Find returns.
type Spent []byte

// With returns the list with later releases added, and without those that are then over a day old.
func (s Spent) With(later []Released) Spent {
	if len(later) == 0 {
		return s
	}
	oldest := later[len(later)-1].T - requestMemory
	for len(s) > 0 {
		first, rest, _ := bytes.Cut(s, []byte("\n"))
		var r Released
		if json.Unmarshal(first, &r) == nil && r.T >= oldest {
			break
		}
		s = rest
	}
	packed := bytes.NewBuffer(slices.Clip(s))
	encoder := json.NewEncoder(packed)
	for _, r := range later {
		_ = encoder.Encode(r) // the fold reads only finite times
	}
	return packed.Bytes()
}

// Find returns the releases that used a request id up, oldest first.
func (s Spent) Find(requestID string) (found []Released) {
	quoted, _ := json.Marshal(requestID)
	// The search starts within the id, whose letters are rarer than a quote.
	needle := []byte(string(quoted[1:]) + `,"alloc_id":`)
	for from := 0; ; {
		i := bytes.Index(s[from:], needle)
		if i < 0 {
			return found
		}
		start := bytes.LastIndexByte(s[:from+i], '\n') + 1
		line, _, _ := bytes.Cut(s[start:], []byte("\n"))
		var r Released
		if json.Unmarshal(line, &r) == nil && r.RequestID == requestID {
			found = append(found, r)
		}
		from = start + len(line)
	}
}
