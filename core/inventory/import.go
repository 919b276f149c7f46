package inventory

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/reason"
)

// MaxSheetBytes is the size of the largest CSV.
const MaxSheetBytes = 16 << 20

// ImportRequest turns a spreadsheet into records.
type ImportRequest struct {
	CSV           blob.Bytes                   `json:"csv"`
	Overwrite     bool                         `json:"overwrite,omitempty" jsonschema:"Replace records that exist and differ"`
	Merge         bool                         `json:"merge,omitempty" jsonschema:"In records that exist, change only what the sheet's cells give"`
	Map           map[string]string            `json:"map,omitempty" jsonschema:"By a title in the sheet, the column that it stands for, or nothing to leave it out"`
	Values        map[string]map[string]string `json:"values,omitempty" jsonschema:"By column and cell, what to read in the cell's place"`
	Defaults      map[string]string            `json:"defaults,omitempty" jsonschema:"By column, what to read for an empty cell"`
	IgnoreUnknown bool                         `json:"ignore_unknown,omitempty" jsonschema:"Leave out the columns that are not known"`
	DryRun        bool                         `json:"dry_run,omitempty" jsonschema:"Go on past faults in the header, so that a refusal lists all there are"`
}

// Imported is the files to write, all or none. The core writes nothing.
type Imported struct {
	Files     []File   `json:"files"`
	Unchanged []string `json:"unchanged"`
	// Changes are to the records that exist.
	Changes []RecordChange `json:"changes,omitempty"`
	// Totals are the numbers of the rows that were left out as sums.
	Totals []int `json:"total_rows,omitempty"`
	// UnknownAmounts are the numbers of the rows whose amount is a mark such as n/a, and so gives no cost.
	UnknownAmounts []int `json:"unknown_amount_rows,omitempty"`
}

// RecordChange names the fields of a record that an import sets, and those that it loses.
type RecordChange struct {
	ResourceID string   `json:"resource_id"`
	Set        []string `json:"set,omitempty"`
	Dropped    []string `json:"dropped,omitempty"`
}

// An importer is one import in the making.
type importer struct {
	*table
	portfolio *Portfolio
	req       ImportRequest
	out       Imported
	// rowOf is by a file's path in lower case.
	rowOf map[string]int
}

// Import reads a row for each record, and checks them together with the records that exist.
func (p *Portfolio) Import(req ImportRequest) (Imported, error) {
	im := &importer{portfolio: p, req: req, rowOf: map[string]int{}}
	im.out = Imported{Files: []File{}, Unchanged: []string{}}
	var err error
	im.table, err = readTable(req)
	if err != nil {
		return im.out, err
	}
	for _, r := range im.rows {
		if r.isTotal() {
			im.out.Totals = append(im.out.Totals, r.number)
		} else if len(im.faults) < maxFaults {
			im.add(r)
		}
	}
	if len(im.rowOf) == 0 && im.faults == nil {
		return im.out, reason.Refuse(CodeBadCell, "the sheet has a header but no rows")
	}
	im.checkTogether()
	return im.out, im.err()
}

func (im *importer) add(r row) {
	id := r.cells[idColumn]
	old := im.portfolio.records[id]
	var base *jsondoc.Value
	if old != nil && im.req.Merge {
		base = old.root.Value
	}
	if r.hasUnknownAmount {
		im.out.UnknownAmounts = append(im.out.UnknownAmounts, r.number)
	}
	record, faults := im.reader.record(r.cells, base)
	for _, f := range faults {
		im.fault(CodeBadCell, r.number, f.column, "%s", f.problem).Hint = f.hint
	}
	// The json column may be the one that holds the id.
	id = record.Get("resource_id").Str()
	old = im.portfolio.records[id]

	file := File{recordPath(id), []byte(layOut(record))}
	switch {
	case !shape.IsName(id):
		file.Path = recordPath("row " + strconv.Itoa(r.number))
	case base != nil:
		file = File{old.path, []byte(old.rewrite(record))}
	case old != nil:
		file.Path = old.path
	}
	key := strings.ToLower(file.Path)
	switch {
	case im.rowOf[key] > 0:
		im.fault(CodeDuplicateID, r.number, idColumn, "%q is also the id in row %d", id, im.rowOf[key])
		return
	case old == nil && im.portfolio.at(file.Path) != nil:
		im.fault(CodeRecordExists, r.number, idColumn,
			"%s holds another resource; rename that file", im.portfolio.at(file.Path).path)
	case old == nil:
		im.out.Files = append(im.out.Files, file)
	case same(old.root.Value, record):
		im.out.Unchanged = append(im.out.Unchanged, id)
	case base == nil && !im.req.Overwrite:
		im.fault(CodeRecordExists, r.number, idColumn, "%s exists and differs", old.path).
			Hint = "give --merge to change only what the sheet gives, or --overwrite to replace it"
	default:
		im.out.Files = append(im.out.Files, file)
		im.out.Changes = append(im.out.Changes, changeOf(id, old.root.Value, record, r))
	}
	im.rowOf[key] = r.number
}

// changeOf counts a field as dropped if the row says nothing of it, or gives fewer items than it had.
func changeOf(id string, old, next *jsondoc.Value, r row) RecordChange {
	c := RecordChange{ResourceID: id}
	for _, m := range old.Fields() {
		now := next.Get(m.Key)
		isLost := now == nil || !r.gives(m.Key) || len(now.Items) < len(m.Value.Items)
		if isLost && !same(m.Value, now) {
			c.Dropped = append(c.Dropped, sensitive.Redact(m.Key))
		}
	}
	for _, m := range next.Fields() {
		if !same(m.Value, old.Get(m.Key)) && r.gives(m.Key) {
			c.Set = append(c.Set, m.Key)
		}
	}
	return c
}

// checkTogether validates the inventory as it would be, and reports each error at its cell.
func (im *importer) checkTogether() {
	all := slices.Clone(im.out.Files)
	isFresh := map[string]bool{}
	for _, file := range im.out.Files {
		isFresh[file.Path] = true
	}
	for _, d := range im.portfolio.documents {
		if !isFresh[d.path] {
			all = append(all, File{d.path, []byte(d.source)})
		}
	}
	isReported := map[[2]int]bool{}
	for _, f := range im.faults {
		isReported[[2]int{f.row, f.column}] = true
	}
	for _, f := range Load(all).findings() {
		if !isFresh[f.File] || f.Severity != Error {
			continue
		}
		number, column := im.rowOf[strings.ToLower(f.File)], columnHolding(f.Pointer)
		// A cell that could not be read would be reported again as missing.
		if isReported[[2]int{number, column}] && f.Code == CodeSchema {
			continue
		}
		hint := f.Hint
		switch name := columnNames()[column]; {
		case f.Code != CodeSchema || column == restIndex:
		case slices.Contains(im.columns, column):
			hint = fmt.Sprintf("mend the cell, or give --map-value '%s:CELL=VALUE'", name)
		case isReported[[2]int{im.headerRow, column}]:
			continue
		default:
			number, hint = im.headerRow, fmt.Sprintf("give --map 'TITLE=%s', or --default %[1]s=VALUE", name)
			isReported[[2]int{number, column}] = true
		}
		im.fault(f.Code, number, column, "%s", f.Message).Hint = hint
	}
}
