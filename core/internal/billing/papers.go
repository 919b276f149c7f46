package billing

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/reason"
)

// Papers are the files of a data folder besides its records: budgets.json, rates.csv, closed/MONTH.json and
// bills/MONTH.json.
type Papers []inventory.File

// paperVersion is that in which closed months and saved bills are written. It has only added to the first.
const paperVersion, firstPaperVersion = "0.2", "0.1"

func closedPath(month string) string { return cost.ClosedFolder + "/" + month + ".json" }

func billPath(month string) string { return cost.BillsFolder + "/" + month + ".json" }

func (p Papers) index(path string) int {
	return slices.IndexFunc(p, func(f inventory.File) bool { return f.Path == path })
}

func (p Papers) has(path string) bool { return p.index(path) >= 0 }

// parse gives a nil tree if there is no such paper.
func (p Papers) parse(path string) (doc *jsondoc.Value, source string, err error) {
	i := p.index(path)
	if i < 0 {
		return nil, "", nil
	}
	if len(p[i].Content) > cost.MaxPaperBytes {
		return nil, "", reason.Refuse(reason.TooLarge, "it is larger than %d MiB", cost.MaxPaperBytes>>20)
	}
	source, err = text.Decode(p[i].Content)
	if err == nil {
		doc, err = jsondoc.Parse(source)
	}
	return doc, source, err
}

// read leaves its target as it is if there is no such paper.
func (p Papers) read(path string, into any) error {
	doc, _, err := p.parse(path)
	if err != nil {
		return err
	}
	return jsondoc.Decode(doc, into)
}

// badPaper is a refusal for the first fault of a paper, or nil if it has none.
func badPaper(path string, err error, hint string) error {
	if err == nil {
		return nil
	}
	fault := reason.Of(sensitive.RedactRefusal(err))[0]
	return reason.New(cost.CodeBadPaper, "%s cannot be read: %s", path, fault).WithHint(hint).Refusal()
}

// A paperHeader is what a month's paper says of itself.
type paperHeader struct {
	SchemaVersion string `json:"schema_version"`
	Month         string `json:"month"`
}

func (h paperHeader) check(month string) error {
	if h.SchemaVersion != paperVersion && h.SchemaVersion != firstPaperVersion {
		return reason.Refuse(reason.InvalidField,
			"its schema_version is neither %s nor %s, which this berth reads", firstPaperVersion, paperVersion)
	}
	if h.Month != month {
		return reason.Refuse(reason.InvalidField, "its month is not the one in its name")
	}
	return nil
}

// paperOf lays a paper out with a line for each item of a list, so that git shows what changes.
func paperOf(path string, doc *jsondoc.Value) (inventory.File, error) {
	content := append(appendListwise(nil, doc, ""), '\n')
	if _, err := jsondoc.Parse(string(content)); err != nil || len(content) > cost.MaxPaperBytes {
		return inventory.File{}, reason.New(reason.TooLarge, "%s would pass %d MiB or 2,000,000 values",
			path, cost.MaxPaperBytes>>20).WithHint("split the data folder").Refusal()
	}
	return inventory.File{Path: path, Content: content}, nil
}

func appendListwise(out []byte, v *jsondoc.Value, indent string) []byte {
	oneLine, inner := jsondoc.Style{}, indent+"  "
	switch {
	case len(v.Members) > 0:
		separator := "{"
		for _, m := range v.Members {
			out = append(out, separator+"\n"+inner+`"`+m.Key+`": `...)
			out, separator = appendListwise(out, m.Value, inner), ","
		}
		return append(out, "\n"+indent+"}"...)
	case len(v.Items) > 0:
		separator := "["
		for _, item := range v.Items {
			out, separator = oneLine.Append(append(out, separator+"\n"+inner...), item), ","
		}
		return append(out, "\n"+indent+"]"...)
	}
	return oneLine.Append(out, v)
}

// Findings has one for each paper that cannot be read. The commands that need one refuse it.
func (p Papers) Findings() (findings []inventory.Finding) {
	for _, f := range p {
		folder, name := path.Split(f.Path)
		month := strings.TrimSuffix(name, ".json")
		var err error
		switch _, notMonth := time.Parse("2006-01.json", name); {
		case f.Path == cost.BudgetsPath:
			_, ofBudgets := p.checkedBudgets()
			findings = append(findings, ofBudgets...)
		case f.Path == cost.RatesPath:
			_, err = p.exchange()
		case notMonth != nil:
			err = reason.New(cost.CodeBadPaper, "%s is not named after a month, so it is ignored", f.Path).
				WithHint("name it like 2026-09.json, or move it elsewhere").Refusal()
		case folder == cost.ClosedFolder+"/":
			_, err = p.closed(month)
		default:
			_, err = p.bill(month)
		}
		for _, r := range reason.Of(err) {
			findings = append(findings, inventory.Finding{
				File: f.Path, Line: 1, Column: 1, Severity: inventory.Warning,
				Code: r.Code, Message: r.Message, Hint: r.Hint,
			})
		}
	}
	return findings
}
