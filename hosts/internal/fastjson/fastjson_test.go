package fastjson_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/internal/fastjson"
	"github.com/berth/berth/internal/testkit"
	"github.com/berth/berth/internal/testkit/engines"
)

func TestBothCodecsGiveEveryResultTheSameValue(t *testing.T) {
	standard, fast := core.Operations(), core.OperationsWith(fastjson.Codec.Marshal)
	compared := map[string]bool{}
	for _, d := range engines.Decisions(t) {
		want, err := d.On(standard)
		if err != nil {
			continue
		}
		got, err := d.On(fast)
		require.NoError(t, err)
		assert.JSONEq(t, string(want.Result), string(got.Result), d.Op)
		compared[d.Op] = true
	}
	assert.Len(t, compared, len(standard))
}

func TestBothCodecsAgreeOnAwkwardValues(t *testing.T) {
	for _, value := range []any{
		"<&>\u2028\x00\x7f", "half a rune \xe2\x82", 1e21, 1e-7, 1766666666.123456, int64(1) << 62,
		[]string(nil), map[string]int{"b": 1, "a": 2},
	} {
		want, err := json.Marshal(value)
		require.NoError(t, err)
		got, err := fastjson.Codec.Marshal(value)
		require.NoError(t, err)
		assert.JSONEq(t, string(want), string(got))
	}
}

func TestBerthdServesWhatBerthServeDoes(t *testing.T) {
	lab := testkit.NewLab(t)
	lab.Register(`{"name": "atlas", "kind": "ssh", "notes": "<é>", "gpus": [{"type": "h100", "count": 2}]}`)
	through := func(s testkit.Server) *testkit.Lab { return lab.With("BERTH_URL="+s.URL, "BERTH_TOKEN="+s.Token) }
	fast, standard := through(lab.Berthd()), through(lab.Serve())
	testkit.JSON[any](fast, "allocate", "--pkg", "<p>", "--exp", "é\u2028")
	for _, command := range []string{"list", "history"} {
		want := testkit.JSON[any](standard, command)
		require.NotEmpty(t, want)
		assert.Equal(t, want, testkit.JSON[any](fast, command))
	}
}
