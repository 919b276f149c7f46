package sensitive

import (
	"strings"
)

// A word is a stretch of text between spaces, without the quotes and brackets around it.
type word struct {
	text, lower string
	start       int
	// isQuoted is set if it stood in quotes, and endsClause if a mark such as a full stop came after it.
	isQuoted, endsClause bool
}

func (w word) end() int { return w.start + len(w.text) }

// after is the rest of a word, from some place in it on.
func (w word) after(n int) word {
	rest := word{text: w.text[n:], lower: w.lower[n:], start: w.start + n}
	if quote := skip(rest.text, 0, isQuote); quote > 0 {
		return rest.after(quote)
	}
	return rest
}

func isQuote(c byte) bool { return c == '"' || c == '\'' || c == '`' }

func (s *scanner) wordAt(start, end int) word {
	isClosing := func(c byte) bool { return isQuote(c) || strings.IndexByte(")],.;", c) >= 0 }
	from, to := skip(s.text[:end], start, func(c byte) bool { return isQuote(c) || c == '(' || c == '[' }), end
	for to > from && isClosing(s.text[to-1]) {
		to--
	}
	return word{
		text: s.text[from:to], lower: s.lower[from:to], start: from,
		isQuoted:   from > start && strings.IndexByte(`"'`, s.text[from-1]) >= 0,
		endsClause: strings.ContainsAny(s.text[to:end], ".;"),
	}
}

// reach is how many words after a tool's name, or after "password", are looked at.
const reach = 16

// phrases finds the passwords that the words before them give away: on a command line, or in a sentence.
func (s *scanner) phrases() {
	for line, lineEnd := range runs(s.text, func(c byte) bool { return c != '\n' }) {
		var all []word
		for start, end := range runs(s.text[line:lineEnd], func(c byte) bool { return !isSpace(c) }) {
			start, end = line+start, line+end
			// Two texts in quotes may have only a comma between them.
			if comma := strings.Index(strings.ReplaceAll(s.text[start:end], `"`, "'"), "','"); comma > 0 {
				all, start = append(all, s.wordAt(start, start+comma+1)), start+comma+2
			}
			all = append(all, s.wordAt(start, end))
		}
		for i, w := range all {
			if len(w.text) > 200 {
				continue
			}
			rest := all[i+1 : min(len(all), i+1+reach)]
			s.commandLine(w, rest)
			s.sentence(w, rest)
			s.passwordHash(w)
		}
	}
}

func (s *scanner) password(w word) { s.guess(sure, "a password", w.start, w.end()) }

func (s *scanner) passwordHash(w word) {
	for _, scheme := range [...]string{"$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$", "$argon2"} {
		if at := strings.Index(w.text, scheme); at >= 0 && len(w.text)-at >= 24 {
			s.guess(sure, "the hash of a password", w.start+at, w.end())
		}
	}
}

// loginWords come before a user's name and its password.
const loginWords = " login logins logon log sign signin creds credential credentials auth basic_auth basicauth " +
	"httpbasicauth account user username user/pass user/password username/password bmc ipmi idrac ilo "

func (s *scanner) sentence(first word, rest []word) {
	name := strings.TrimSuffix(strings.TrimRight(first.lower, ":"), "'s")
	if open := max(strings.IndexByte(first.lower, '='), strings.LastIndexByte(first.lower, '(')); open > 0 {
		// As in auth=("ops", "secret") and HTTPBasicAuth("ops", "secret").
		name = strings.TrimSuffix(first.lower[:open], "=")
		name = name[strings.LastIndexAny(name, ".=(")+1:]
		rest = append([]word{first.after(open + 1)}, rest...)
	}
	switch {
	case first.endsClause:
	case among(name, loginWords) || strings.HasSuffix(name, "_auth") || strings.HasSuffix(name, "_creds"):
		s.pairIn(rest[:min(len(rest), 7)])
	case nameOf(name) == namesPassword ||
		among(name, " pass passwords secret psk community passe mdp contraseña senha hasło lösenord пароль "):
		s.passwordIn(first, rest[:min(len(rest), 9)])
	case first.text == "PIN" || first.text == "PIN:":
		s.pinIn(rest[:min(len(rest), 6)])
	case name == "identified" && len(rest) > 1 && rest[0].lower == "by" && rest[1].isQuoted && isValue(rest[1].text):
		s.password(rest[1])
	case among(name, " admin root administrator ") && len(rest) > 1 && rest[0].text == "/" && isStrong(rest[1].text):
		s.password(rest[1])
	default:
		s.joinedPair(first)
	}
}

// joinedPair finds root:secret, and anyone's name:secret@host.
func (s *scanner) joinedPair(w word) {
	user, _, isPair := strings.Cut(strings.Replace(w.lower, "/", ":", 1), ":")
	if !isPair || !isUser(user) {
		return
	}
	value := w.after(len(user) + 1)
	at := strings.LastIndexByte(value.text, '@')
	if at > 0 && w.text[len(user)] == ':' && hasTopLevelDomain(value.lower) {
		if user != "mailto" && looksLikePassword(value.text[:at]) {
			s.guess(sure, "a password", value.start, value.start+at)
		}
	} else if among(user, " admin root administrator ") && isStrong(value.text) {
		s.password(value)
	}
}

func (s *scanner) pinIn(clause []word) {
	for i, w := range clause {
		isAnnounced := i == 0 || clause[i-1].lower == "is" || strings.HasSuffix(clause[i-1].text, ":")
		if isAnnounced && all(w.text, isDigit) && len(w.text) >= 4 && len(w.text) <= 8 {
			s.guess(namedAsKey, "a PIN", w.start, w.end())
		}
	}
}

// pairIn finds "admin / secret", "admin:secret", "admin and secret", or two words in quotes.
func (s *scanner) pairIn(clause []word) {
	for i, w := range clause {
		at := strings.IndexAny(w.text, ":/")
		isJoined := at > 0 && isUser(w.text[:at]) && looksLikePassword(w.text[at+1:])
		followsJoiner := i > 0 && among(clause[i-1].lower, " / : and with ") && isStrong(w.text)
		followsUser := i > 1 && clause[i-1].text == "/" &&
			(looksLikePassword(w.text) || isCapitals(clause[i-2].text, w.text))
		followsQuote := i == 1 && w.isQuoted && isQuote(s.text[clause[0].start-1]) && generated(w.text) &&
			isValue(w.text)
		follows := followsJoiner || followsUser || followsQuote
		switch {
		case isJoined:
			s.password(w.after(at + 1))
		case follows:
			s.password(w)
		}
		if w.endsClause {
			return
		}
	}
}

// isCapitals is for the passwords that makers print on a server's tag, beside a user such as ADMIN.
func isCapitals(user, password string) bool {
	return among(asciiLower(user), " admin root administrator userid ") && len(password) >= 8 &&
		all(password, isAlnum) && count(password, isLower) == 0 && password != "PASSWORD"
}

func isUser(name string) bool {
	return all(name, func(c byte) bool { return isHost(c) || c == '@' || c == '\\' }) &&
		!among(asciiLower(name), " http https secret reef arn sha256 ")
}

// passwordIn finds the value in "password for the BMC is secret". After a word that often means something else,
// only a strong one counts.
func (s *scanner) passwordIn(name word, clause []word) {
	isVague := among(strings.TrimRight(name.lower, ":"), " secret community pass ")
	for i, w := range clause {
		isAnnounced := i > 0 && announces(clause[i-1]) || i == 0 && announces(name)
		standsOut := !isVague && hasSymbol(w.text)
		isExpected := isAnnounced || i == 0
		isMeant := isExpected || standsOut
		switch {
		case isExpected && !isVague && w.isQuoted && isValue(s.wholeQuote(w).text):
			s.password(s.wholeQuote(w))
			return
		case isStrong(w.text) && isMeant,
			isAnnounced && !isVague && looksLikePassword(w.text):
			s.password(w)
			return
		case w.endsClause:
			return
		}
	}
}

// announces reports whether a word is one that comes straight before a value.
func announces(w word) bool {
	return among(w.lower, " is was to now still remains ist lautet est es = - – — -> ") ||
		strings.HasSuffix(w.text, ":")
}

// isValue reports whether a word could be the secret itself, and not a flag, a variable or a path.
func isValue(text string) bool { return len(text) >= 3 && text[0] != '-' && !placeholder(text) }

// looksLikePassword tells hunter22 from words, dates, paths, hosts and the names of standards.
func looksLikePassword(text string) bool {
	digits, letters := count(text, isDigit), count(text, isLetter)
	isStandard := among(asciiLower(text[:skip(text, 0, isLetter)]), " sha aes rsa base pbkdf argon ed rfc iso "+
		"oauth saml fido ubuntu debian python windows utf tls ")
	isLowerName := all(text, func(c byte) bool { return isLower(c) || isDigit(c) || c == '-' || c == '_' }) &&
		strings.ContainsAny(text, "-_")
	isFileName := among(text[strings.LastIndexByte(text, '.')+1:], fileExtensions)
	isMixed := digits > 0 || hasSymbol(text)
	hasLength := len(text) >= 7 && len(text) <= 64
	hasLetters := letters >= 4 && count(text, isLower) > 0
	isName := isStandard || isLowerName || isFileName || hasTopLevelDomain(asciiLower(text))
	return hasLength && hasLetters && isMixed && isValue(text) && !isName && !strings.ContainsAny(text, "/:()[]<>")
}

func hasSymbol(text string) bool { return strings.ContainsAny(text, "!@#$%^&*+?~") }

// isStrong is for a password of which less is said: it mixes digits with symbols, or with both cases throughout.
func isStrong(text string) bool {
	changes := 0
	for range runs(text, isDigit) {
		changes++
	}
	alternates := changes > 1 && all(text, isAlnum)
	isVaried := hasSymbol(text) || alternates
	return looksLikePassword(text) && len(text) >= 8 && changes > 0 && isVaried
}
