package billing

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/berth/berth/core/bill"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/reason"
)

// BillRequest gives some bills, each as it is or as SumBill has added it up.
type BillRequest struct {
	CSV     []blob.Bytes `json:"csv,omitempty" jsonschema:"Files of CSV in FOCUS 1.0 or later"`
	Sums    []bill.Sums  `json:"sums,omitempty" jsonschema:"Or their sums, for files that are too large to send"`
	Month   string       `json:"month,omitempty" jsonschema:"Only this billing period, as YYYY-MM"`
	Replace bool         `json:"replace,omitempty" jsonschema:"A file that overlaps an earlier or a saved one corrects what it restates"`
	Add     bool         `json:"add,omitempty" jsonschema:"A file that overlaps an earlier or a saved one adds to it"`
}

func (req BillRequest) choice() (bill.Choice, error) {
	switch {
	case req.Replace && req.Add:
		return bill.Refuse, invalid("add", "does not go with replace; give one or the other").Refusal()
	case req.Replace:
		return bill.Replace, nil
	case req.Add:
		return bill.Add, nil
	}
	return bill.Refuse, nil
}

// open returns the files, and those of their months that are asked for.
func (req BillRequest) open() (files *bill.Files, months []string, err error) {
	_, _, badMonth := Period{Month: req.Month}.Bounds(0)
	choice, err := req.choice()
	if err = cmp.Or(badMonth, err); err != nil {
		return nil, nil, err
	}
	all := slices.Clone(req.Sums)
	for _, content := range req.CSV {
		sums, err := bill.Read(strings.NewReader(text.Repair(content)))
		if err != nil {
			return nil, nil, err
		}
		all = append(all, sums)
	}
	files, err = bill.Open(all, choice)
	if err != nil {
		return nil, nil, err
	}
	months = files.Months()
	switch {
	case months == nil:
		return nil, nil, reason.Refuse(bill.CodeBadBill, "the bill has a header, but no charge")
	case req.Month == "":
		return files, months, nil
	case !slices.Contains(months, req.Month):
		return nil, nil, reason.New(bill.CodeBadBill, "the bill has nothing for %s; its billing periods are %s",
			req.Month, phrase.Some(months)).At("/month").Refusal()
	}
	return files, []string{req.Month}, nil
}

// charges are in order of month.
func (req BillRequest) charges() (all []bill.Charge, _ []reason.Reason, err error) {
	files, months, err := req.open()
	if err != nil {
		return nil, nil, err
	}
	for _, month := range months {
		charges, err := files.Join(month)
		if err != nil {
			return nil, nil, err
		}
		all = append(all, charges...)
	}
	return all, files.Warnings, nil
}

// SavedBills is the files to write, all or none. The core writes nothing.
type SavedBills struct {
	Files []inventory.File `json:"files"`
	// Unchanged are the months that had these bills already.
	Unchanged []string `json:"unchanged"`
}

// SaveBills adds some bills' sums to those in the data folder.
func SaveBills(papers Papers, req BillRequest) (SavedBills, []reason.Reason, error) {
	out := SavedBills{[]inventory.File{}, []string{}}
	files, months, err := req.open()
	if err != nil {
		return out, nil, err
	}
	for _, month := range months {
		saved, err := papers.bill(month)
		if err != nil {
			return out, nil, err
		}
		next, err := files.Save(month, saved)
		if err != nil {
			return out, nil, err
		}
		if reflect.DeepEqual(saved, next) {
			out.Unchanged = append(out.Unchanged, month)
			continue
		}
		file, err := paperOf(billPath(month), jsondoc.From(savedBill{heading{paperVersion, month}, next}))
		if err != nil {
			return out, nil, err
		}
		out.Files = append(out.Files, file)
	}
	return out, files.Warnings, nil
}
