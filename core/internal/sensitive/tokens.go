package sensitive

import (
	"regexp"
	"strings"
	"sync"
)

// A shape is what a provider's keys look like. The pattern's one group is the part that is random.
type shape struct {
	what    string
	pattern string
}

// In a pattern, R stands for any character that a key may go on with.
var shapes = [...]shape{
	{"a Scaleway access key", `SCW([A-Z0-9]{17,20})(?:[._-]|$)`},
	{"an AWS access key", `A(?:KIA|SIA|BIA|CCA)([A-Z0-9]{16,19})(?:[._-]|$)`},
	{"a GitHub token", `(?:gh[pousr]_|github_pat_)(R{20,})`},
	{"a GitLab token", `(?:gl(?:pat|dt|rt|ptt|cbt)-|GR1348941)(R{18,})`},
	{"an OpenBao or Vault token", `hv[sbr]\.(R{20,})`},
	{"a Slack token", `(?:xox[bparse]|xapp)-(R{16,})`},
	{"a Stripe key", `(?:[sr]k_(?:live|test)|whsec)_(R{16,})`},
	{"a Google key", `(?:AIza|ya29\.|GOCSPX-)(R{24,})`},
	{"a model provider's key", `(?:sk-|gsk_|xai-|r8_|pplx-|nvapi-)(R{24,})`},
	{"a Hugging Face token", `(?:hf|api_org)_(R{28,})`},
	{"a package registry's token", `(?:npm_|pypi-|dckr_pat_|rubygems_)(R{24,})`},
	{"a DigitalOcean token", `do[por]_v1_(R{32,})`},
	{"a berth token", `berth_([A-Z0-9]{26,29})(?:[._-]|$)`},
	{"an age secret key", `AGE-SECRET-KEY-1(R{40,})`},
	{"a service's API key", `(?:SG\.|key-|shpat_|shpss_|glsa_|glc_|tskey-|dapi|dp\.[ps]t\.|lin_api_|sntrys_|` +
		`PMAK-|ATATT|LTAI|wandb_v1_|rpa_|sbp_|pul-|tvly-|lsv2_(?:pt|sk)_|ntn_|figd_|NRAK-|sq0(?:atp|csp)-|` +
		`pcsk_|xkeysib-|glagent-|CCIPAT_|nfp_|sntryu_)(R{20,})`},
}

// anyShape has a group for each of the shapes. It is compiled on first use, since most commands never need it.
var anyShape = sync.OnceValue(func() *regexp.Regexp {
	patterns := make([]string, len(shapes))
	for i, s := range shapes {
		patterns[i] = strings.ReplaceAll(s.pattern, "(R{", `([\w.-]{`)
	}
	return regexp.MustCompile("^(?:" + strings.Join(patterns, "|") + ")")
})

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
	isJWT := strings.HasPrefix(word, "eyJ") && (len(head) == 96 || strings.Contains(head[10:], "."))
	if isJWT {
		return "a JSON Web Token"
	}
	if rest, ok := strings.CutPrefix(head, "s."); ok && skip(rest, 0, isAlnum) >= 24 && !wordy(rest[:24]) {
		return "an OpenBao or Vault token"
	}
	// Lower-case hex, as in ids and hashes, is by far the commonest long word, and no key is that alone.
	if strings.Trim(head, "0123456789abcdef") == "" {
		return ""
	}
	groups := anyShape().FindStringSubmatch(head)
	for i := 1; i < len(groups); i++ {
		if groups[i] != "" && isKeyBody(groups[i]) {
			return shapes[i-1].what
		}
	}
	return ""
}

// isKeyBody tells the random part of a key from a name such as key-rotation-policy-for-backups,
// whose pieces are short and in lower case.
func isKeyBody(body string) bool {
	longest := 0
	for start, end := range runs(body, isAlnum) {
		longest = max(longest, end-start)
	}
	isShortButRandom := longest >= 6 && count(body, isUpper) >= 4 && !wordy(body)
	return longest >= 16 || isShortButRandom
}

func (s *scanner) privateKeys() {
	for _, marker := range [...]string{
		"private key-----", "private key block-----", "private key ----", "putty-user-key-file-",
	} {
		// The body may be wrapped or cut anywhere, so the match runs to the end of the text.
		if i := strings.Index(s.lower, marker); i >= 0 {
			s.add(Secret, "a private key", max(0, strings.LastIndex(s.lower[:i], "-----begin")), len(s.text))
		}
	}
}

const (
	secretWords = " secret secrets key keys token tokens password passwd pwd passphrase apikey credential " +
		"credentials creds bearer auth authorization authtoken sk pat pw psk login totp otp seed "
	idWords = " id ids uuid guid project organization organisation org tenant subscription account zone " +
		"instance volume serial sn sku order invoice " +
		"commit revision rev sha sha1 sha256 sha512 md5 digest hash checksum fingerprint etag image build rsa " +
		"ed25519 nistp256 nistp384 public pubkey mig gpu wwn "
)

// randomStrings finds what has no known prefix. A UUID or a hash is told from a key by the words before it.
func (s *scanner) randomStrings() {
	isBase64 := func(c byte) bool { return isName(c) || c == '+' || c == '/' }
	for start, end := range runs(s.text, isBase64) {
		if end-start < 16 || s.inLinkOrID(start) {
			continue
		}
		word := s.text[start:end]
		context := s.nearest(start, 4, secretWords, idWords)
		named := context == 0 && !isHandle(s.text[max(0, start-7):end])
		isExternalID := context < 0 && strings.Contains(s.field, "external_ids")
		harmless := context == 1 || isExternalID
		switch {
		case isUUID(word):
			isNamedAfter := !harmless && strings.Join(s.following(end, 4), " ") == "is the secret key"
			if named || isNamedAfter {
				s.guess(namedAsKey, "a UUID used as a secret key", start, end)
			}
		case all(word, isHex):
			mixed := count(word, isDigit) > 0 && count(word, isLetter) > 0
			if mixed && named && len(word) >= 24 {
				s.guess(looksGenerated, "a long random string", start, end)
			} else if mixed && !harmless && len(word) >= 32 && len(word) != 40 {
				s.guess(longHex, "a long random string", start, end)
			}
		case !harmless && looksRandom(word, named):
			s.guess(looksGenerated, "a long random string", start, end)
		}
	}
}

func isUUID(s string) bool {
	return len(s) == 36 && count(s, isHex) == 32 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-'
}

// looksRandom tells generated text from names and part numbers.
// It asks less where a word such as "key" stands before it.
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
		return len(word) >= least && len(longest) >= 12 && changes*5 >= count(word, isAlnum)*2 && !wordy(word) &&
			!isCamelCase(word)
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

// isCamelCase reports whether most of a name's letters are in capitalised words, as few of a random text's are.
func isCamelCase(name string) bool {
	inWords := 0
	for start, end := range runs(name, isLower) {
		if start > 0 && isUpper(name[start-1]) && end-start >= 2 {
			inWords += end - start + 1
		}
	}
	return inWords*4 >= count(name, isLetter)*3 && count(name, isLower) > count(name, isUpper)*3/2
}
