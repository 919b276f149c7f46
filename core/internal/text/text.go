// Package text turns the bytes of a file, as people save it, into UTF-8, and finds positions in it.
package text

import (
	"sort"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berth/berth/core/reason"
)

// Decode reads UTF-8, or UTF-16 with a byte-order mark, and drops the mark. Line ends stay as they are.
// Anything else is refused at its first bad byte.
func Decode(data []byte) (string, error) {
	s := toUTF8(data)
	if utf8.ValidString(s) {
		return s, nil
	}
	bad := 0
	for {
		r, size := utf8.DecodeRuneInString(s[bad:])
		if r == utf8.RuneError && size == 1 {
			break
		}
		bad += size
	}
	why := reason.New(reason.Encoding, "byte 0x%02X is not UTF-8; save the file as UTF-8", s[bad])
	why.Line, why.Column = NewLocator(s).Locate(bad)
	return "", reason.Refusal{why}
}

// Repair is Decode for the output of programs, where a stray byte in a banner or a process name is no
// reason to refuse: it becomes U+FFFD.
func Repair(data []byte) string {
	return strings.ToValidUTF8(toUTF8(data), "\uFFFD")
}

func toUTF8(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // neither decoder fails
	return string(text)
}

// Locator turns byte offsets into lines and columns.
type Locator struct {
	text   string
	starts []int
	// The last answer, so that many findings on one long line cost one pass over it.
	lastOffset, lastLine, lastColumn int
}

// NewLocator does no work until the first Locate.
func NewLocator(text string) *Locator {
	return &Locator{text: text}
}

// Locate returns the line and the column, both from 1. Columns count code points.
func (l *Locator) Locate(offset int) (line, column int) {
	if l.starts == nil {
		l.starts = []int{0}
		for i := range len(l.text) {
			c := l.text[i]
			isLoneReturn := c == '\r' && !strings.HasPrefix(l.text[i+1:], "\n")
			if c == '\n' || isLoneReturn {
				l.starts = append(l.starts, i+1)
			}
		}
	}
	offset = min(offset, len(l.text))
	line = sort.SearchInts(l.starts, offset+1)
	switch {
	case line != l.lastLine:
		column = 1 + utf8.RuneCountInString(l.text[l.starts[line-1]:offset])
	case offset >= l.lastOffset:
		column = l.lastColumn + utf8.RuneCountInString(l.text[l.lastOffset:offset])
	default:
		column = l.lastColumn - utf8.RuneCountInString(l.text[offset:l.lastOffset])
	}
	l.lastOffset, l.lastLine, l.lastColumn = offset, line, column
	return line, column
}

// Fold is the same for names that differ only by letter case or by spaces.
func Fold(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }
