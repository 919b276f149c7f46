package sensitive

import "strings"

// A shape is how a provider's keys begin, and how many characters follow at the least.
type shape struct {
	prefixes string
	rest     int
	// upper is set where the rest is one word of capitals and digits, exactly that long.
	upper bool
	what  string
}

var shapes = [...]shape{
	{"SCW", 17, true, "a Scaleway access key"},
	{"AKIA ASIA ABIA ACCA", 16, true, "an AWS access key"},
	{"ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", 20, false, "a GitHub token"},
	{"glpat- gldt- glrt- glptt- glcbt- GR1348941", 18, false, "a GitLab token"},
	{"hvs. hvb. hvr.", 20, false, "an OpenBao or Vault token"},
	{"xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", 16, false, "a Slack token"},
	{"sk_live_ sk_test_ rk_live_ rk_test_ whsec_", 16, false, "a Stripe key"},
	{"AIza ya29. GOCSPX-", 24, false, "a Google key"},
	{"sk- gsk_ xai- r8_ pplx- nvapi-", 24, false, "a model provider's key"},
	{"hf_ api_org_", 28, false, "a Hugging Face token"},
	{"npm_ pypi- dckr_pat_ rubygems_", 24, false, "a package registry's token"},
	{"dop_v1_ doo_v1_ dor_v1_", 32, false, "a DigitalOcean token"},
	{"berth_", 26, true, "a berth token"},
	{"AGE-SECRET-KEY-1", 40, false, "an age secret key"},
	{"SG. key- shpat_ shpss_ glsa_ glc_ tskey- dapi dp.pt. dp.st. lin_api_ sntrys_ PMAK- ATATT LTAI wandb_v1_ rpa_", 20, false, "a service's API key"},
}

// providerTokens finds keys by their prefix, wherever they stand: in a URL and in a handle too.
func (s *scanner) providerTokens() {
	for start, end := range runs(s.text, isHost) {
		for i := start; end-i >= 20; i++ {
			if i > start && isAlnum(s.text[i-1]) {
				continue
			}
			if what := tokenAt(s.text[i:end]); what != "" {
				s.add(Secret, what, i, i+len(strings.TrimRight(s.text[i:end], ".")))
				break
			}
		}
	}
}

func tokenAt(word string) string {
	// No prefix needs more to be told apart, and a long word then costs no more than a short one.
	head := word[:min(len(word), 96)]
	if strings.HasPrefix(word, "eyJ") && (len(head) == 96 || strings.Contains(head[10:], ".")) {
		return "a JSON Web Token"
	}
	if rest, ok := strings.CutPrefix(head, "s."); ok && skip(rest, 0, isAlnum) >= 24 && !wordy(rest[:24]) {
		return "an OpenBao or Vault token"
	}
	for _, sh := range &shapes {
		if strings.IndexByte(sh.prefixes, word[0]) < 0 {
			continue
		}
		for prefix := range strings.SplitSeq(sh.prefixes, " ") {
			if rest, ok := strings.CutPrefix(head, prefix); ok && sh.fits(rest) {
				return sh.what
			}
		}
	}
	return ""
}

func (sh shape) fits(rest string) bool {
	if sh.upper {
		n := skip(rest, 0, isAlnum)
		return n >= sh.rest && n <= sh.rest+3 && count(rest[:n], isLower) == 0
	}
	longest := 0
	for start, end := range runs(rest, isAlnum) {
		longest = max(longest, end-start)
	}
	// A name such as key-rotation-policy-for-backups has short pieces, all in lower case.
	return len(rest) >= sh.rest && (longest >= 16 || longest >= 6 && count(rest, isUpper) >= 4 && !wordy(rest))
}

func (s *scanner) privateKeys() {
	for _, marker := range [...]string{"private key-----", "private key block-----", "private key ----", "putty-user-key-file-"} {
		// The body may be wrapped or cut anywhere, so the match runs to the end of the text.
		if i := strings.Index(s.lower, marker); i >= 0 {
			s.add(Secret, "a private key", max(0, strings.LastIndex(s.lower[:i], "-----begin")), len(s.text))
		}
	}
}

const (
	secretWords = " secret secrets key keys token tokens password passwd pwd passphrase apikey credential credentials bearer auth authorization sk pat "
	idWords     = " id ids uuid guid project organization organisation org tenant subscription account zone instance volume serial sn sku order invoice " +
		"commit revision rev sha sha1 sha256 sha512 md5 digest hash checksum fingerprint etag image build rsa ed25519 nistp256 nistp384 public pubkey mig gpu wwn "
)

// randomStrings finds what has no known prefix. A UUID or a hash is told from a key by the words before it.
func (s *scanner) randomStrings() {
	isBase64 := func(c byte) bool { return isName(c) || c == '+' || c == '/' }
	for start, end := range runs(s.text, isBase64) {
		if end-start < 16 || s.inLink(start) {
			continue
		}
		word := s.text[start:end]
		context := s.nearest(start, 4, secretWords, idWords)
		named, harmless := context == 0 && !isHandle(s.text[max(0, start-7):end]), context == 1
		switch {
		case isUUID(word):
			if named || !harmless && strings.Join(s.following(end, 4), " ") == "is the secret key" {
				s.guess(namedAsKey, "a UUID used as a secret key", start, end)
			}
		case all(word, isHex):
			mixed := count(word, isDigit) > 0 && count(word, isLetter) > 0
			if mixed && (named && len(word) >= 24 || !harmless && len(word) >= 32 && len(word) != 40) {
				s.guess(looksGenerated, "a long random string", start, end)
			}
		case !harmless && looksRandom(word, named):
			s.guess(looksGenerated, "a long random string", start, end)
		}
	}
}

func isUUID(s string) bool {
	return len(s) == 36 && count(s, isHex) == 32 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-'
}

// looksRandom tells generated text from names and part numbers. It asks less where a word such as "key" stands before it.
func looksRandom(word string, named bool) bool {
	longest, changes := "", 0
	for start, end := range runs(word, isAlnum) {
		if end-start > len(longest) {
			longest = word[start:end]
		}
		for i := start + 1; i < end; i++ {
			if isDigit(word[i]) != isDigit(word[i-1]) || isUpper(word[i]) != isUpper(word[i-1]) {
				changes++
			}
		}
	}
	least := 24
	if named {
		least = 16
	}
	if count(longest, isUpper) >= 2 && count(longest, isLower) >= 2 {
		return len(word) >= least && len(longest) >= 12 && changes*5 >= count(word, isAlnum)*2 && !wordy(word)
	}
	return len(longest) >= least+8 && changes*6 >= len(longest) && !all(longest, isHex)
}

// wordy reports whether half the text is runs of lower-case letters that could be words.
func wordy(s string) bool {
	letters := 0
	for start, end := range runs(s, isLower) {
		vowels := count(s[start:end], func(c byte) bool { return strings.IndexByte("aeiouy", c) >= 0 })
		if end-start >= 3 && vowels*5 >= end-start {
			letters += end - start
		}
	}
	return letters*2 >= count(s, isAlnum)
}
