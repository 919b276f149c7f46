package service

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

func sampleFold() *fold {
	entries := `{"op": "allocate", "alloc_id": "a", "server": "s", "request_id": "k", "t": 1}` + "\nx\n"
	return &fold{Mark: "m", State: ledger.State{}.Feed([]byte(entries))}
}

func TestACheckpointWithAnyByteChangedIsNotTrusted(t *testing.T) {
	data := sampleFold().checkpoint(standardCodec{})
	require.Equal(t, sampleFold().State, readCheckpoint(standardCodec{}, data).State)
	for i := range data {
		changed := slices.Clone(data)
		changed[i] ^= 1
		assert.Nil(t, readCheckpoint(standardCodec{}, changed), i)
		assert.Nil(t, readCheckpoint(standardCodec{}, data[:i]), i)
	}
}

// FuzzCheckpoint gives each body its checksum, so that it reaches the decoder, and then decides on whatever state
// comes out.
func FuzzCheckpoint(f *testing.F) {
	_, body, _ := bytes.Cut(sampleFold().checkpoint(standardCodec{}), []byte("\n"))
	f.Add(body)
	f.Add([]byte(
		`{"state": {"offset": 3, "tail": {"size": 1, "bytes": "{"}, "open": [{"allocate": "[", "links": ["1"]}]}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		decoded := readCheckpoint(standardCodec{}, withHeader(body))
		if decoded == nil {
			return
		}
		again := readCheckpoint(standardCodec{}, decoded.checkpoint(standardCodec{}))
		require.NotNil(t, again)
		require.Equal(t, string(decoded.checkpoint(standardCodec{})), string(again.checkpoint(standardCodec{})))

		world := core.World{Ledger: decoded.State.Feed([]byte(`{"op": "release", "alloc_id": "a", "t": 2}` + "\n"))}
		world.Ledger = withSpent(world.Ledger, decoded.spent, []string{"k"})
		_, err := core.Status.Decide(world, placement.StatusRequest{})
		require.NoError(t, err)
	})
}
