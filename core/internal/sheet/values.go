package sheet

import (
	"errors"
	"strings"
	"time"
)

// ErrAmbiguous is of a number such as 1,250.
var ErrAmbiguous = errors.New(
	"could be thousands or a fraction; write it without grouping, or with two or four decimals")

// Amount reads a number as people type it, and gives it with a point and no grouping.
// pointIsDecimal settles 1.250, for a file whose commas separate cells.
func Amount(cell string, pointIsDecimal bool) (string, error) {
	s := strings.NewReplacer(" ", "_", "\u00a0", "_", "\u202f", "_", "'", "_", "’", "_").Replace(cell)
	bad := errors.New("is not an amount; write it as 1234.50")
	if s == "" || strings.Trim(s, "0123456789.,_") != "" {
		return "", bad
	}
	whole, fraction := s, ""
	if i := strings.LastIndexAny(s, ".,"); i >= 0 && strings.Count(s, s[i:i+1]) == 1 {
		whole, fraction = s[:i], "."+s[i+1:]
		couldBeGrouping := len(fraction) == 4 && len(whole) <= 3 && !strings.HasPrefix(whole, "0") && whole != ""
		if couldBeGrouping && (s[i] == ',' || !pointIsDecimal) {
			return "", ErrAmbiguous
		}
	}
	groups := strings.Split(strings.NewReplacer(".", "_", ",", "_").Replace(whole), "_")
	for i, group := range groups {
		if len(groups) > 1 && (group == "" || len(group) > 3 || i > 0 && len(group) != 3) {
			return "", bad
		}
	}
	whole = strings.Join(groups, "")
	if whole == "" {
		whole = "0"
	}
	return whole + fraction, nil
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
