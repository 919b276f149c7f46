package sensitive

import "strings"

// Scan returns every secret and endpoint in text, in order and not overlapping.
// field is the JSON key under which the text stands, or "".
func Scan(field, text string) []Match {
	f := strings.ToLower(field)
	if text != "" && !strings.ContainsAny(text, ":$/") && (strings.HasSuffix(f, "password") || f == "api_key" || f == "secret_key") {
		return []Match{{Secret, "a credential", 0, len(text)}}
	}
	var found []Match
	at := 0
	for word := range strings.SplitSeq(text, " ") {
		low := strings.ToLower(word)
		switch {
		case strings.Contains(low, "password="), len(word) >= 20 && (strings.HasPrefix(word, "AKIA") || strings.HasPrefix(word, "SCW") || strings.HasPrefix(word, "ghp_")):
			found = append(found, Match{Secret, "a credential", at, at + len(word)})
		case strings.Contains(low, "s3://"), strings.Contains(low, "postgres://"), strings.Contains(low, ".scw.cloud"):
			found = append(found, Match{Endpoint, "a service address", at, at + len(word)})
		}
		at += len(word) + 1
	}
	return found
}

// Redact returns text with every secret replaced by "[redacted]".
func Redact(text string) string {
	var out strings.Builder
	at := 0
	for _, m := range Scan("", text) {
		if m.Class == Secret {
			out.WriteString(text[at:m.Start] + "[redacted]")
			at = m.End
		}
	}
	return out.String() + text[at:]
}
