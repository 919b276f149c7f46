package cost

import (
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/sheet"
)

// pageHead forbids every script and every request, whatever a text in the page may be.
const pageHead = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
@page { size: A4; margin: 16mm; @bottom-right { content: counter(page) " / " counter(pages); font: 8pt sans-serif } }
body { font: 9.5pt/1.35 system-ui, sans-serif; color: #111; background: #fff; max-width: 178mm; margin: 0 auto }
@media screen { body { padding: 2em 1em } }
h1 { font-size: 15pt; margin: 0; overflow-wrap: anywhere }
h2 { font-size: 11pt; margin: 1.3em 0 .3em; break-after: avoid }
p { margin: .3em 0; color: #444; overflow-wrap: anywhere }
table { width: 100%; border-collapse: collapse }
tr { break-inside: avoid }
th, td { padding: .15em .8em .15em 0; text-align: left; vertical-align: top; border-bottom: .5pt solid #ccc }
th, .total td { border-bottom-color: #111; font-weight: 600 }
td { min-width: 5em; overflow-wrap: anywhere; unicode-bidi: isolate }
.figure { min-width: 0; text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
</style>
`

// HTML is the statement as one file with no script, laid out for A4.
func (s Statement) HTML() string {
	page := pageHead + element("title", s.Title()) + element("h1", s.Title())
	for _, section := range s.Sections() {
		page += element("h2", section.Title) + section.table()
		for _, note := range section.Notes {
			page += element("p", note)
		}
	}
	return page + "</html>\n"
}

func element(tag, text string) string {
	return "<" + tag + ">" + html.EscapeString(text) + "</" + tag + ">\n"
}

func (s Section) table() string {
	if s.Rows == nil {
		return ""
	}
	var table strings.Builder
	writeRow := func(start, tag string, cells []string) {
		table.WriteString(start)
		for i, cell := range cells {
			class := ""
			if strings.HasPrefix(s.Columns[i], ">") {
				class = ` class="figure"`
			}
			fmt.Fprintf(&table, "<%s%s>%s</%[1]s>", tag, class, html.EscapeString(cell))
		}
		table.WriteString("</tr>\n")
	}
	var titles []string
	for _, column := range s.Columns {
		titles = append(titles, strings.TrimPrefix(column, ">"))
	}
	writeRow("<table><thead><tr>", "th", titles)
	table.WriteString("</thead><tbody>\n")
	for _, row := range s.Rows {
		writeRow("<tr>", "td", row)
	}
	if s.Total != nil {
		writeRow(`<tr class="total">`, "td", s.Total)
	}
	return table.String() + "</tbody></table>\n"
}

// A sheetRow is one row of a statement's CSV. Only a charge fills the column charged, so that the column adds up.
type sheetRow struct {
	kind, month, state string
	Line
	balance, unit, note string
}

// CSV is the statement as one table for a spreadsheet.
func (s Statement) CSV() string {
	var opening, months, closing []sheetRow
	for _, b := range s.Balances {
		note := b.Budget + ", " + b.Period
		opening = append(opening, sheetRow{kind: "opening balance", balance: b.Opening, unit: b.Unit, note: note})
		note = strings.Join(append([]string{note}, b.Missing...), "; ")
		closing = append(closing, sheetRow{kind: "closing balance", balance: b.Closing, unit: b.Unit, note: note})
	}
	for _, m := range s.Months {
		months = append(months, m.sheetRows(s.Unit)...)
	}
	table := [][]string{{
		"kind", "month", "state", "resource_id", "gpu_type", "consumer", "share", "gpu_hours", "rate",
		"amount", "currency", "charged", "balance", "unit", "note",
	}}
	for _, r := range slices.Concat(opening, months, closing) {
		table = append(table, []string{
			r.kind, r.month, r.state, r.ResourceID, r.GPUType, r.Consumer, unlessZero(r.Share), unlessZero(r.GPUHours),
			r.Rate, r.Amount, r.Currency, r.Charged, r.balance, r.unit, r.note,
		})
	}
	return sheet.CSV(table)
}

func unlessZero(f float64) string {
	if f == 0 {
		return ""
	}
	return phrase.Number(f)
}

func (m StatementMonth) sheetRows(unit string) []sheetRow {
	bases := map[string]string{}
	for _, basis := range m.Bases {
		bases[basis.ResourceID] = basis.Text
	}
	rows := []sheetRow{{kind: "month", note: m.Charged + " " + unit + " charged; " + m.state()}}
	for _, l := range m.Lines {
		rows = append(rows, sheetRow{kind: "charge", Line: l, unit: unit, note: bases[l.ResourceID]})
	}
	for _, r := range m.Rates {
		rows = append(rows, sheetRow{kind: "exchange rate", note: r.String() + ", as of " + r.Date})
	}
	for _, u := range m.Unknown {
		what := Line{ResourceID: u.ResourceID + u.Server, GPUHours: u.GPUHours}
		rows = append(rows, sheetRow{kind: "unknown", Line: what, note: u.Reason})
	}
	for i := range rows {
		rows[i].month, rows[i].state = m.Month, "open"
		if m.Closed {
			rows[i].state = "closed"
		}
	}
	return rows
}
