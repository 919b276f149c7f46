// Package money is exact decimal arithmetic on amounts.
package money

import (
	"bytes"
	"math/big"
	"slices"
	"strings"
	"sync"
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
	decimals, ok := decimalsByCode()[currency]
	return decimals, ok
}

var decimalsByCode = sync.OnceValue(func() map[string]int {
	byCode := map[string]int{}
	for decimals, codes := range currencies {
		for code := range strings.FieldsSeq(codes) {
			byCode[code] = decimals
		}
	}
	return byCode
})

// Parse reads at most 18 digits, and after a point at most 12.
func Parse(s string) (*big.Rat, bool) {
	whole, fraction, pointed := strings.Cut(s, ".")
	endsInPoint := pointed && fraction == ""
	isTooLong := len(whole) > 18 || len(fraction) > 12
	if whole == "" || endsInPoint || isTooLong || strings.Trim(whole+fraction, "0123456789") != "" {
		return nil, false
	}
	digits, _ := new(big.Int).SetString(whole+fraction, 10)
	return new(big.Rat).SetFrac(digits, power(len(fraction))), true
}

// power is ten to the n. The caller must not change it.
func power(n int) *big.Int {
	if n < len(smallPowers()) {
		return smallPowers()[n]
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

var smallPowers = sync.OnceValue(func() *[24]*big.Int {
	var powers [24]*big.Int
	powers[0] = big.NewInt(1)
	for n := 1; n < len(powers); n++ {
		powers[n] = new(big.Int).Mul(powers[n-1], big.NewInt(10))
	}
	return &powers
})

// Round gives an amount in minor units, with a half rounded away from zero.
func Round(amount *big.Rat, decimals int) *big.Int {
	scaled := Scale(new(big.Rat).Abs(amount), decimals)
	scaled.Add(scaled, big.NewRat(1, 2))
	units := new(big.Int).Quo(scaled.Num(), scaled.Denom())
	if amount.Sign() < 0 {
		units.Neg(units)
	}
	return units
}

// Scale is an amount in minor units, with any fraction of one kept.
func Scale(amount *big.Rat, decimals int) *big.Rat {
	return new(big.Rat).Mul(amount, new(big.Rat).SetInt(power(decimals)))
}

// Value is the amount that some minor units of a currency make.
func Value(units *big.Int, currency string) *big.Rat {
	decimals, _ := Decimals(currency)
	return new(big.Rat).SetFrac(units, power(decimals))
}

// Format writes minor units as a decimal.
func Format(units *big.Int, decimals int) string {
	var buffer [32]byte
	text := units.Append(buffer[:0], 10)
	if decimals == 0 {
		return string(text)
	}
	firstDigit := len(text) - len(bytes.TrimPrefix(text, []byte("-")))
	for len(text)-firstDigit <= decimals {
		text = slices.Insert(text, firstDigit, '0')
	}
	return string(slices.Insert(text, len(text)-decimals, '.'))
}

// Text writes an amount rounded to its currency's minor unit.
func Text(amount *big.Rat, currency string) string {
	decimals, _ := Decimals(currency)
	return Format(Round(amount, decimals), decimals)
}

// Exact writes a decimal amount whole, with at least its currency's decimals.
func Exact(amount *big.Rat, currency string) string {
	decimals, _ := Decimals(currency)
	needed, _ := amount.FloatPrec()
	return amount.FloatString(max(decimals, needed))
}

// Sum adds amounts up.
func Sum(amounts ...*big.Rat) *big.Rat {
	sum := new(big.Rat)
	for _, amount := range amounts {
		sum.Add(sum, amount)
	}
	return sum
}

// Sums are running totals.
type Sums[Key comparable] map[Key]*big.Rat

// Add adds an amount to a key's total.
func (s Sums[Key]) Add(key Key, amount *big.Rat) {
	if s[key] == nil {
		s[key] = new(big.Rat)
	}
	s[key].Add(s[key], amount)
}
