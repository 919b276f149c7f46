// Package sheet writes and reads the cells of spreadsheets.
package sheet

import (
	"encoding/csv"
	"strings"
)

func runsAsFormula(cell string) bool {
	if digits, isNegative := strings.CutPrefix(cell, "-"); isNegative && isDecimal(digits) {
		return false
	}
	rest := strings.TrimLeft(cell, " \n\u00a0")
	return rest != "" && strings.ContainsAny(string([]rune(rest[:min(len(rest), 4)])[:1]), "=+-@\t\r＝＋－＠")
}

func isDecimal(s string) bool {
	digits := strings.Replace(s, ".", "", 1)
	return digits != "" && strings.Trim(digits, "0123456789") == ""
}

// Guard puts an apostrophe before text that a spreadsheet would run.
func Guard(cell string) string {
	if runsAsFormula(cell) {
		return "'" + cell
	}
	return cell
}

// Unguard undoes Guard.
func Unguard(cell string) string {
	if rest, ok := strings.CutPrefix(cell, "'"); ok && runsAsFormula(rest) {
		return rest
	}
	return cell
}

// CSV writes rows with every cell guarded.
func CSV(rows [][]string) string {
	var out strings.Builder
	w := csv.NewWriter(&out)
	for _, row := range rows {
		guarded := make([]string, len(row))
		for i, cell := range row {
			guarded[i] = Guard(cell)
		}
		_ = w.Write(guarded) // a Builder cannot fail
	}
	w.Flush()
	return out.String()
}
