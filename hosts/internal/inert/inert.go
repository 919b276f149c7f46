// Package inert spells out the characters with which one user's text could steer another's terminal,
// or reorder what it shows.
package inert

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

func isActive(r rune) bool {
	steersText := r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
	return unicode.IsControl(r) || steersText
}

// Text is one line for people to read.
func Text(s string) string {
	var out strings.Builder
	for _, r := range s {
		if isActive(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// JSON escapes those that an encoder leaves as they are. The value stays the same.
func JSON(data []byte) []byte {
	var out []byte
	copied := 0
	for i := 0; i < len(data); {
		if data[i] < unicode.MaxASCII {
			i++
			continue
		}
		r, size := utf8.DecodeRune(data[i:])
		if isActive(r) {
			out = fmt.Appendf(append(out, data[copied:i]...), `\u%04x`, r)
			copied = i + size
		}
		i += size
	}
	if out == nil {
		return data
	}
	return append(out, data[copied:]...)
}

// JSONLines applies JSON to each write, which must not end within a character.
func JSONLines(w io.Writer) io.Writer { return jsonLines{w} }

type jsonLines struct{ w io.Writer }

func (j jsonLines) Write(lines []byte) (int, error) {
	_, err := j.w.Write(JSON(lines))
	if err != nil {
		return 0, err
	}
	return len(lines), nil
}
