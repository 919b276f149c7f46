package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/core/reason"
)

func (step Step) compare(a answer) (differences []string) {
	codes := func(what string, want []string, reasons []reason.Reason) {
		var got []string
		for _, r := range reasons {
			got = append(got, string(r.Code))
		}
		want = slices.Compact(slices.Sorted(slices.Values(want)))
		got = slices.Compact(slices.Sorted(slices.Values(got)))
		if !slices.Equal(want, got) {
			differences = append(differences,
				fmt.Sprintf("%s: want %v, got %v %q", what, want, got, reason.Sentences(reasons)))
		}
	}
	codes("refused", step.Refused, a.Reasons)
	codes("warnings", step.Warnings, a.Warnings)
	writesThoughRefused := !*a.OK && a.Writes != nil
	if *a.OK != (len(step.Refused) == 0) || writesThoughRefused {
		differences = append(differences,
			fmt.Sprintf("ok: want %t, and no writes with a refusal; got %t", len(step.Refused) == 0, *a.OK))
	}
	if step.Result != nil && *a.OK {
		differences = append(differences, match("result", step.Result, a.Result)...)
	}
	if step.Inquiry != nil {
		differences = append(differences, match("inquiry", step.Inquiry, a.Inquiry)...)
	}
	if step.Appends != nil {
		var lines []byte
		if a.Writes != nil {
			lines = bytes.ReplaceAll(bytes.TrimSpace(a.Writes.Append), []byte("\n"), []byte(","))
		}
		differences = append(differences, match("appends", step.Appends, fmt.Appendf(nil, "[%s]", lines))...)
	}
	return differences
}

// match wants each key of an expected object, every item of an expected list, and equal values.
// Null is also met by an absent key.
func match(at string, want, got json.RawMessage) (differences []string) {
	if got == nil {
		got = json.RawMessage("null")
	}
	mismatch := []string{fmt.Sprintf("%s: want %.300s, got %.300s", at, encode(want), encode(got))}
	var wantItems, gotItems []json.RawMessage
	var wantMembers, gotMembers object
	want = bytes.TrimSpace(want)
	switch want[0] {
	case '[':
		if json.Unmarshal(want, &wantItems) != nil || json.Unmarshal(got, &gotItems) != nil || gotItems == nil ||
			len(wantItems) != len(gotItems) {
			return mismatch
		}
		for i := range wantItems {
			differences = append(differences, match(fmt.Sprintf("%s/%d", at, i), wantItems[i], gotItems[i])...)
		}
	case '{':
		_ = json.Unmarshal(want, &wantMembers)
		if wantMembers["$has"] != nil || wantMembers["$lacks"] != nil {
			return unless(hasTexts(wantMembers, got), mismatch)
		}
		if json.Unmarshal(got, &gotMembers) != nil || gotMembers == nil {
			return mismatch
		}
		for _, key := range slices.Sorted(maps.Keys(wantMembers)) {
			differences = append(differences, match(at+"/"+key, wantMembers[key], gotMembers[key])...)
		}
	default:
		return unless(same[float64](want, got) || same[string](want, got) ||
			bytes.Equal(want, bytes.TrimSpace(got)), mismatch)
	}
	return differences
}

func unless(ok bool, mismatch []string) []string {
	if ok {
		return nil
	}
	return mismatch
}

func same[T comparable](a, b json.RawMessage) bool {
	var x, y *T
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && x != nil && y != nil && *x == *y
}

// hasTexts looks in a string, or in the JSON of any other value.
func hasTexts(want object, got json.RawMessage) bool {
	text := string(got)
	_ = json.Unmarshal(got, &text)
	var has, lacks []string
	_, _ = json.Unmarshal(want["$has"], &has), json.Unmarshal(want["$lacks"], &lacks)
	found := func(part string) bool { return strings.Contains(text, part) }
	return len(has)+len(lacks) > 0 && !slices.ContainsFunc(has, func(part string) bool { return !found(part) }) &&
		!slices.ContainsFunc(lacks, found)
}
