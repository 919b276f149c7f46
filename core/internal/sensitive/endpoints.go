package sensitive

import (
	"net/netip"
	"strconv"
	"strings"
)

// serviceDomains are those under which a cloud serves its customers' resources, never its manuals.
const serviceDomains = " scw.cloud scaleway.app api.scaleway.com amazonaws.com amazonaws.com.cn on.aws " +
	"cloudfront.net awsapprunner.com elasticbeanstalk.com " +
	"googleapis.com run.app cloudfunctions.net appspot.com pkg.dev gcr.io firebaseio.com core.windows.net " +
	"database.windows.net cache.windows.net " +
	"servicebus.windows.net database.azure.com documents.azure.com cloudapp.azure.com openai.azure.com " +
	"vault.azure.net azurecr.io azmk8s.io azurewebsites.net " +
	"digitaloceanspaces.com ondigitalocean.com r2.cloudflarestorage.com backblazeb2.com wasabisys.com " +
	"linodeobjects.com vultrobjects.com " +
	"cloud.ovh.net k8s.ovh.net your-objectstorage.com your-storagebox.de your-server.de exo.io oraclecloud.com " +
	"aliyuncs.com storjshare.io " +
	"appdomain.cloud mongodb.net aivencloud.com neon.tech supabase.co redislabs.com redis-cloud.com upstash.io " +
	"confluent.cloud cloudamqp.com " +
	"snowflakecomputing.com clickhouse.cloud hashicorp.cloud herokuapp.com ts.net home.arpa internal local " +
	"localdomain lan corp intranet svc "

// serviceLabels begin the name of a service on any domain.
const serviceLabels = " minio api db pg postgres postgresql mysql mariadb mongo mongodb redis kafka rabbitmq mq " +
	"broker vault bao openbao k8s kube etcd smtp ldap vpn bastion "

const fileExtensions = " go py js ts c h rs java sh md txt json yaml yml toml tf conf cfg ini log pdf html xml csv " +
	"env sql gz zip png "

func (s *scanner) kubeconfig() {
	for _, marker := range [...]string{
		"certificate-authority-data", "client-certificate-data", "client-key-data", "current-context:",
	} {
		if i := strings.Index(s.lower, marker); i >= 0 {
			s.add(Endpoint, "a kubeconfig", 0, len(s.text))
			return
		}
	}
	if strings.Contains(s.lower, "clusters") &&
		(strings.Contains(s.text, "kind: Config") || strings.Contains(s.text, `"Config"`)) ||
		s.text == "Config" && strings.HasSuffix(s.field, "kind") {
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
		for start > at && (isAlnum(s.text[start-1]) || s.text[start-1] == '+') {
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
		if has && password != "" && !placeholder(password) || !has && len(user) >= 20 && generated(user) {
			s.add(Secret, "a credential in a URL", hostStart, hostStart+i)
		}
		hostStart += i + 1
	}
	host := s.lower[hostStart:skip(s.lower, hostStart, isHost)]
	rest := s.lower[hostStart+len(host) : max(end, hostStart+len(host))]
	host = strings.TrimRight(host, ".")
	if len(rest) > 30 && (host == "hooks.slack.com" || strings.HasPrefix(rest, "/api/webhooks/") ||
		strings.HasSuffix(host, ".webhook.office.com")) {
		s.add(Secret, "a webhook URL", hostEnd, end)
	}
	switch {
	case scheme == "" || scheme == "file" || host == "" && !strings.HasPrefix(rest, "["):
	case scheme != "http" && scheme != "https":
		s.add(Endpoint, "a storage, database or service URL", start, end)
	case isIPv4(host) || !strings.Contains(host, ".") || len(rest) > 1 && rest[0] == ':' && isDigit(rest[1]):
		s.add(Endpoint, "the URL of a host", start, end)
	case strings.HasPrefix(host, "api.") && strings.HasPrefix(rest, "/doc"):
	case isServiceHost(host):
		s.add(Endpoint, "the URL of a service", start, end)
	}
}

func isServiceHost(host string) bool {
	first, rest, _ := strings.Cut(host, ".")
	last := host[strings.LastIndexByte(host, '.')+1:]
	if len(host) > 253 || first == "" || rest == "" || !all(last, isLetter) || among(last, fileExtensions) ||
		among(first, " docs www learn help env settings ") {
		return false
	}
	if strings.Contains(rest, ".") && len(last) > 1 &&
		(first == "s3" || among(strings.TrimRight(first, "0123456789-"), serviceLabels)) {
		return true
	}
	for more := true; more; _, host, more = strings.Cut(host, ".") {
		if among(host, serviceDomains) {
			return true
		}
	}
	return false
}

// addresses finds hosts and IP addresses outside URLs.
func (s *scanner) addresses() {
	if !strings.ContainsAny(s.text, ".:") {
		return
	}
	for start, end := range runs(s.lower, isHost) {
		host := strings.Trim(s.lower[start:end], ".-")
		port, portEnd := s.portAt(end)
		switch {
		case s.inLink(start) || port == 0 && !strings.Contains(host, "."):
		case isIPv4(host):
			if port > 0 || !s.isVersion(start, end) {
				s.add(Endpoint, "an IP address", start, portEnd)
			}
		case isServiceHost(host):
			s.add(Endpoint, "a service's host name", start, portEnd)
		case port > 0 && takesPort(s.text[start:end], port):
			s.add(Endpoint, "a host and port", start, portEnd)
		}
	}
	for start, end := range runs(s.text, func(c byte) bool { return isAlnum(c) || c == ':' }) {
		if isIPv6(s.text[start:end]) && !s.inLink(start) {
			s.add(Endpoint, "an IPv6 address", start, end)
		}
	}
}

func (s *scanner) portAt(at int) (port, end int) {
	if at == len(s.text) || s.text[at] != ':' {
		return 0, at
	}
	digits := strings.TrimRight(s.text[at+1:skip(s.text, at+1, isHost)], ".")
	port, err := strconv.Atoi(digits)
	if err != nil || port < 20 || port > 65535 || digits[0] == '0' {
		return 0, at
	}
	return port, at + 1 + len(digits)
}

// takesPort tells db-01:5432 from postgres:16, ISO9001:2015 and main.go:120.
func takesPort(host string, port int) bool {
	if i := strings.LastIndexByte(host, '.'); i >= 0 {
		return len(host)-i > 2 && all(host[i+1:], isLetter) && !among(host[i+1:], fileExtensions)
	}
	if among(strconv.Itoa(port), " 22 80 ") {
		return isLower(host[0]) && (strings.Contains(host, "host") || strings.ContainsAny(host, "-0123456789"))
	}
	return isLetter(host[0]) && count(host, isLower) > 1 &&
		!among(asciiLower(host), " port ports tcp udp gpu mps mem memory vlan id uid gid ") &&
		(port >= 2222 || among(strconv.Itoa(port), " 389 443 587 636 993 1433 1521 1883 2049 2181 "))
}

func isIPv4(word string) bool {
	if len(word) > 31 || strings.Count(word, ".") < 3 {
		return false
	}
	word, _, _ = strings.Cut(word, "-") // a range
	address, err := netip.ParseAddr(word)
	return err == nil && address.Is4()
}

func (s *scanner) isVersion(start, end int) bool {
	const versionWords = " version versions ver v firmware fw bios release build driver drivers rev revision kernel " +
		"software patch section clause control chapter oid cis idrac ilo upgraded updated "
	switch s.nearest(start, 3, versionWords,
		" at on ip ipv4 address addr host server gateway via subnet dns endpoint ") {
	case 0:
		return true
	case 1:
		return false
	}
	next := s.following(end, 1)
	return len(next) > 0 && among(next[0], " firmware release build driver ")
}

func isIPv6(word string) bool {
	if len(word) > 60 || strings.Count(word, ":") < 2 || count(word, isDigit) == 0 {
		return false
	}
	if label, rest, _ := strings.Cut(word, ":"); label != "" && !all(label, isHex) && rest[0] != ':' {
		word = rest
	}
	if !strings.HasSuffix(word, "::") {
		word = strings.TrimSuffix(word, ":")
	}
	address, err := netip.ParseAddr(word)
	isWWN := len(word) == 23 && word[2] == ':'
	return err == nil && address.Is6() && !isWWN
}
