package jsondoc

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/reason"
)

func TestFaultsHaveTheirPlace(t *testing.T) {
	for source, want := range map[string]reason.Reason{
		"{\"é\": 1,}":                 {Code: reason.Syntax, Line: 1, Column: 8},
		"{\r\n \"a\": 1 // c\r\n}":    {Code: reason.Syntax, Line: 2, Column: 9},
		"{\"a\": 1,\n\"\\u0061\": 2}": {Code: reason.DuplicateKey, Line: 2, Column: 1},
		strings.Repeat("[", 1e6):      {Code: reason.TooLarge, Line: 1, Column: MaxDepth + 2},
	} {
		_, err := Parse(source)
		require.Error(t, err)
		got := reason.Of(err)[0]
		got.Message = ""
		assert.Equal(t, want, got)
	}
}

func TestStyleIsPythons(t *testing.T) {
	v, err := Parse(`{"b":[1.0,{}],"a":"é🚀"}`)
	require.NoError(t, err)
	assert.Equal(t,
		`{"a": "\u00e9\ud83d\ude80", "b": [1.0, {}]}`, string(Style{SortKeys: true, ASCII: true}.Append(nil, v)))
	assert.Equal(t,
		"{\n  \"b\": [\n    1.0,\n    {}\n  ],\n  \"a\": \"é🚀\"\n}", string(Style{Indent: "  "}.Append(nil, v)))
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -0.5e3, "\u00e9\n", null, true]}`, `[1,]`, `"\ud800"`, `01`, `{"a":1,"a":2}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if !utf8.ValidString(source) {
			return
		}
		v, err := Parse(source)
		if err != nil {
			require.False(t, reason.Of(err).Has(reason.Syntax) && json.Valid([]byte(source)), err)
			return
		}
		require.True(t, json.Valid([]byte(source)))
		if json.Unmarshal([]byte(source), new(any)) == nil {
			require.JSONEq(t, source, string(Style{Indent: " ", ASCII: true}.Append(nil, v)))
		}
	})
}

func FuzzRestyleAgainstTheTree(f *testing.F) {
	f.Add(`{"b": [1, {"z": null, "a": "x\u2028<\"é\u007f"}, [], {}], "a\n": {"k": -1.5e3, "": "}],:"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		tree, err := Parse(text)
		if err != nil {
			t.Skip()
		}
		encoded, err := Encode(tree)
		require.NoError(t, err)
		for _, style := range []Style{{}, {Indent: "  ", SortKeys: true}, {ASCII: true}} {
			var out strings.Builder
			require.NoError(t, style.Restyle(&out, encoded))
			require.Equal(t, string(style.Append(nil, tree))+"\n", out.String())
		}
	})
}
