// Package sensitive finds secrets and endpoints in text, in a time that grows only with its length.
package sensitive

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Class is what a match is.
type Class uint8

// The two things that must not be inline.
const (
	Secret Class = iota + 1
	Endpoint
)

// Match is one secret or endpoint. It never holds the matched text.
type Match struct {
	Class Class
	// What names the kind for a message, with its article: "an AWS access key".
	What string
	// Start and End are byte offsets in the scanned text.
	Start, End int
	// IsCertain is set for a provider's key, a private key, and a credential in a URL.
	IsCertain bool
	basis     basis
}

// A basis is what a match rests on, from the weakest to the strongest.
type basis uint8

const (
	// longHex is also true of hashes.
	longHex basis = iota
	// looksGenerated is also true of some ids.
	looksGenerated
	// namedAsKey is also true of a setting such as max_token=128000.
	namedAsKey
	// sure is a provider's shape, a private key, a credential in a URL, or a password.
	sure
)

// Scan returns every secret and endpoint in text, in order. Matches of one class never overlap.
// field is the path of JSON keys under which the text stands, joined by slashes, or "".
func Scan(field, text string) []Match {
	if len(text) < 3 {
		return nil
	}
	s := scanner{field: field, text: text, lower: asciiLower(text)}
	s.privateKeys()
	s.kubeconfig()
	s.urls()
	s.cloudIDs()
	s.providerTokens()
	s.namedValues()
	s.phrases()
	s.recoveryCodes()
	s.pingURLs()
	s.pastedIntoHandles()
	s.randomStrings()
	s.addresses()
	return s.merged()
}

// Redact returns text with every secret replaced by "[redacted]".
func Redact(text string) string { return redact(text, longHex) }

// RedactLabel is Redact for a label that only people read, and that may well be a hash.
func RedactLabel(text string) string { return redact(text, looksGenerated) }

// RedactSure is Redact for the secrets that are no guess. It suits names, which often look random.
func RedactSure(text string) string { return redact(text, sure) }

// DigestIfSure is for a key that must stay apart from others. If it holds a sure secret, all of it becomes a digest.
func DigestIfSure(key string) string {
	if RedactSure(key) == key {
		return key
	}
	digest := sha256.Sum256([]byte(key))
	return fmt.Sprintf("redacted-%x", digest[:8])
}

// RedactNamed is RedactSure, and also replaces a value that is given under a name such as "token".
func RedactNamed(text string) string { return redact(text, namedAsKey) }

func redact(text string, least basis) string {
	var out strings.Builder
	at := 0
	for _, m := range Scan("", text) {
		// A small number under a name such as max_token is a setting.
		isSetting := least > longHex && m.basis < sure && m.End-m.Start < 10 && all(text[m.Start:m.End], isDigit)
		if m.Class == Secret && m.basis >= least && !isSetting {
			out.WriteString(text[at:m.Start] + "[redacted]")
			at = m.End
		}
	}
	if at == 0 {
		return text
	}
	return out.String() + text[at:]
}

type scanner struct {
	field, text string
	// lower is text with its ASCII letters lowered, so that offsets agree.
	lower string
	found []Match
	// links are the URLs, in order. Their paths are full of ids that look random or like addresses.
	links [][2]int
	// ids are likewise the names that clouds give their resources.
	ids [][2]int
}

func (s *scanner) add(class Class, what string, start, end int) {
	s.found = append(s.found, Match{class, what, start, end, class == Secret, sure})
}

// guess adds a secret that may be none.
func (s *scanner) guess(on basis, what string, start, end int) {
	s.found = append(s.found, Match{Secret, what, start, end, false, on})
}

func (s *scanner) inLinkOrID(at int) bool { return within(s.links, at) || within(s.ids, at) }

func within(spans [][2]int, at int) bool {
	i, _ := slices.BinarySearchFunc(spans, at, func(span [2]int, at int) int { return span[1] - at - 1 })
	return i < len(spans) && spans[i][0] <= at
}

// cloudIDs finds those of AWS, Oracle, Azure and Google, which name a resource and lead nowhere.
func (s *scanner) cloudIDs() {
	isInWord := func(c byte) bool { return !isSpace(c) && strings.IndexByte(`"'(),=`, c) < 0 }
	for start, end := range runs(s.lower, isInWord) {
		word := s.lower[start:end]
		host, _, _ := strings.Cut(strings.TrimPrefix(word, "//"), "/")
		switch {
		case strings.HasPrefix(word, "arn:") && strings.Count(word, ":") >= 5,
			strings.HasPrefix(word, "ocid") && strings.Count(word, ".") >= 4,
			strings.HasPrefix(word, "/subscriptions/"), strings.HasPrefix(word, "/providers/"),
			strings.HasPrefix(word, "projects/"),
			strings.HasPrefix(word, "//") && strings.HasSuffix(host, ".googleapis.com"):
			s.ids = append(s.ids, [2]int{start, end})
		}
	}
}

// merged joins overlapping matches of a class. Where two start together the earlier rule, the more specific, names it.
func (s *scanner) merged() (out []Match) {
	slices.SortStableFunc(s.found, func(a, b Match) int { return a.Start - b.Start })
	last := [...]int{Secret: -1, Endpoint: -1}
	for _, m := range s.found {
		if i := last[m.Class]; i >= 0 && m.Start < out[i].End {
			out[i].End = max(out[i].End, m.End)
			out[i].basis = max(out[i].basis, m.basis)
			out[i].IsCertain = out[i].IsCertain || m.IsCertain
			continue
		}
		last[m.Class] = len(out)
		out = append(out, m)
	}
	return out
}
