// Package money is exact decimal arithmetic on amounts.
package money

import (
	"math/big"
	"strings"

	"github.com/berth/berth/core/internal/sorting"
)

// Codes of ISO 4217 by their number of decimals, with those withdrawn recently enough to be in a record.
var currencies = [...]string{
	0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
	2: "AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BMD BND BOB BOV BRL BSD BTN BWP BYN BZD CAD CDF CHE " +
		"CHF CHW CNY COP COU CRC CUC CUP CVE CZK " +
		"DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IRR JMD " +
		"KES KGS KHR KPW KYD KZT LAK LBP LKR LRD LSL " +
		"MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MXV MYR MZN NAD NGN NIO NOK NPR NZD PAB PEN PGK PHP PKR " +
		"PLN QAR RON RSD RUB SAR SBD SCR SDG SEK SGD " +
		"SHP SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS TMT TOP TRY TTD TWD TZS UAH USD USN UYU UZS VED VES WST " +
		"XCD XCG YER ZAR ZMW ZWG ZWL",
	3: "BHD IQD JOD KWD LYD OMR TND",
	4: "CLF UYW",
}

// Decimals is the number of digits in a currency's minor unit.
func Decimals(currency string) (int, bool) {
	for decimals, codes := range currencies {
		if len(currency) == 3 && !strings.Contains(currency, " ") && strings.Contains(codes, currency) {
			return decimals, true
		}
	}
	return 0, false
}

// Parse reads at most 18 digits, and after a point at most 12.
func Parse(s string) (*big.Rat, bool) {
	whole, fraction, pointed := strings.Cut(s, ".")
	if whole == "" || pointed && fraction == "" || len(whole) > 18 || len(fraction) > 12 ||
		strings.Trim(whole+fraction, "0123456789") != "" {
		return nil, false
	}
	digits, _ := new(big.Int).SetString(whole+fraction, 10)
	return new(big.Rat).SetFrac(digits, power(len(fraction))), true
}

func power(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// Round gives an amount that is not negative in minor units, with a half rounded up.
func Round(amount *big.Rat, decimals int) *big.Int {
	scaled := new(big.Rat).Mul(amount, new(big.Rat).SetInt(power(decimals)))
	scaled.Add(scaled, big.NewRat(1, 2))
	return new(big.Int).Quo(scaled.Num(), scaled.Denom())
}

// Format writes minor units as a decimal.
func Format(units *big.Int, decimals int) string {
	return new(big.Rat).SetFrac(units, power(decimals)).FloatString(decimals)
}

// Split shares units out by weight, so that the parts sum exactly. The largest remainders get the odd
// units, and of equal ones the first.
func Split(units *big.Int, weights []*big.Rat) []*big.Int {
	sum := new(big.Rat)
	for _, w := range weights {
		sum.Add(sum, w)
	}
	parts := make([]*big.Int, len(weights))
	remainders := make([]*big.Rat, len(weights))
	rank := make([]int, len(weights))
	left := new(big.Int).Set(units)
	for i, w := range weights {
		exact := new(big.Rat)
		if sum.Sign() > 0 {
			exact.Quo(exact.Mul(w, new(big.Rat).SetInt(units)), sum)
		}
		parts[i] = new(big.Int).Quo(exact.Num(), exact.Denom())
		remainders[i], rank[i] = exact.Sub(exact, new(big.Rat).SetInt(parts[i])), i
		left.Sub(left, parts[i])
	}
	sorting.Stable(rank, func(a, b int) int { return remainders[b].Cmp(remainders[a]) })
	for _, i := range rank[:min(left.Int64(), int64(len(rank)))] {
		parts[i].Add(parts[i], big.NewInt(1))
	}
	return parts
}
