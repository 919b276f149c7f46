package money

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFormat(t *testing.T) {
	for want, tc := range map[string][2]int{
		"0.00": {0, 2}, "0.05": {5, 2}, "-0.05": {-5, 2}, "12.34": {1234, 2}, "-1.000": {-1000, 3}, "-7": {-7, 0},
	} {
		assert.Equal(t, want, Format(big.NewInt(int64(tc[0])), tc[1]))
	}
}

func TestEachPartOfASplitIsWithinOneUnitOfItsShare(t *testing.T) {
	r, splitter := rand.New(rand.NewPCG(1, 2)), &Splitter{}
	for range 500 {
		units, whole := r.Int64N(2_000_000)-1_000_000, int64(0)
		weights, sign := make([]*big.Int, 1+r.IntN(9)), 1-2*r.Int64N(2)
		for i := range weights {
			weights[i] = big.NewInt(sign * (1 + r.Int64N(1000)))
			whole += weights[i].Int64()
		}
		sum := int64(0)
		for i, part := range splitter.Split(big.NewInt(units), weights) {
			require.InDelta(t, float64(units*weights[i].Int64())/float64(whole), part.Int64(), 0.9999999)
			sum += part.Int64()
		}
		require.Equal(t, units, sum)
	}
}

func TestADecimalIsWrittenWholeAndNoLonger(t *testing.T) {
	for text, want := range map[string][2]string{
		"100": {"100.00", "100"}, "100.000": {"100.00", "100"}, "-0.0150": {"-0.015", "-0.015"},
		"1E3": {"1000.00", "1000"},
	} {
		for i, currency := range []string{"EUR", "JPY"} {
			var d Decimal
			require.True(t, d.Set(text))
			assert.Equal(t, want[i], d.Exact(currency))
		}
	}
}
