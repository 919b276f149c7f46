package use_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/use"
)

func seenIn(file []byte, id string) use.Seen {
	var b use.Builder
	b.AddFiles(map[string]blob.Bytes{"1970-01-01/s": file}, func(server string, _ float64) string { return server })
	return b.Timeline().Between("s", id, 0, 0, 1e15)
}

func line(from, util float64) []byte {
	return use.Span{From: from, Last: from, To: from + 600, GPUs: []use.GPU{{ID: "0", Util: util, MemGB: 61.4}}}.Line()
}

func TestATornLineIsUnobservedAndNeverMisread(t *testing.T) {
	first, torn, last := line(1000, 80), line(1600, 15), line(2200, 80)
	for cut := range torn {
		for _, rest := range [][]byte{nil, last} {
			seen := seenIn([]byte(string(first)+string(torn[:cut])+string(rest)), "0")
			assert.InDelta(t, 80, *seen.MeanUtil(), 0, "cut at %d", cut)
		}
	}
}

func TestTimeThatIsStoredTwiceCountsOnce(t *testing.T) {
	seen := seenIn([]byte(string(line(1300, 0))+string(line(1000, 90))+string(line(1000, 90))), "0")
	assert.Equal(t, use.Seen{Time: 900_000, Busy: 90 * 300_000, Idle: 600_000, MemGB: 61.4}, seen)
}

func FuzzHistory(f *testing.F) {
	f.Add(append(line(1000, 80), line(1300, 15)...))
	f.Fuzz(func(t *testing.T, file []byte) {
		if mean := seenIn(file, "0").MeanUtil(); mean != nil {
			require.True(t, *mean >= 0 && *mean <= 100)
		}
	})
}
