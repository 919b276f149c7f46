package ledger

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bytedance/sonic"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/internal/jsondoc"
)

func history(r *rand.Rand, lines int) []byte {
	var out strings.Builder
	for t := range lines {
		id := fmt.Sprintf(`"alloc_id": "a-%d", "t": %d.5`, r.IntN(9), t*9000)
		out.WriteString([]string{
			fmt.Sprintf(`{"op": "allocate", %s, "server": "s%d", "pkg": "é%d", "gpu_count": %d, "request_id": "k%d"}`,
				id, r.IntN(2), r.IntN(3), r.IntN(4), t),
			`{"op": "link", ` + id + `, "run_id": "r"}`,
			`{"op": "release", ` + id + `, "outcome": "FAILED"}` + "\r",
			`{"op": "x"}`,
			`{"op": "rel`,
			``,
		}[[]int{0, 0, 0, 1, 2, 2, 2, 3, 4, 5}[r.IntN(10)]] + "\n")
	}
	return []byte(out.String()[:out.Len()-r.IntN(20)])
}

func feedInChunks(t *testing.T, data []byte, size int) string {
	state := State{Search: &Search{Limit: 5}, Meter: &Meter{Cuts: []int64{0, 2e8, 1e9}, ByPkg: true, ByType: true}}
	for chunk := range slices.Chunk(data, size) {
		before, _ := json.Marshal(state)
		next := state.Feed(chunk)
		after, _ := json.Marshal(state)
		require.Equal(t, string(before), string(after), "Feed changed its receiver")
		// Each state goes through JSON, as it does on its way to another engine.
		encoded, err := json.Marshal(next)
		require.NoError(t, err)
		state = State{}
		require.NoError(t, json.Unmarshal(encoded, &state))
	}
	settled, _ := state.Settle()
	encoded, err := json.Marshal([]any{state, settled.History(), slices.Collect(settled.Readings())})
	require.NoError(t, err)
	return string(encoded)
}

func TestChunksMakeNoDifference(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 15 {
		data := history(r, 60)
		assert.Equal(t, feedInChunks(t, data, len(data)), feedInChunks(t, data, 20+r.IntN(200)))
	}
}

func TestALineOverTheLimitIsDamageAndIsNotKept(t *testing.T) {
	var state State
	for range 5 {
		state = state.Feed(make([]byte, MaxLine/2+1))
	}
	assert.Empty(t, state.Tail.Bytes)
	state = state.Feed([]byte("\n\n"))
	require.Len(t, state.Damage, 1)
	assert.EqualValues(t, 5*(MaxLine/2+1)+1, state.Damage[0].Length)
	assert.Equal(t, 2, state.Lines)
}

func FuzzFeed(f *testing.F) {
	f.Add(history(rand.New(rand.NewPCG(2, 2)), 6), uint8(40))
	f.Fuzz(func(t *testing.T, data []byte, size uint8) {
		require.Equal(t, feedInChunks(t, data, len(data)+1), feedInChunks(t, data, int(size)+len(data)/16+1))
	})
}

// FuzzScan holds the scanner to the core's parser, and to sonic on what is standard JSON.
func FuzzScan(f *testing.F) {
	for _, seed := range []string{
		`{"op": "allocate", "gpu_ids": ["0"], "t": 1e3, "x": {"op": null}}`, `{"\u006fp": "a\n", "op": "é"}`,
		`{"t": NaN}`, `{"t": 1790000000.123}`, `{"a": 01}`, `{"a":1,}`,
	} {
		f.Add(seed)
	}
	f.Add(
		`{"alloc_id": "a", "server": "s", "pkg": "p", "user": "u", "gpu_count": 2, "gpu_type": null, "request_id": "k",
		"outcome": "X", "started_at": 1.5, "ended_at": -2, "expected_end": 1e400}`)
	f.Fuzz(func(t *testing.T, text string) {
		var l line
		doc, err := jsondoc.ParseStored(text)
		require.Equal(t, err == nil && doc.Is(jsondoc.Object) && utf8.ValidString(text), l.scan(text))
		if !l.scan(text) {
			return
		}
		require.Equal(t, doc.Get("op").Str(), unquote(l.raw(keyOp)))
		seconds, _ := doc.Get("t").Float()
		require.True(t, number(l.raw(keyT)) == max(0, min(seconds, latest)) || seconds == 0)
		// The parsers differ on purpose over half a surrogate pair.
		if json.Valid([]byte(text)) && !strings.Contains(strings.ToLower(text), `\ud`) {
			requireSameAsSonic(t, &l)
		}
	})
}

var keyNames = strings.Fields(`op alloc_id t server pkg user gpu_count gpu_ids gpu_type request_id outcome
	started_at ended_at expected_end runs reservation_id evidence still_running
		share_gb card_gb group_id node_rank preemptible preemption exp_id reason job wrapper line again take_by`)

func requireSameAsSonic(t *testing.T, l *line) {
	decoder := sonic.Config{UseNumber: true, ValidateString: true}.Froze()
	var fields map[string]any
	require.NoError(t, decoder.UnmarshalFromString(l.text, &fields))
	require.Len(t, keyNames, int(keys)-1, "every field that the fold reads is compared")
	for _, name := range keyNames {
		raw := l.raw(keyOf(name))
		want, given := fields[name]
		require.Equal(t, given, raw != "", name)
		if !given {
			continue
		}
		var got any
		require.NoError(t, decoder.UnmarshalFromString(raw, &got), name)
		require.Equal(t, want, got, name)

		text, _ := want.(string)
		require.Equal(t, text, unquote(raw), name)
		spelling, _ := want.(json.Number)
		value, _ := spelling.Float64()
		require.Equal(t, max(0, min(value, latest)), number(raw), name)
	}
}
