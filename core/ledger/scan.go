package ledger

import (
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/berth/berth/core/internal/jsondoc"
)

// A key is one of the fields that the fold reads. Others are only checked to be JSON.
type key uint8

const (
	keyOther key = iota
	keyOp
	keyID
	keyT
	keyServer
	keyPkg
	keyUser
	keyCount
	keyIDs
	keyType
	keyRequest
	keyOutcome
	keyStarted
	keyEnded
	keyEnd
	keyRuns
	keyReservation
	keyEvidence
	keyRunning
	keyShare
	keyCard
	keyGroup
	keyRank
	keyPreemptible
	keyPreemption
	keyExp
	keyReason
	keyJob
	keyWrapper
	keyLine
	keyAgain
	keyTakeBy
	keys
)

func keyOf(name string) key {
	switch name {
	case "op":
		return keyOp
	case "alloc_id":
		return keyID
	case "t":
		return keyT
	case "server":
		return keyServer
	case "pkg":
		return keyPkg
	case "user":
		return keyUser
	case "gpu_count":
		return keyCount
	case "gpu_ids":
		return keyIDs
	case "gpu_type":
		return keyType
	case "request_id":
		return keyRequest
	case "outcome":
		return keyOutcome
	case "started_at":
		return keyStarted
	case "ended_at":
		return keyEnded
	case "expected_end":
		return keyEnd
	case "runs":
		return keyRuns
	case "reservation_id":
		return keyReservation
	case "evidence":
		return keyEvidence
	case "still_running":
		return keyRunning
	case "share_gb":
		return keyShare
	case "card_gb":
		return keyCard
	case "group_id":
		return keyGroup
	case "node_rank":
		return keyRank
	case "preemptible":
		return keyPreemptible
	case "preemption":
		return keyPreemption
	case "exp_id":
		return keyExp
	case "reason":
		return keyReason
	case "job":
		return keyJob
	case "wrapper":
		return keyWrapper
	case "line":
		return keyLine
	case "again":
		return keyAgain
	case "take_by":
		return keyTakeBy
	}
	return keyOther
}

// A line is one entry, with the places of its fields. Scanning it allocates nothing, which is what
// makes the fold fast natively and under WASM alike.
type line struct {
	text string
	at   [keys]struct{ from, to int32 }
}

// scan accepts exactly the objects that jsondoc.ParseStored accepts, if they are UTF-8.
func (l *line) scan(text string) bool {
	*l = line{text: text}
	i := space(text, 0)
	if i == len(text) || text[i] != '{' {
		return false
	}
	i = l.object(i, 1)
	return i > 0 && space(text, i) == len(text)
}

func space(s string, i int) int {
	for i < len(s) && s[i] <= ' ' && jsondoc.IsSpace(s[i]) {
		i++
	}
	return i
}

// object, array, value and stringEnd return the position after what they read, or 0 if it is not JSON.
func (l *line) object(i, depth int) int {
	s := l.text
	i = space(s, i+1)
	if i < len(s) && s[i] == '}' {
		return i + 1
	}
	for i < len(s) && s[i] == '"' {
		end, escaped := stringEnd(s, i)
		if end == 0 {
			return 0
		}
		name := s[i+1 : end-1]
		if escaped {
			name = unquote(s[i:end])
		}
		i = end + 2
		if len(s)-end > 2 && s[end:end+3] == `: "` { // as nearly every field goes on
			end, _ = stringEnd(s, i)
		} else if colon := space(s, end); colon < len(s) && s[colon] == ':' {
			i = space(s, colon+1)
			end = l.value(i, depth)
		} else {
			end = 0
		}
		if end == 0 {
			return 0
		}
		if depth == 1 {
			at := &l.at[keyOf(name)]
			at.from, at.to = int32(i), int32(end)
		}
		i = end + 2
		if len(s)-end > 2 && s[end:end+3] == `, "` {
			continue
		}
		i = space(s, end)
		if i == len(s) || s[i] != ',' {
			return closed(s, i, '}')
		}
		i = space(s, i+1)
	}
	return 0
}

func (l *line) array(i, depth int) int {
	s := l.text
	i = space(s, i+1)
	if i < len(s) && s[i] == ']' {
		return i + 1
	}
	for {
		i = l.value(i, depth)
		if i == 0 {
			return 0
		}
		i = space(s, i)
		if i == len(s) || s[i] != ',' {
			return closed(s, i, ']')
		}
		i = space(s, i+1)
	}
}

func closed(s string, i int, closer byte) int {
	if i < len(s) && s[i] == closer {
		return i + 1
	}
	return 0
}

func (l *line) value(i, depth int) int {
	s := l.text
	switch {
	case i == len(s):
		return 0
	case s[i] == '"':
		end, _ := stringEnd(s, i)
		return end
	case s[i] == '{' && depth < jsondoc.MaxDepth:
		return l.object(i, depth+1)
	case s[i] == '[' && depth < jsondoc.MaxDepth:
		return l.array(i, depth+1)
	}
	if end := jsondoc.NumberEnd(s, i); end > i {
		return end
	}
	for _, word := range [...]string{"null", "true", "false", "NaN", "Infinity", "-Infinity"} {
		if strings.HasPrefix(s[i:], word) {
			return i + len(word)
		}
	}
	return 0
}

// special is 1 for each byte that does not simply continue a string.
var special = func() (table [256]uint32) {
	for c := range table {
		if c == '"' || c == '\\' || c < ' ' || c >= utf8.RuneSelf {
			table[c] = 1
		}
	}
	return table
}()

func stringEnd(s string, i int) (end int, escaped bool) {
	for i++; i < len(s); i++ {
		// Eight bytes at a time and with no branch, because under WASM each branch is an indirect jump.
		if len(s)-i > 8 {
			w := s[i : i+8]
			n := bits.TrailingZeros32(special[w[0]] | special[w[1]]<<1 | special[w[2]]<<2 | special[w[3]]<<3 |
				special[w[4]]<<4 | special[w[5]]<<5 | special[w[6]]<<6 | special[w[7]]<<7 | 1<<8)
			i += n
		}
		switch c := s[i]; {
		case c == '"':
			return i + 1, escaped
		case c == '\\':
			n := escapeLength(s[i:])
			if n == 0 {
				return 0, false
			}
			i, escaped = i+n-1, true
		case c < ' ':
			return 0, false
		case c >= utf8.RuneSelf:
			_, size := utf8.DecodeRuneInString(s[i:])
			if size == 1 {
				return 0, false
			}
			i += size - 1
		}
	}
	return 0, false
}

func escapeLength(s string) int {
	if len(s) >= 2 && strings.IndexByte(`"\/bfnrt`, s[1]) >= 0 {
		return 2
	}
	if len(s) >= 6 && s[1] == 'u' && strings.Trim(s[2:6], "0123456789abcdefABCDEF") == "" {
		return 6
	}
	return 0
}

func (l *line) raw(k key) string { return l.text[l.at[k].from:l.at[k].to] }

// unquote returns the content of a scanned string, and "" for any other value.
func unquote(raw string) string {
	if raw == "" || raw[0] != '"' {
		return ""
	}
	if strings.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	v, _ := jsondoc.ParseStored(raw)
	return v.Str()
}

func isNumber(raw string) bool {
	return raw != "" && raw[len(raw)-1]-'0' <= 9
}

// latest is the end of the year 9999. No time or count in an entry is read as larger, or as negative.
const latest = 253402300799

func number(raw string) float64 {
	if !isNumber(raw) {
		return 0
	}
	// Up to 15 digits are exact as a float, and then one division rounds as ParseFloat would.
	digits, scale, step := 0.0, 1.0, 1.0
	for i := range len(raw) {
		switch c := raw[i]; {
		case c == '.':
			step = 10
		case c-'0' <= 9 && len(raw) <= 15:
			digits, scale = digits*10+float64(c-'0'), scale*step
		default:
			f, _ := strconv.ParseFloat(raw, 64)
			return max(0, min(f, latest))
		}
	}
	return min(digits/scale, latest)
}
