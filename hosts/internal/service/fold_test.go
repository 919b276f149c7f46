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
	data := sampleFold().encode()
	require.Equal(t, sampleFold().State, decodeFold(data).State)
	for i := range data {
		changed := slices.Clone(data)
		changed[i] ^= 1
		assert.Nil(t, decodeFold(changed), i)
		assert.Nil(t, decodeFold(data[:i]), i)
	}
}

// FuzzCheckpoint signs each body, so that it reaches the decoder, and then decides on whatever state comes out.
func FuzzCheckpoint(f *testing.F) {
	_, body, _ := bytes.Cut(sampleFold().encode(), []byte("\n"))
	f.Add(body)
	f.Add([]byte(`{"state": {"offset": 3, "tail": {"size": 1, "bytes": "{"}, "open": [{"allocate": "[", "links": ["1"]}]}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		decoded := decodeFold(signed(body))
		if decoded == nil {
			return
		}
		again := decodeFold(decoded.encode())
		require.NotNil(t, again)
		require.Equal(t, string(decoded.encode()), string(again.encode()))

		world := core.World{Ledger: decoded.State.Feed([]byte(`{"op": "release", "alloc_id": "a", "t": 2}` + "\n"))}
		_, err := core.Status.Decide(world, placement.StatusRequest{})
		require.NoError(t, err)
	})
}
