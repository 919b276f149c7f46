package sensitive

import (
	"iter"
	"strings"
)

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLower(c byte) bool  { return c-'a' < 26 }
func isUpper(c byte) bool  { return c-'A' < 26 }
func isLetter(c byte) bool { return isLower(c | 0x20) }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }
func isHex(c byte) bool    { return isDigit(c) || (c|0x20)-'a' < 6 }
func isName(c byte) bool   { return isAlnum(c) || c == '_' || c == '-' }
func isHost(c byte) bool   { return isName(c) || c == '.' }
func isSpace(c byte) bool  { return c <= ' ' }

func count(s string, is func(byte) bool) (n int) {
	for i := range len(s) {
		if is(s[i]) {
			n++
		}
	}
	return n
}

func all(s string, is func(byte) bool) bool { return s != "" && skip(s, 0, is) == len(s) }

// skip returns the first position from i on whose byte is not of the kind.
func skip(s string, i int, is func(byte) bool) int {
	for i < len(s) && is(s[i]) {
		i++
	}
	return i
}

// runs yields the start and end of each longest stretch of bytes of a kind.
func runs(s string, is func(byte) bool) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for i := 0; i < len(s); i++ {
			end := skip(s, i, is)
			if end > i && !yield(i, end) {
				return
			}
			i = end
		}
	}
}

func asciiLower(s string) string {
	if count(s, isUpper) == 0 {
		return s
	}
	b := []byte(s)
	for i, c := range b {
		if isUpper(c) {
			b[i] = c | 0x20
		}
	}
	return string(b)
}

// among reports whether word is in a list that has a space before and after each entry.
func among(word, list string) bool {
	if word == "" || strings.Contains(word, " ") {
		return false
	}
	for {
		i := strings.Index(list, word)
		if i < 0 {
			return false
		}
		if i > 0 && list[i-1] == ' ' && list[i+len(word)] == ' ' {
			return true
		}
		list = list[i+1:]
	}
}

// words splits prose, snake_case and camelCase into lower-case words.
func words(s string) (out []string) {
	for start, end := range runs(s, isAlnum) {
		for i := start + 1; i < end; i++ {
			if isUpper(s[i]) && isLower(s[i-1]) {
				out = append(out, asciiLower(s[start:i]))
				start = i
			}
		}
		out = append(out, asciiLower(s[start:end]))
	}
	return out
}

// nearest looks back over n words from a position, and on into the field's name when the text runs out.
// It returns the index of the first list that has one of them, or -1.
func (s *scanner) nearest(at, n int, lists ...string) int {
	before := words(s.text[max(0, at-80):at])
	if len(before) < n {
		before = append(words(s.field), before...)
	}
	for i := len(before) - 1; i >= max(0, len(before)-n); i-- {
		for k, list := range lists {
			if among(before[i], list) {
				return k
			}
		}
	}
	return -1
}

// following returns the next n words after a position.
func (s *scanner) following(at, n int) []string {
	after := words(s.text[at:min(len(s.text), at+48)])
	return after[:min(n, len(after))]
}
