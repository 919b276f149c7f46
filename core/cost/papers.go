package cost

import "strings"

// Where papers lie in the data folder, and how large one may be.
const (
	BudgetsPath   = "budgets.json"
	RatesPath     = "rates.csv"
	ClosedFolder  = "closed"
	BillsFolder   = "bills"
	MaxPaperBytes = 32 << 20
)

// MaxRatesBytes is the size of the largest file of rates.
const MaxRatesBytes = 4 << 20

// IsPaper takes a path within a data folder.
func IsPaper(path string) bool {
	folder, _, isInFolder := strings.Cut(path, "/")
	if isInFolder {
		return folder == ClosedFolder || folder == BillsFolder
	}
	return path == BudgetsPath || path == RatesPath
}
