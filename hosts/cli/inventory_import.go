package cli

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
)

func importCommand() *cli.Command {
	return &cli.Command{
		Name: "import", Usage: "make records from a spreadsheet, all or none", ArgsUsage: "FILE.csv",
		Description: `The sheet needs resource_id, name, kind and status; export shows every column.

berth inventory import inventory.csv
berth inventory import from-excel.csv --encoding windows-1252
berth inventory import owners.csv --merge
berth inventory import ours.csv --dry-run --ignore-unknown --map 'Asset ID=resource_id' \
  --map 'Monthly cost=amount' --map-value 'status:In use=active' --default currency=USD`,
		Flags: []cli.Flag{
			option.String("encoding", "the `NAME` of the sheet's encoding, such as windows-1252 (default: UTF-8)"),
			option.List("map", "read one of the sheet's columns as one of berth's, as `TITLE=COLUMN`"),
			option.List("map-value", "read a cell as another value, as `COLUMN:CELL=VALUE`"),
			option.List("default", "fill a column's empty cells, as `COLUMN=VALUE`"),
			option.Bool("ignore-unknown", "leave out the columns that berth does not know"),
			option.Bool("merge", "in records that exist, change only what the sheet gives"),
			option.Bool("overwrite", "replace records that exist and differ"),
			option.Bool("dry-run", "write nothing, and list every change or every cell to mend"),
		},
		Action: action(importSheet),
	}
}

// pairs reads a repeated flag of the form KEY=VALUE. The key may hold the sign too.
func (in *invocation) pairs(flag, form string) map[string]string {
	pairs := map[string]string{}
	for _, pair := range in.StringSlice(flag) {
		at := strings.LastIndex(pair, "=")
		if at < 1 {
			in.Complain("--%s takes %s, not %q", flag, form, pair)
			continue
		}
		pairs[pair[:at]] = pair[at+1:]
	}
	return pairs
}

func (in *invocation) mappedValues() map[string]map[string]string {
	const form = "COLUMN:CELL=VALUE"
	values := map[string]map[string]string{}
	for key, value := range in.pairs("map-value", form) {
		column, cell, found := strings.Cut(key, ":")
		if !found {
			in.Complain("--map-value takes %s, such as 'status:In use=active'", form)
		}
		if values[column] == nil {
			values[column] = map[string]string{}
		}
		values[column][cell] = value
	}
	return values
}

// imported is what an import did to the data folder, or would do.
type imported struct {
	written
	WouldWrite []string                 `json:"would_write,omitzero"`
	Unchanged  []string                 `json:"unchanged,omitempty"`
	Changes    []inventory.RecordChange `json:"changes,omitempty"`
}

func importSheet(in *invocation) (err error) {
	req := inventory.ImportRequest{
		Map:           in.pairs("map", "TITLE=COLUMN"),
		Values:        in.mappedValues(),
		Defaults:      in.pairs("default", "COLUMN=VALUE"),
		IgnoreUnknown: in.Bool("ignore-unknown"),
		Merge:         in.Bool("merge"),
		Overwrite:     in.Bool("overwrite"),
		DryRun:        in.Bool("dry-run"),
	}
	req.CSV, _, err = in.input(in.operand(), inventory.MaxSheetBytes)
	if err == nil && in.IsSet("encoding") {
		req.CSV, err = decoded(req.CSV, in.String("encoding"))
	}
	if err == nil {
		err = in.connectToFiles()
	}
	if err != nil {
		return err
	}
	sheet, err := do(in, core.InventoryImport, req)
	if reason.Of(err) != nil {
		return listedError{err}
	}
	if err != nil {
		return err
	}
	result := imported{written: written{[]string{}}, Unchanged: sheet.Unchanged, Changes: sheet.Changes}
	if req.DryRun {
		result.WouldWrite = locateAll(in.Places().Data, sheet.Files)
	} else {
		result.Written, err = in.write(in.Places().Data, sheet.Files...)
	}
	if err != nil {
		return err
	}
	for _, row := range sheet.Totals {
		in.Note("row %d is a total, and is left out", row)
	}
	for _, row := range sheet.UnknownAmounts {
		in.Note("warning: row %d has a mark such as n/a for its amount, so the sheet leaves its cost unknown; "+
			"write 0 if it is free", row)
	}
	for _, c := range sheet.Changes {
		if c.Dropped != nil {
			in.Note("warning: replacing %s drops its %s; --merge keeps them", c.ResourceID,
				strings.Join(c.Dropped, ", "))
		}
	}
	return show(in, result, drawImport)
}

// decoded is a sheet in UTF-8. A decoder marks the bytes that it cannot read, and goes on.
func decoded(sheet []byte, name string) ([]byte, error) {
	encoding, err := htmlindex.Get(name)
	if err != nil {
		return nil, option.Misuse("--encoding takes a name such as windows-1252, shift_jis or gbk, not %q", name)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), sheet)
	if err != nil || bytes.ContainsRune(text, utf8.RuneError) {
		return nil, reason.Refuse(
			reason.Encoding,
			"the sheet is not in %s; give the encoding that it was saved in",
			name,
		)
	}
	return text, nil
}

func drawImport(s *view.Screen, r imported) {
	for _, c := range r.Changes {
		if c.Set != nil {
			s.Say("%s: sets %s", c.ResourceID, strings.Join(c.Set, ", "))
		}
	}
	if r.WouldWrite != nil {
		view.Written(s, "would write", r.WouldWrite)
	} else {
		view.Written(s, "wrote", r.Written)
	}
}
