package sensitive

import (
	"net/netip"
	"strings"
)

func isIPv4(word string) bool {
	if len(word) > 31 || strings.Count(word, ".") < 3 {
		return false
	}
	word, _, _ = strings.Cut(word, "-") // a range
	address, err := netip.ParseAddr(word)
	return err == nil && address.Is4()
}

// HasFourPartNumber reports whether text holds one, be it an address or a version.
func HasFourPartNumber(text string) bool {
	for start, end := range runs(text, func(c byte) bool { return isDigit(c) || c == '.' }) {
		if isIPv4(strings.Trim(text[start:end], ".")) {
			return true
		}
	}
	return false
}

const (
	versionWords = " version versions ver v firmware fw bios release build driver drivers rev revision kernel " +
		"software patch section clause control chapter oid cis idrac ilo upgraded upgrade updated downgraded pinned "
	addressWords = " ip ips ipv4 address addresses addr gateway gw subnet network netmask dns nameserver resolver " +
		"endpoint vip ssh ping bmc ipmi allow allowed route "
	// placeWords stand before an address, but before a version too.
	placeWords = " at on via host server "
	// numbered are the products and the parts of documents that can have a 10 in front, as a private address has.
	numbered = " oracle weblogic cuda cudnn tensorrt curand cufft cusolver cusparse db2 websphere nessus " +
		"tag item line paragraph requirement wbs "
)

// isVersion tells cuDNN 9.1.0.70 from an address: by the words around it, and else by its numbers.
func (s *scanner) isVersion(start, end int) bool {
	number, _, _ := strings.Cut(strings.Trim(s.text[start:end], ".-"), "-")
	address := netip.MustParseAddr(number)
	before, after := s.text[:start], s.text[end:]
	context := s.nearest(start, 3, versionWords, addressWords, placeWords)
	next := s.following(end, 1)
	switch {
	case len(after) > 1 && after[0] == '/' && isDigit(after[1]) && !strings.Contains(after[:min(len(after), 4)], "."):
		return false
	case context == 0 && !strings.HasPrefix(number, "192.168."):
		return true
	case context == 1:
		return false
	case len(next) > 0 && among(next[0], " firmware release build driver "):
		return true
	case address.As4()[0] == 10:
		return s.followsNumbered(start) || strings.HasSuffix(before, "==") || strings.HasSuffix(before, ">=")
	}
	return !isLikeAddress(address.As4(), context == 2)
}

func (s *scanner) followsNumbered(at int) bool {
	before := strings.TrimRight(s.lower[max(0, at-40):at], " :")
	before = strings.TrimSuffix(strings.TrimSuffix(before, " server"), " database")
	return among(before[strings.LastIndexAny(before, " /(\n")+1:], numbered)
}

// isLikeAddress goes by the numbers, which in a version are mostly small, and at the front most of all.
func isLikeAddress(n [4]byte, isPlace bool) bool {
	large := 0
	for _, one := range n[1:] {
		if one > 32 {
			large++
		}
	}
	isResolver := n[0] == n[1] && n[2] == n[3] && (n[0] == 8 || n[0] == 9 || n[0] == 1 && n[2] == 1)
	hasLargeParts := n[1] > 99 || large == 3
	suitsPlace := large >= 2 || n[2] > 99
	isHigh := n[0] > 33 && n[1] != 0
	isSpread := n[0] > 2 && hasLargeParts
	isLikelyHere := isPlace && suitsPlace
	return n[0] > 99 || isHigh || isSpread || isResolver || isLikelyHere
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
