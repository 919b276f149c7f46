package inventory

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestANewPrice(t *testing.T) {
	line := func(amount, from, more string) string {
		return fmt.Sprintf(`{"amount": %q, "currency": "EUR", "per": "month", "from": "2026-%s-01"%s}`, amount, from,
			more)
	}
	const (
		toJuly, toOctober = `, "to": "2026-07-01"`, `, "to": "2026-10-01"`
		rent, power       = `, "label": "rent"`, `, "label": "power"`
		purchase          = `{"amount": "9", "currency": "EUR", "per": "once", "months": 36, "from": "2026-01-01"}`
	)
	for name, c := range map[string]struct {
		before, after []string
		label         string
	}{
		"ends the old": {
			[]string{line("1", "01", "")}, []string{line("1", "01", toJuly), line("2", "07", "")}, "",
		},
		"corrects one of the same day": {[]string{line("1", "07", "")}, []string{line("2", "07", "")}, ""},
		"ends where a later one begins": {
			[]string{line("1", "01", toOctober), line("3", "10", "")},
			[]string{line("1", "01", toJuly), line("3", "10", ""), line("2", "07", toOctober)}, "",
		},
		"leaves other charges alone": {
			[]string{line("1", "01", rent), line("1", "01", power)},
			[]string{line("1", "01", rent+toJuly), line("1", "01", power), line("2", "07", rent)}, "rent",
		},
		"is refused among several charges": {[]string{line("1", "01", rent), line("1", "01", power)}, nil, ""},
		"writes no purchase off":           {[]string{purchase}, nil, ""},
	} {
		record := `{"schema_version": "0.2", "resource_id": "r", "name": "n", "kind": "k", "status": "active",
			"costs": [` + strings.Join(c.before, ",") + "]}"
		file, err := Load([]File{{"resources/r.json", []byte(record)}}).
			Price(PriceRequest{ID: "r", Amount: "2", From: "2026-07-01", Label: c.label})
		if c.after == nil {
			assert.ErrorContains(t, err, "--label", name)
			continue
		}
		require.NoError(t, err, name)
		var got struct{ Costs json.RawMessage }
		require.NoError(t, json.Unmarshal(file.Content, &got))
		assert.JSONEq(t, "["+strings.Join(c.after, ",")+"]", string(got.Costs), name)
	}
}
