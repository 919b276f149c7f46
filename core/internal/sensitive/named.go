package sensitive

import (
	"slices"
	"strings"
)

// A naming is how strongly a name says that its value is secret.
type naming uint8

const (
	namesNothing naming = iota
	namesKey
	namesPassword
)

func nameOf(name string) naming {
	if len(name) < 3 || len(name) > 64 {
		return namesNothing
	}
	parts := words(name)
	if len(parts) == 0 {
		return namesNothing
	}
	last := parts[len(parts)-1]
	switch {
	case last == "nopasswd":
	case strings.HasSuffix(last, "password"), strings.HasSuffix(last, "passwd"),
		among(last, " pwd passphrase passcode "),
		last == "pass" && len(parts) > 1 && strings.Contains(name, "_"):
		return namesPassword
	case among(last, " secret token apikey secretkey accesskey authtoken psk sig "), name == "pass",
		last == "key" && len(parts) > 1 && among(parts[len(parts)-2], " api secret access private account auth "+
			"client master license licence encryption signing app application shared admin subscription unseal "):
		return namesKey
	}
	return namesNothing
}

// namedValues finds a value that its name gives away: under a JSON key, or after "name=", "name:" or "name is".
func (s *scanner) namedValues() {
	if kind := nameOf(s.field[strings.LastIndexByte(s.field, '/')+1:]); kind != namesNothing &&
		fieldHoldsSecret(kind, s.text) {
		s.guess(kind.basis(), kind.what(), 0, len(s.text))
	}
	previous, covered := 0, 0
	for start, end := range runs(s.text, isName) {
		name := s.text[start:end]
		if s.lower[start:end] == "key" && start-previous < 24 {
			name = s.text[previous:end]
		}
		previous = start
		if start < covered || isHandle(s.text[start:]) || start > 0 && s.text[start-1] == '/' {
			continue
		}
		if among(s.lower[start:end], " bearer basic ") {
			if from, to := s.valueAt(end); from > end && to-from >= 12 && !wordy(s.text[from:to]) &&
				generated(s.text[from:to]) {
				s.guess(namedAsKey, "an HTTP credential", from, to)
			}
		} else if kind := nameOf(name); kind != namesNothing {
			covered = s.assignment(kind, end)
		}
	}
}

func (n naming) what() string {
	if n == namesPassword {
		return "a password"
	}
	return "a key or token"
}

func (n naming) basis() basis {
	if n == namesPassword {
		return sure
	}
	return namedAsKey
}

// assignment judges what follows a name, and returns where the secret ends.
func (s *scanner) assignment(kind naming, at int) int {
	at = skip(s.text, at, func(c byte) bool { return c == ' ' || c == '"' || c == '\'' })
	sign := ""
	for _, one := range [...]string{"=>", ":=", "=", ":", "is "} {
		if strings.HasPrefix(s.text[at:], one) {
			sign = one
			break
		}
	}
	from, to := s.valueAt(at + len(sign))
	value := s.text[from:to]
	if len(value) < 3 || placeholder(value) {
		return 0
	}
	var secret bool
	switch sign {
	case "":
		secret = kind == namesPassword && generated(value) && count(value, isDigit) > 0 &&
			!strings.ContainsAny(value, "/-")
	case "is ":
		secret = generated(value)
	case ":":
		next := skip(s.text, to, func(c byte) bool { return c == ' ' || c == '"' || c == '\'' })
		secret = generated(value) || kind == namesPassword &&
			(next == len(s.text) || s.text[next] == '\n' || s.text[next] == '\r' || next > to && s.text[to] != ' ')
	default:
		secret = kind == namesPassword || len(value) >= 6
	}
	if !secret {
		return 0
	}
	s.guess(kind.basis(), kind.what(), from, to)
	return to
}

// valueAt finds the next word or quoted text. It looks no further than any real value reaches.
func (s *scanner) valueAt(at int) (from, to int) {
	text := s.text[:min(len(s.text), at+512)]
	from = skip(text, at, func(c byte) bool { return c == ' ' || c == '\t' })
	if from < len(text) && (text[from] == '"' || text[from] == '\'') {
		if n := strings.IndexByte(text[from+1:], text[from]); n >= 0 {
			return from + 1, from + 1 + n
		}
	}
	to = skip(text, from, func(c byte) bool { return !isSpace(c) && c != ';' && c != '"' })
	return from, from + len(strings.TrimRight(text[from:to], ".,)"))
}

func fieldHoldsSecret(kind naming, text string) bool {
	if placeholder(text) {
		return false
	}
	if !strings.Contains(text, " ") {
		return kind == namesPassword || len(text) >= 8
	}
	parts := words(text)
	return kind == namesPassword && len(parts) <= 6 &&
		!slices.ContainsFunc(parts, func(w string) bool { return among(w, plainWords) })
}

const plainWords = " none null nil true false yes no not on off required optional enabled disabled unknown unset " +
	"empty redacted hidden masked tbd todo " +
	"see ask in the a an from by via with use uses is stored kept managed rotated generated set protected vault " +
	"openbao bao 1password " +
	"keepass bitwarden lastpass sso string env file "

// placeholder reports whether a value only says where the secret is, or that there is none.
func placeholder(value string) bool {
	lower := asciiLower(value)
	isVariable := func(c byte) bool { return isUpper(c) || c == '_' || c == '-' }
	switch {
	case isHandle(value), among(lower, plainWords), lower == "n/a", strings.Trim(lower, "x*.…•_-") == "":
		return true
	case value[0] == '$':
		return len(value) > 1 &&
			(value[1] == '{' || value[1] == '(' || all(value[1:], isName) && count(value, isDigit) < 2)
	case value[0] == '/' || value[0] == '~' || strings.HasPrefix(value, "./"):
		return wordy(value)
	case strings.IndexByte("<{[%", value[0]) >= 0:
		return !generated(strings.Trim(value, "<>{}[]%"))
	}
	return all(value, isVariable) && strings.Contains(value, "_") ||
		strings.HasPrefix(lower, "http") && strings.Contains(lower, "://") || strings.HasPrefix(lower, "your") ||
		strings.HasPrefix(lower, "env:")
}

// isHandle reports whether the text starts with a secret: or reef: reference.
func isHandle(text string) bool {
	rest, ok := strings.CutPrefix(text, "secret:")
	if !ok {
		rest, ok = strings.CutPrefix(text, "reef:")
	}
	scope := skip(rest, 0, isHost)
	return ok && scope > 0 && scope < len(rest) && rest[scope] == '/'
}

// generated reports whether a word is unlike prose: it mixes in digits, symbols or capitals.
func generated(word string) bool {
	if len(word) < 6 || strings.Contains(word, " ") {
		return false
	}
	digits, letters := count(word, isDigit), count(word, isLetter)
	return digits > 0 && letters >= 3 || digits == len(word) ||
		strings.ContainsAny(word[:len(word)-1], "!@#$%^&*+") ||
		count(word[1:], isUpper) >= 2 && count(word, isLower) >= 4
}
