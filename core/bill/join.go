package bill

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/reason"
)

const mostFiles = 1000

// Choice is what the user has said of a file that could correct another, or add to it.
type Choice int

// The choices.
const (
	Refuse Choice = iota
	Replace
	Add
)

// Files are some files of bills, to be added up.
type Files struct {
	files  []file
	choice Choice
	// Warnings tell of each file that counts once, and of each sum that is replaced.
	Warnings []reason.Reason
	effort   effort
}

type file struct {
	Sums
	items []item
}

// Open checks some files, and redacts their secrets. A file that is given twice counts once.
func Open(all []Sums, choice Choice) (*Files, error) {
	if len(all) == 0 || len(all) > mostFiles {
		return nil, reason.Refuse(reason.InvalidField, "give from 1 to %d files of bills", mostFiles)
	}
	f := &Files{choice: choice, effort: mostComparisons}
	for i, sums := range all {
		items, err := itemsOf(sums.Charges)
		if err != nil {
			return nil, err
		}
		redact(items)
		sums.Name = cmp.Or(fmt.Sprintf("%.200s", sensitive.RedactSure(sums.Name)), fmt.Sprint("file ", i+1))
		sums.Digest = fmt.Sprintf("%.64s", sums.Digest)
		first := slices.IndexFunc(f.files, func(earlier file) bool { return earlier.Digest == sums.Digest })
		switch {
		case len(items) == 0:
		case first >= 0 && sums.Digest != "":
			f.warn("%s is the same bill as %s, and counts once", sums.Name, f.files[first].Name)
		default:
			f.files = append(f.files, file{sums, items})
		}
	}
	return f, nil
}

func (f *Files) warn(format string, args ...any) {
	f.Warnings = append(f.Warnings, reason.New(CodeBillWarning, format, args...))
}

// Months are the billing periods that they have, in order.
func (f *Files) Months() (months []string) {
	for _, one := range f.files {
		for _, it := range one.items {
			months = append(months, it.Month)
		}
		slices.Sort(months)
		months = slices.Compact(months)
	}
	return months
}

// in is the files that bill something in a month, with only that.
func (f *Files) in(month string) (files []file) {
	for _, one := range f.files {
		one.items = slices.DeleteFunc(slices.Clone(one.items), func(it item) bool { return it.Month != month })
		if len(one.items) > 0 {
			files = append(files, one)
		}
	}
	return files
}

// Join adds up what they bill in a month.
func (f *Files) Join(month string) ([]Charge, error) {
	items, err := f.join(f.in(month))
	return chargesOf(items), err
}

// join takes files that share no row for the parts of one export, even where they bill the same resource and time.
func (f *Files) join(files []file) ([]item, error) {
	if f.choice != Add && len(files) > 1 {
		if err := f.settleSharedRows(files); err != nil {
			return nil, err
		}
	}
	t := newTally(byPeriod, mostSums)
	for _, one := range files {
		t.grain = max(t.grain, min(one.Grain, byMonth))
	}
	for _, one := range files {
		t.addItems(one.items)
	}
	return t.items(), nil
}

// settleSharedRows has each file restate the earlier ones with which it shares rows, or may.
func (f *Files) settleSharedRows(files []file) (err error) {
	shares := pairsThatShareKeys(files)
	for i, later := range files {
		st := statementOf(later.items)
		for k, earlier := range files[:i] {
			if later.canBeComparedWith(earlier) && !shares[[2]int{k, i}] {
				continue
			}
			files[k].items, err = f.restate(later.Name, st, earlier.Name, earlier.items)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (one file) canBeComparedWith(other file) bool {
	return len(one.RowKeys) > 0 && len(other.RowKeys) > 0 && one.KeyColumns == other.KeyColumns
}

// pairsThatShareKeys pairs each file with the last one before it that has one of its rows.
func pairsThatShareKeys(files []file) map[[2]int]bool {
	type row struct {
		key  uint64
		file int
	}
	var rows []row
	for i, one := range files {
		for keys := one.RowKeys; len(keys) >= 8; keys = keys[8:] {
			rows = append(rows, row{binary.BigEndian.Uint64(keys), i})
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.key, b.key), a.file-b.file) })
	pairs := map[[2]int]bool{}
	for i := 1; i < len(rows); i++ {
		if rows[i].key == rows[i-1].key {
			pairs[[2]int{rows[i-1].file, rows[i].file}] = true
		}
	}
	return pairs
}

// restate returns what is left of some earlier items beside a later statement. Each comes with its name.
func (f *Files) restate(later string, st statement, earlier string, items []item) ([]item, error) {
	o, err := st.overlapWith(items, &f.effort)
	switch {
	case err != nil || o.restated == nil:
		return items, err
	case f.choice != Replace:
		return nil, reason.New(CodeOverlap, "%s overlaps %s, which has %s", later, earlier, describe(o.restated)).
			WithHint("give --replace if it corrects that, or --add if its charges are further ones").Refusal()
	case o.partly != nil:
		return nil, reason.New(CodeOverlap, "%s restates only some of the time of one sum in %s: %s",
			later, earlier, describe(o.partly)).
			WithHint("give the rows for all of that time, or --add the difference").Refusal()
	}
	f.warn("%s replaces what %s had: %s", later, earlier, describe(o.restated))
	return o.kept, nil
}

// Saved is all that has been saved for a month.
type Saved struct {
	// Files are the digests of those that it came from. A bill that release 0.2.0 saved has none.
	Files   []string `json:"files,omitempty"`
	Charges []Charge `json:"charges"`
}

// Save adds what they bill in a month to what was saved for it. A file that was saved before counts once, unless it
// is to replace what has been saved since.
func (f *Files) Save(month string, saved Saved) (Saved, error) {
	next := Saved{Files: slices.Clone(saved.Files)}
	var fresh []file
	var names []string
	for _, one := range f.in(month) {
		isSaved := slices.Contains(saved.Files, one.Digest)
		if isSaved && f.choice != Replace {
			f.warn("%s was saved for %s before, and counts once", one.Name, month)
			continue
		}
		fresh, names = append(fresh, one), append(names, one.Name)
		if !isSaved && one.Digest != "" {
			next.Files = append(next.Files, one.Digest)
		}
	}
	if fresh == nil {
		return saved, nil
	}
	added, badFiles := f.join(fresh)
	kept, badSaved := itemsOf(saved.Charges)
	err := cmp.Or(badFiles, badSaved)
	if err == nil && f.choice != Add {
		kept, err = f.restate(phrase.Some(names), statementOf(added), "the saved bill of "+month, kept)
	}
	if err != nil {
		return saved, err
	}
	t := newTally(byPeriod, mostSums)
	t.addItems(kept)
	t.addItems(added)
	next.Charges = chargesOf(t.items())
	slices.Sort(next.Files)
	return next, nil
}
