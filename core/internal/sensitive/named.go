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
	if len(name) < 2 || len(name) > 64 {
		return namesNothing
	}
	parts := words(name)
	if len(parts) == 0 {
		return namesNothing
	}
	last := parts[len(parts)-1]
	isCommunityString := parts[0] == "snmp" || last == "string"
	switch {
	case last == "nopasswd":
	case strings.HasSuffix(last, "password"), strings.HasSuffix(last, "passwd"),
		among(last, " pw pwd pswd passwort kennwort wachtwoord passphrase passcode requirepass masterauth sshpass "+
			"storepass keypass bindpw rootpw "),
		last == "pass" && len(parts) > 1 && strings.Contains(name, "_"):
		return namesPassword
	case among(last, " secret token apikey secretkey accesskey authtoken apitoken psk sig rocommunity rwcommunity "),
		name == "pass",
		last == "key" && len(parts) > 1 && among(parts[len(parts)-2], " api secret access private account auth "+
			"client master license licence encryption signing app application shared admin subscription unseal "+
			"preshared wpa wifi recovery activation product service write ingest "):
		return namesKey
	case slices.Contains(parts, "community") && isCommunityString:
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
		if among(s.lower[start:end], " key community string ") && start-previous < 24 {
			name = s.text[previous:end]
		}
		previous = start
		isInPath := start > 0 && s.text[start-1] == '/'
		isLast := end == len(s.text)
		if start < covered || isHandle(s.text[start:]) || isInPath || isLast {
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
	for _, one := range [...]string{"=>", ":=", "=", ":", "is ", ">"} {
		if strings.HasPrefix(s.text[at:], one) {
			sign = one
			break
		}
	}
	from, to := s.valueAt(at + len(sign))
	if tag := strings.Index(s.text[from:to], "</"); sign == ">" && tag >= 0 {
		to = from + tag
	} else if sign == ">" {
		return 0
	}
	value := s.text[from:to]
	if len(value) < 3 || placeholder(value) {
		return 0
	}
	var secret bool
	switch sign {
	case "":
		isLikePassword := kind == namesPassword && generated(value) && count(value, isDigit) > 0 &&
			!strings.ContainsAny(value, "/-")
		secret = isLikePassword || isCode(value)
	case "is ":
		secret = generated(value)
	case ":":
		next := skip(s.text, to, func(c byte) bool { return c == ' ' || c == '"' || c == '\'' })
		isMarkedOff := next > to && s.text[to] != ' '
		endsThere := next == len(s.text) || s.text[next] == '\n' || s.text[next] == '\r' || isMarkedOff
		isWholePassword := kind == namesPassword && endsThere
		secret = generated(value) || isWholePassword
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
	isQuoted := from < len(text) && (text[from] == '"' || text[from] == '\'')
	if isQuoted {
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
	case isExpression(value), namesAnother(value):
		return true
	case value[0] == '$':
		return len(value) > 1 &&
			(value[1] == '{' || value[1] == '(' || all(value[1:], isName) && count(value, isDigit) < 2)
	case value[0] == '/' || value[0] == '~' || strings.HasPrefix(value, "./"):
		return wordy(value)
	case strings.IndexByte("<{[%", value[0]) >= 0:
		return !generated(strings.Trim(value, "<>{}[]%"))
	}
	isVariableName := all(value, isVariable) && strings.Contains(value, "_")
	isURL := strings.HasPrefix(lower, "http") && strings.Contains(lower, "://")
	return isVariableName || isURL || strings.HasPrefix(lower, "your") || strings.HasPrefix(lower, "env:")
}

// isCode reports whether a value is like a licence or recovery key: four or more groups of capitals and digits.
func isCode(value string) bool {
	groups := strings.Split(value, "-")
	isUneven := func(group string) bool { return len(group) != len(groups[0]) || len(group) < 4 }
	return len(groups) >= 4 && !slices.ContainsFunc(groups, isUneven) &&
		count(value, isLower) == 0 && count(value, isDigit) > 0 && all(value, isName)
}

// isExpression reports whether a value is code that fetches the secret, such as os.getenv("X") or var.db_password.
func isExpression(value string) bool {
	end := skip(value, 0, func(c byte) bool { return isLetter(c) || c == '_' || c == '.' })
	first, _, isDotted := strings.Cut(asciiLower(value[:end]), ".")
	isCall := end > 2 && end < len(value) && (value[end] == '(' || value[end] == '[') &&
		(end+1 == len(value) || strings.IndexByte(`'")]`, value[end+1]) >= 0 || isDotted)
	isSetting := isDotted && among(first, " os process env var vars local data self this config cfg conf settings "+
		"secrets args options opts params props request ")
	return isCall || isSetting
}

// namesAnother reports whether a value is the name of a secret, such as oracle_pwd or db-credentials.
func namesAnother(value string) bool {
	isPart := func(c byte) bool { return isLower(c) || c == '_' || c == '-' }
	at := strings.LastIndexAny(value, "_-")
	return at > 0 && all(value, isPart) &&
		among(value[at+1:], " pw pwd password passwd secret secrets token key credentials creds name file path ")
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
	mixesInDigits := digits > 0 && letters >= 3
	mixesCases := count(word[1:], isUpper) >= 2 && count(word, isLower) >= 4
	return mixesInDigits || digits == len(word) || strings.ContainsAny(word[:len(word)-1], "!@#$%^&*+") || mixesCases
}
