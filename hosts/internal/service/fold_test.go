package service

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
)

func FuzzCheckpoint(f *testing.F) {
	original := &fold{Mark: "m", State: ledger.State{}.Feed([]byte(`{"op": "allocate", "alloc_id": "a", "server": "s", "t": 1}` + "\nx\n"))}
	f.Add(original.encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if decoded := decodeFold(data); decoded != nil {
			require.Equal(t, original.State, decoded.State, "only the checkpoint as it was written may be trusted")
		}
	})
}
