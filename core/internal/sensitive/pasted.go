package sensitive

import (
	"slices"
	"strings"
	"time"
)

// pingWords are in the host or the path of an address that a job calls to say that it is alive.
const pingWords = " ping heartbeat heartbeats push checkin nosnch cronitor statuscake honeybadger cron "

// pingURLs finds the key in such an address, with which anyone could report a dead job alive. It needs no scheme.
func (s *scanner) pingURLs() {
	isInURL := func(c byte) bool { return !isSpace(c) && strings.IndexByte(`"'<>(),`, c) < 0 }
	for start, end := range runs(s.text, isInURL) {
		url := s.text[start:end]
		_, afterScheme, hasScheme := strings.Cut(url, "://")
		if hasScheme {
			url = afterScheme
		}
		host, path, hasPath := strings.Cut(url, "/")
		name, _, _ := strings.Cut(asciiLower(host), ":")
		isLink := hasScheme || hasTopLevelDomain(name) || strings.HasSuffix(name, ".link")
		if hasPath && isLink {
			s.pingKey(host, path, end-len(path))
		}
	}
}

// pingKey takes the path that starts at a place in the text.
func (s *scanner) pingKey(host, path string, at int) {
	isPing := func(text string) bool {
		return slices.ContainsFunc(words(text), func(w string) bool { return among(w, pingWords) })
	}
	followsPing := isPing(host)
	for start, end := range runs(path, isName) {
		part := path[start:end]
		if followsPing && isPingKey(part) && !isDocument(asciiLower(host), asciiLower(path[:start])) {
			s.guess(namedAsKey, "a ping URL", at+start, at+end)
			return
		}
		followsPing = followsPing || among(asciiLower(part), pingWords)
	}
}

func isPingKey(part string) bool {
	mixesInDigits := count(part, isDigit) > 0 && count(part, isLetter) > 0
	mixesCases := count(part, isUpper) > 1 && count(part, isLower) > 1
	isRandom := (mixesInDigits || mixesCases) && !wordy(part) && !isCamelCase(part)
	isLongAndRandom := len(part) >= 10 && isRandom
	return isUUID(part) || isLongAndRandom
}

// recoveryWords come before "codes" where those open an account that has lost its second factor.
const recoveryWords = " recovery backup scratch emergency rescue 2fa mfa otp totp "

// recoveryCodes finds those that follow their name, or stand in a field that has it.
func (s *scanner) recoveryCodes() {
	field := words(s.field)
	if n := len(field); n >= 2 && among(field[n-1], " code codes ") && among(field[n-2], recoveryWords) {
		s.codesFrom(0)
	}
	for start, end := range runs(s.lower, isLetter) {
		if among(s.lower[start:end], " code codes ") && s.nearest(start, 2, recoveryWords) == 0 {
			s.codesFrom(end)
		}
	}
}

// codesFrom finds a list of codes that starts within a few words. One that stands alone must be announced,
// since it could be a ticket or a shelf.
func (s *scanner) codesFrom(at int) {
	const reach, mostWords = 2048, 8
	text := s.text[at:min(len(s.text), at+reach)]
	first, last, codes, wordsBefore := 0, 0, 0, 0
	for _, code := range codeWords(text) {
		word := text[code[0]:code[1]]
		isNumbering := len(word) <= 2 && all(word, isDigit)
		if isRecoveryCode(word) {
			if codes == 0 {
				first = code[0]
			}
			last, codes = code[1], codes+1
		} else if !isNumbering && word != "-" && word != "and" {
			wordsBefore++
			if codes > 0 || wordsBefore > mostWords {
				break
			}
		}
	}
	before := strings.TrimRight(asciiLower(text[:first]), " \t\r\n\"'`")
	isAnnounced := before == "" || before == " is" || strings.HasSuffix(before, ":") || strings.HasSuffix(before, "=")
	isAnnouncedCode := codes == 1 && isAnnounced
	if codes > 1 || isAnnouncedCode {
		s.guess(namedAsKey, "recovery codes", at+first, at+last)
	}
}

// codeWords are the starts and ends of a text's words. Groups of four digits that follow each other are one.
func codeWords(text string) (spans [][2]int) {
	followsGroup := false
	for start, end := range runs(text, isName) {
		isGroup := end-start == 4 && all(text[start:end], isDigit)
		if isGroup && followsGroup && spans[len(spans)-1][1] == start-1 {
			spans[len(spans)-1][1] = end
		} else {
			spans = append(spans, [2]int{start, end})
		}
		followsGroup = isGroup
	}
	return spans
}

func isRecoveryCode(word string) bool {
	_, notDate := time.Parse(time.DateOnly, word)
	prefix, number, _ := strings.Cut(word, "-")
	isTicket := all(prefix, isUpper) && all(number, isDigit)
	isUnlikeWords := !wordy(word) || isInEvenGroups(word)
	return len(word) >= 8 && count(word, isDigit) > 0 && notDate != nil && !isTicket && isUnlikeWords
}

func isInEvenGroups(word string) bool {
	groups := strings.Split(word, "-")
	return len(groups) > 1 && !slices.ContainsFunc(groups, func(g string) bool { return len(g) != len(groups[0]) })
}

// pastedIntoHandles finds a secret that stands in a secret: handle in the place of its name.
func (s *scanner) pastedIntoHandles() {
	const scheme = "secret:"
	for start, end := range runs(s.text, func(c byte) bool { return !isSpace(c) }) {
		if !strings.HasPrefix(s.text[start:end], scheme) {
			continue
		}
		start += len(scheme)
		handle, previous := strings.TrimRight(s.text[start:end], `.,;)"'`), ""
		for from, to := range runs(handle, func(c byte) bool { return strings.IndexByte("/#=:", c) < 0 }) {
			isAssigned := from > 0 && (handle[from-1] == '=' || handle[from-1] == ':')
			if isPasted(handle[from:to], previous, isAssigned) {
				s.guess(namedAsKey, "a secret in the place of its handle", start+from, start+len(handle))
				break
			}
			previous = handle[from:to]
		}
	}
}

// isPasted tells a secret from a name such as k8s-prod01 or GpuNode7. It asks less after a part such as "password".
func isPasted(part, previous string, isAssigned bool) bool {
	isNamed := nameOf(previous) != namesNothing || among(asciiLower(previous), secretWords)
	isHash := len(part) >= 24 && all(part, isHex) && count(part, isLetter) > 0
	hasCapitals := count(part, isUpper) > 0
	switch {
	case isHash, looksRandom(part, true), looksLikePassword(part) && hasSymbol(part) && count(part, isDigit) > 0:
		return true
	case isNamed:
		isPassword := hasCapitals && looksLikePassword(part) && all(part, isAlnum)
		isAssignedValue := isAssigned && isValue(part)
		return isUUID(part) || isAssignedValue || isPassword
	}
	return hasCapitals && isStrong(part) && !isCamelCase(part) && !wordy(part)
}
