package bill

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/text"
)

// UnreadableTags stands for those of a row whose cell is not the JSON object that FOCUS asks for.
const UnreadableTags = "?"

// TagDigest is how a charge names one of its tags, whose text could be a secret. Case and outer spaces do not count.
func TagDigest(key, value string) string {
	digest := sha256.Sum256([]byte(text.Fold(key) + "\x00" + text.Fold(value)))
	return hex.EncodeToString(digest[:6])
}

// digestsOf has one for each tag of a cell, in order, and parted by spaces.
func digestsOf(cell string) string {
	var all map[string]json.RawMessage
	if err := json.Unmarshal([]byte(cell), &all); err != nil {
		return UnreadableTags
	}
	var digests []string
	for key, spelled := range all {
		value := string(spelled)
		_ = json.Unmarshal(spelled, &value) // a value that is no string counts as it is spelled
		digests = append(digests, TagDigest(key, value))
	}
	slices.Sort(digests)
	return strings.Join(slices.Compact(digests), " ")
}

// readTags remembers what it has read, since a bill repeats a resource's tags on each of its rows.
func (r *reader) readTags() string {
	const mostRememberedBytes = 16 << 20
	cell := r.cell(tags)
	digests, isKnown := r.tags[cell]
	if isKnown || cell == "" {
		return digests
	}
	if r.tagBytes += len(cell); r.tagBytes > mostRememberedBytes {
		r.tagBytes = 0
		clear(r.tags)
	}
	digests = digestsOf(cell)
	r.tags[strings.Clone(cell)] = digests
	return digests
}
