package ledger_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
)

func TestAGroupIsWholeOrAbsentWhereverTheLedgerIsCut(t *testing.T) {
	for _, kind := range []string{"allocate", "reserve"} {
		var lines string
		for rank := range 3 {
			lines += fmt.Sprintf(`{"op": %q, "alloc_id": "%d", "reservation_id": "%[2]d", "t": 1, "server": "s%[2]d", `+
				`"gpu_ids": ["0"], "starts_at": 1, "expected_end": 9, `+
				`"group_id": "g", "nodes": 3, "node_rank": %[2]d}`+"\n",
				kind, rank)
		}
		for size := range len(lines) + 1 {
			settled, _ := ledger.State{}.Feed([]byte(lines[:size])).Settle()
			whole, undoing := settled.Whole()
			want := 0
			if size >= len(lines)-1 {
				want = 3
			}
			require.Equal(t, want, len(whole.Open)+len(whole.Reserved), "%s, cut at %d", kind, size)

			for _, e := range undoing {
				settled = settled.Feed(e.Line())
			}
			require.Equal(t, want, len(settled.Open)+len(settled.Reserved), "%s, cut at %d and written to", kind, size)
			require.Empty(t, settled.Unfinished)
		}
	}
}

func TestTheTimeOfAShareAddsUpHoweverItIsCut(t *testing.T) {
	const lines = `{"op": "allocate", "alloc_id": "a", "t": 0, "server": "s", "gpu_count": 1, ` +
		`"share_gb": 10, "card_gb": 30}` + "\n" + `{"op": "release", "alloc_id": "a", "t": 3}` + "\n"
	for _, cuts := range [][]int64{{0, 3000}, {0, 1000, 2000, 3000}, {0, 1, 2, 4, 2999, 5000}} {
		total := 0.0
		for r := range (ledger.State{Meter: &ledger.Meter{Cuts: cuts}}).Feed([]byte(lines)).Readings() {
			total += r.Time
		}
		assert.Equal(t, 1000.0, total, cuts)
	}
}
