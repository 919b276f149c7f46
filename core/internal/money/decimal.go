package money

import (
	"math/big"
	"strconv"
	"strings"
)

// A Decimal is a signed amount of any precision that a bill has. Adding to one is much faster than to a big.Rat.
// The zero Decimal is 0.
type Decimal struct {
	digits big.Int
	// places is how many of the digits come after the point.
	places int
}

const mostDigits, largestExponent = 60, 60

// Set reads a number such as -12.50 or 3.5E-7, and reports whether it is one.
func (d *Decimal) Set(s string) bool {
	exponent := 0
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		var err error
		exponent, err = strconv.Atoi(s[i+1:])
		if err != nil || exponent < -largestExponent || exponent > largestExponent {
			return false
		}
		s = s[:i]
	}
	whole, fraction, _ := strings.Cut(s, ".")
	if len(s) > mostDigits || strings.ContainsAny(fraction, "+-") {
		return false
	}
	if small, err := strconv.ParseInt(whole+fraction, 10, 64); err == nil {
		d.digits.SetInt64(small)
	} else if _, ok := d.digits.SetString(whole+fraction, 10); !ok {
		return false
	}
	d.places = len(fraction) - exponent
	d.widen(0)
	return true
}

func (d *Decimal) widen(places int) {
	if places > d.places {
		d.digits.Mul(&d.digits, power(places-d.places))
		d.places = places
	}
}

// Add adds another to it. The other keeps its value.
func (d *Decimal) Add(other *Decimal) {
	d.widen(other.places)
	other.widen(d.places)
	d.digits.Add(&d.digits, &other.digits)
}

// Copy gives it another's value.
func (d *Decimal) Copy(other *Decimal) {
	d.digits.Set(&other.digits)
	d.places = other.places
}

// IsZero reports whether it is 0.
func (d *Decimal) IsZero() bool { return d.digits.Sign() == 0 }

// Equals reports whether another has the same value, to whatever precision.
func (d *Decimal) Equals(other *Decimal) bool {
	d.widen(other.places)
	other.widen(d.places)
	return d.digits.Cmp(&other.digits) == 0
}

// Exact is the function of that name, for a Decimal.
func (d *Decimal) Exact(currency string) string {
	decimals, _ := Decimals(currency)
	d.widen(decimals)
	text := Format(&d.digits, d.places)
	for range d.places - decimals {
		text = strings.TrimSuffix(text, "0")
	}
	return strings.TrimSuffix(text, ".")
}

// Rat is its value.
func (d *Decimal) Rat() *big.Rat { return new(big.Rat).SetFrac(&d.digits, power(d.places)) }

// ParseSigned is Decimal.Set for one number. It returns nil for a text that is none.
func ParseSigned(s string) *big.Rat {
	var d Decimal
	if !d.Set(s) {
		return nil
	}
	return d.Rat()
}
