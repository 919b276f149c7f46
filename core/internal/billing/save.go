package billing

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/berth/berth/core/bill"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/reason"
)

func choiceOf(req cost.BillRequest) (bill.Choice, error) {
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

// openBills returns the files, and those of their months that are asked for.
func openBills(req cost.BillRequest) (files *bill.Files, months []string, err error) {
	from, to, badMonth := Bounds(cost.Period{Month: req.Month, Quarter: req.Quarter}, 0)
	choice, err := choiceOf(req)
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
	isOutside := func(month string) bool { return month < monthOf(from) || month >= monthOf(to) }
	asked := slices.DeleteFunc(slices.Clone(months), isOutside)
	switch {
	case months == nil:
		return nil, nil, reason.Refuse(bill.CodeBadBill, "the bill has a header, but no charge")
	case req.Month == "" && req.Quarter == "":
		return files, months, nil
	case len(asked) == 0:
		return nil, nil, reason.New(bill.CodeBadBill, "the bill has nothing for %s; its billing periods are %s",
			req.Month+req.Quarter, phrase.Some(months)).At("/month").Refusal()
	}
	return files, asked, nil
}

// chargesOf are in order of month.
func chargesOf(req cost.BillRequest) (all []bill.Charge, _ []reason.Reason, err error) {
	files, months, err := openBills(req)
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

// SaveBills adds some bills' sums to those in the data folder.
func SaveBills(papers Papers, req cost.BillRequest) (cost.SavedBills, []reason.Reason, error) {
	out := cost.SavedBills{Files: []inventory.File{}, Unchanged: []string{}}
	files, months, err := openBills(req)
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
		file, err := paperOf(billPath(month), jsondoc.From(savedBill{paperHeader{paperVersion, month}, next}))
		if err != nil {
			return out, nil, err
		}
		out.Files = append(out.Files, file)
	}
	return out, files.Warnings, nil
}
