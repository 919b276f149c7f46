package inventory

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/sheet"
	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// MaxSheetBytes is the size of the largest CSV.
const MaxSheetBytes = 16 << 20

// ImportRequest turns a spreadsheet into records.
type ImportRequest struct {
	CSV       blob.Bytes `json:"csv"`
	Overwrite bool       `json:"overwrite,omitempty" jsonschema:"Replace records that exist and differ"`
}

// Imported is the files to write, all or none. The core writes nothing.
type Imported struct {
	Files     []File   `json:"files"`
	Unchanged []string `json:"unchanged"`
}

type importer struct {
	// Its Columns are indices in columns, or restIndex.
	*sheet.Table
	// titles are fit to print.
	titles  []string
	row     int
	against []reason.Reason
}

const (
	restIndex = len(columns)
	maxFaults = 50
)

// fault returns the reason, so that the caller can give it a hint.
func (im *importer) fault(code reason.Code, row int, column, format string, args ...any) *reason.Reason {
	if len(im.against) >= maxFaults {
		return &reason.Reason{}
	}
	problem := sensitive.Redact(fmt.Sprintf(format, args...))
	im.against = append(im.against, reason.New(code, "row %d, column %s: %s", row, column, problem))
	return &im.against[len(im.against)-1]
}

// Import reads a row for each record, and checks them together with the records that exist.
func (p *Portfolio) Import(req ImportRequest) (Imported, error) {
	out := Imported{[]File{}, []string{}}
	im, err := openSheet(req.CSV)
	if err != nil {
		return out, err
	}
	rows := map[string]int{}
	for record := im.next(); record != nil && len(im.against) < maxFaults; record = im.next() {
		id := record.Get("resource_id").Str()
		file := File{recordPath(id), []byte(layOut(record))}
		old := p.records[id]
		if old != nil {
			file.Path = old.path
		}
		switch key := strings.ToLower(file.Path); {
		case rows[key] > 0 && id != "":
			im.fault(CodeDuplicateID, im.row, "resource_id", "%q is also the id in row %d", id, rows[key])
		case len(rows) >= MaxFiles:
			return out, reason.Refuse(reason.TooLarge, "the sheet has more than %d rows", MaxFiles)
		case old != nil && same(old.root.Value, record):
			out.Unchanged = append(out.Unchanged, id)
			rows[key] = im.row
		case old != nil && !req.Overwrite:
			exists := im.fault(CodeRecordExists, im.row, "resource_id", "%s exists and differs", old.path)
			exists.Hint = "give --overwrite to replace it"
		case old == nil && p.at(file.Path) != nil:
			im.fault(CodeRecordExists, im.row, "resource_id",
				"%s holds another resource; rename that file", p.at(file.Path).path)
		default:
			out.Files = append(out.Files, file)
			rows[key] = im.row
		}
	}
	if len(rows) == 0 && im.against == nil {
		return out, reason.Refuse(CodeBadCell, "the sheet has a header but no rows")
	}
	im.checkWith(p, out.Files, rows)
	return out, reason.Err(im.against)
}

func (im *importer) checkWith(p *Portfolio, files []File, rows map[string]int) {
	all := slices.Clone(files)
	fresh := map[string]bool{}
	for _, file := range files {
		fresh[file.Path] = true
	}
	for _, d := range p.documents {
		if !fresh[d.path] {
			all = append(all, File{d.path, []byte(d.source)})
		}
	}
	// A cell that could not be read would be reported again as missing.
	unread := len(im.against) > 0
	for _, f := range Load(all).findings() {
		if fresh[f.File] && f.Severity == Error && (!unread || f.Code != CodeSchema) {
			column := im.title(columnHolding(f.Pointer))
			im.fault(f.Code, rows[strings.ToLower(f.File)], column, "%s", f.Message).Hint = f.Hint
		}
	}
}

// columnHolding is the first column that holds a field, or a part of it.
func columnHolding(pointer string) int {
	for i, c := range &columns {
		if strings.HasPrefix(pointer+"/", c.pointer()+"/") || strings.HasPrefix(c.pointer(), pointer+"/") {
			return i
		}
	}
	return restIndex
}

// title is a column's name as the sheet spells it.
func (im *importer) title(index int) string {
	if at := slices.Index(im.Columns, index); at >= 0 {
		return im.titles[at]
	}
	return columnNames()[index]
}

func columnIndex(name string) int {
	if name == restColumn {
		return restIndex
	}
	return slices.IndexFunc(columns[:], func(c column) bool {
		return c.name == name || slices.Contains(strings.Fields(c.aliases), name)
	})
}

func openSheet(data []byte) (*importer, error) {
	if len(data) > MaxSheetBytes {
		return nil, reason.Refuse(reason.TooLarge, "the sheet is larger than %d MiB; split it", MaxSheetBytes>>20)
	}
	source, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	im := &importer{Table: sheet.Open(source, columnIndex)}
	if im.Table == nil {
		return nil, reason.Refuse(CodeBadCell,
			"the sheet has no header row; it needs at least the columns resource_id, name, kind and status")
	}
	im.checkHeader()
	return im, reason.Err(im.against)
}

func (im *importer) checkHeader() {
	im.row, im.titles = im.Line(), slices.Clone(im.Titles)
	for at, index := range im.Columns {
		title := sensitive.Redact(strings.TrimSpace(im.titles[at]))
		im.titles[at] = title
		switch {
		case index < 0 && title != "":
			im.fault(reason.UnknownField, im.row, title,
				"no such column%s; rename or remove it", suggest.Hint(title, columnNames()))
		case index >= 0 && slices.Index(im.Columns, index) < at:
			im.fault(reason.DuplicateKey, im.row, title, "repeats the column %s; keep one", im.title(index))
		}
	}
}

// next returns the record of the next row that is not empty, or nil.
func (im *importer) next() *jsondoc.Value {
	cells, err := im.Next()
	if bad, ok := errors.AsType[*csv.ParseError](err); ok {
		im.fault(CodeBadCell, bad.StartLine, fmt.Sprint(len(cells)+1),
			`%s; put the cell in quotes, and double each quote inside it`, bad.Err)
	}
	if err != nil {
		return nil
	}
	im.row = im.Line()
	return im.record(cells)
}

func (im *importer) record(cells []string) *jsondoc.Value {
	byColumn := make([]string, restIndex+1)
	for at, cell := range cells {
		cell = tidy(cell)
		if at < len(im.Columns) && im.Columns[at] >= 0 {
			byColumn[im.Columns[at]] = cell
		} else if cell != "" {
			im.fault(CodeBadCell, im.row, fmt.Sprint(at+1),
				"the cell has no column name above it; if a value holds the separator, put it in quotes")
		}
	}
	record := object("schema_version", "0.3")
	for i, c := range &columns {
		if byColumn[i] == "" {
			continue
		}
		v, err := c.value(byColumn[i], im.HasCommas())
		if err != nil {
			im.fault(CodeBadCell, im.row, im.title(i), "%.60q %s", sensitive.Redact(byColumn[i]), err)
			continue
		}
		record = c.set(record, v)
	}
	rest, err := jsondoc.Parse(cmp.Or(byColumn[restIndex], "{}"))
	if err != nil || !rest.Is(jsondoc.Object) || len(rest.Members) > 1000 {
		im.fault(CodeBadCell, im.row, restColumn, "the cell must be a JSON object of further fields")
		rest = nil
	}
	for _, m := range rest.Fields() {
		if m.Key != "schema_version" && record.Get(m.Key) != nil {
			im.fault(CodeBadCell, im.row, restColumn, "%s is given both here and in its own column; keep one", m.Key)
		}
		record = record.With(m.Key, m.Value)
	}
	if record.Get("schema_version").Str() != "0.3" {
		return record
	}
	return withGaps(record, "not in the imported sheet")
}
