package sheet

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/core/internal/money"
)

// ErrAmbiguous is of a number such as 1,250.
var ErrAmbiguous = errors.New(
	"could be thousands or a fraction; write it without grouping, or with two or four decimals")

// Amount reads a number as people type it, and gives it with a point and no grouping.
// pointIsDecimal settles 1.250, for a file whose commas separate cells.
func Amount(cell string, pointIsDecimal bool) (string, error) {
	if number, ok := scientific(cell); ok {
		return number, nil
	}
	s := markGroups(cell, " \u00a0\u202f'’")
	bad := errors.New("is not an amount; write it as 1234.50")
	if s == "" || strings.Trim(s, "0123456789.,_") != "" {
		return "", bad
	}
	whole, fraction := s, ""
	if i := strings.LastIndexAny(s, ".,"); i >= 0 && strings.Count(s, s[i:i+1]) == 1 {
		whole, fraction = s[:i], "."+s[i+1:]
		couldBeGrouping := len(fraction) == 4 && len(whole) <= 3 && !strings.HasPrefix(whole, "0") && whole != ""
		mayGroup := s[i] == ',' || !pointIsDecimal
		if couldBeGrouping && mayGroup {
			return "", ErrAmbiguous
		}
	}
	groups := strings.Split(markGroups(whole, ".,"), "_")
	for i, group := range groups {
		isShort := i > 0 && len(group) != 3
		isUneven := group == "" || len(group) > 3 || isShort
		if len(groups) > 1 && isUneven {
			return "", bad
		}
	}
	whole = strings.Join(groups, "")
	if whole == "" {
		whole = "0"
	}
	return whole + fraction, nil
}

// scientific reads 4.790E+01 as 47.90, with as many digits as were given.
func scientific(cell string) (number string, ok bool) {
	mantissa, exponent, found := strings.Cut(strings.ToUpper(strings.Replace(cell, ",", ".", 1)), "E")
	shift, err := strconv.Atoi(exponent)
	if !found || err != nil || !isDecimal(mantissa) {
		return "", false
	}
	value := money.ParseSigned(mantissa + "E" + exponent)
	if value == nil {
		return "", false
	}
	_, fraction, _ := strings.Cut(mantissa, ".")
	return value.FloatString(max(0, len(fraction)-shift)), true
}

// HasDecimalComma reports whether a number is written like 47,90 or 1.440,50.
func HasDecimalComma(number string) bool {
	i := strings.LastIndexAny(number, ".,")
	return i >= 0 && number[i] == ',' && len(number)-i != len(",000")
}

// CutSign parts an amount from a currency's sign or code, which may stand before or after it.
func CutSign(cell string) (number, sign string) {
	isOfNumber := func(r rune) bool { return r >= '0' && r <= '9' || r == '-' || r == '(' || r == ')' }
	first, last := strings.IndexFunc(cell, isOfNumber), strings.LastIndexFunc(cell, isOfNumber)
	if first < 0 {
		return cell, ""
	}
	sign = strings.TrimSpace(cell[:first] + cell[last+1:])
	if Currencies(sign) == nil {
		return cell, ""
	}
	return cell[first : last+1], sign
}

// Currencies are those that a sign or a code could stand for.
func Currencies(sign string) []string {
	sign = strings.ToUpper(sign)
	if _, isCode := money.Decimals(sign); isCode {
		return []string{sign}
	}
	for _, entry := range [...]string{
		"€ EUR", "£ GBP", "₹ INR", "₩ KRW", "₪ ILS", "₺ TRY", "ZŁ PLN", "KČ CZK", "FR. CHF", "¥ JPY CNY", "￥ JPY CNY",
		"KR SEK NOK DKK ISK", "KR. DKK ISK", "US$ USD", "C$ CAD", "CA$ CAD", "A$ AUD", "AU$ AUD", "R$ BRL", "HK$ HKD",
		"$ USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP",
	} {
		if codes, ok := strings.CutPrefix(entry, sign+" "); ok {
			return strings.Fields(codes)
		}
	}
	return nil
}

// Date reads a day as people type it, and gives it as YYYY-MM-DD. It refuses one that could be two days.
func Date(cell string) (string, error) {
	for _, midnight := range [...]string{" 00:00:00", " 0:00:00", " 00:00", " 0:00", "T00:00:00Z", "T00:00:00"} {
		cell = strings.TrimSuffix(cell, midnight)
	}
	found := ""
	for _, layout := range [...]string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "2/1/2006",
		"1/2/2006", "2-1-2006", "1-2-2006",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006"} {
		if day, err := time.Parse(layout, cell); err == nil {
			if found != "" && found != day.Format(time.DateOnly) {
				return "", errors.New(
					"could be " + found + " or " + day.Format(time.DateOnly) + "; write it as YYYY-MM-DD")
			}
			found = day.Format(time.DateOnly)
		}
	}
	if found == "" {
		return "", errors.New("is not a date; write it as YYYY-MM-DD")
	}
	return found, nil
}

// markGroups has an underscore for each of some characters that part groups of digits.
func markGroups(number, separators string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(separators, r) {
			return '_'
		}
		return r
	}, number)
}
