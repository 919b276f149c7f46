package sensitive

import (
	"slices"
	"strings"
)

func (s *scanner) kubeconfig() {
	for _, marker := range [...]string{
		"certificate-authority-data", "client-certificate-data", "client-key-data", "current-context:",
	} {
		if i := strings.Index(s.lower, marker); i >= 0 {
			s.add(Endpoint, "a kubeconfig", 0, len(s.text))
			return
		}
	}
	namesKind := strings.Contains(s.text, "kind: Config") || strings.Contains(s.text, `"Config"`)
	isPasted := strings.Contains(s.lower, "clusters") && namesKind
	isItsKindField := s.text == "Config" && strings.HasSuffix(s.field, "kind")
	if isPasted || isItsKindField {
		s.add(Endpoint, "a kubeconfig", 0, len(s.text))
	}
}

func (s *scanner) urls() {
	for at := 0; ; {
		i := strings.Index(s.text[at:], "://")
		if i < 0 {
			return
		}
		i += at
		start := i
		isOfScheme := func(c byte) bool { return isAlnum(c) || c == '+' }
		for start > at && isOfScheme(s.text[start-1]) {
			start--
		}
		authority := skip(s.text, i+3, func(c byte) bool { return !isSpace(c) && strings.IndexByte(`/"<>`, c) < 0 })
		end := skip(s.text, authority, func(c byte) bool { return !isSpace(c) && strings.IndexByte(`"<>),`, c) < 0 })
		// A URL may carry another in its query, and that one is judged by itself.
		if inner := strings.Index(s.text[authority:end], "://"); inner >= 0 {
			end = authority + max(0, strings.LastIndexFunc(s.text[authority:authority+inner], func(r rune) bool {
				return r > 'z' || !isAlnum(byte(r))
			}))
		}
		s.links = append(s.links, [2]int{start, end})
		s.url(start, i+3, authority, end)
		at = max(end, i+3)
	}
}

func (s *scanner) url(start, hostStart, hostEnd, end int) {
	scheme := s.lower[start : hostStart-3]
	if i := strings.LastIndexByte(s.text[hostStart:hostEnd], '@'); i >= 0 {
		user, password, has := strings.Cut(s.text[hostStart:hostStart+i], ":")
		hasPassword := has && password != "" && !placeholder(password)
		isToken := !has && len(user) >= 20 && generated(user)
		if hasPassword || isToken {
			s.add(Secret, "a credential in a URL", hostStart, hostStart+i)
		}
		hostStart += i + 1
	}
	host := s.lower[hostStart:skip(s.lower, hostStart, isHost)]
	rest := s.lower[hostStart+len(host) : max(end, hostStart+len(host))]
	host = strings.TrimRight(host, ".")
	isWebhook := host == "hooks.slack.com" || strings.HasPrefix(rest, "/api/webhooks/") ||
		strings.HasSuffix(host, ".webhook.office.com")
	if len(rest) > 30 && isWebhook {
		s.add(Secret, "a webhook URL", hostEnd, end)
	}
	hasPort := len(rest) > 1 && rest[0] == ':' && isDigit(rest[1])
	lacksHost := host == "" && !strings.HasPrefix(rest, "[")
	switch {
	case scheme == "" || scheme == "file" || lacksHost:
	case scheme != "http" && scheme != "https":
		s.add(Endpoint, "a storage, database or service URL", start, end)
	case isIPv4(host) || !strings.Contains(host, ".") || hasPort:
		s.add(Endpoint, "the URL of a host", start, end)
	case strings.HasPrefix(host, "api.") && strings.HasPrefix(rest, "/doc"):
	case isServiceHost(host), !isDocument(host, rest) && s.isServed(start, host, rest):
		s.add(Endpoint, "the URL of a service", start, end)
	}
}

// isDocument reports whether a web address is that of a page to read: a manual, a price, a ticket, some source.
func isDocument(host, path string) bool {
	first, _, _ := strings.Cut(host, ".")
	isAboutDocuments := func(word string) bool {
		return among(word, " doc docs documentation manual manuals guide guides reference wiki help support kb blog "+
			"pricing prices price product products issues issue browse ticket tickets pull merge blob tree pdf html "+
			"spec specs learn developer developers readthedocs runbook runbooks download downloads "+
			"releases schema schemas ")
	}
	return among(first, " www www2 github status jira confluence console portal ") ||
		strings.HasSuffix(host, ".github.io") ||
		slices.ContainsFunc(words(host+path), isAboutDocuments)
}

// isServed reports whether a web address is that of an API, or of a team's own service.
func (s *scanner) isServed(start int, host, path string) bool {
	segment, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimRight(path, ".;"), "/"), "/")
	isVersion := len(segment) > 1 && len(segment) <= 8 && segment[0] == 'v' && isDigit(segment[1]) &&
		!strings.Contains(segment, ".")
	isNamed := s.nearest(start, 4, " endpoint endpoints api base uri host server webhook gateway proxy bucket "+
		"console dashboard ui runs running hosted served lives reachable "+services,
		" docs documentation manual guide reference pricing prices see website homepage site page "+
			"link links source ") == 0
	isNamedSubdomain := isNamed && strings.Count(host, ".") >= 2
	return isVersion || among(segment, " api graphql rpc metrics healthz webhook ") || isOwnHost(host) ||
		isNamedSubdomain
}
