package view

import (
	"strings"

	"github.com/rivo/uniseg"

	"github.com/berth/berth/hosts/internal/inert"
)

type cell struct {
	text string
	tone tone
}

func (t tone) of(text string) cell { return cell{text, t} }

// A row is built from left to right, by calls that can be chained.
type row struct {
	cells []cell
	// remarks are lines to print below it.
	remarks []string
}

func (r *row) add(cells ...cell) *row {
	r.cells = append(r.cells, cells...)
	return r
}

// text adds plain cells.
func (r *row) text(texts ...string) *row {
	for _, text := range texts {
		r.add(plain.of(text))
	}
	return r
}

func (r *row) skip(columns int) *row { return r.add(make([]cell, columns)...) }

func (r *row) remark(lines ...string) { r.remarks = append(r.remarks, lines...) }

// A table's titles that start with > are of columns aligned to the right.
type table struct {
	titles []string
	rows   []*row
}

func newTable(titles ...string) *table { return &table{titles: titles} }

// add starts a row with those cells.
func (t *table) add(cells ...cell) *row {
	r := new(row).add(cells...)
	t.rows = append(t.rows, r)
	return r
}

// text starts a row with plain cells.
func (t *table) text(texts ...string) *row { return t.add().text(texts...) }

// widest keeps one long text from pushing every row's later columns off the screen.
const widest = 48

func (s *Screen) table(t *table) {
	header := new(row)
	for _, title := range t.titles {
		header.add(faint.of(strings.TrimPrefix(title, ">")))
	}
	rows := append([]*row{header}, t.rows...)
	widths := make([]int, len(t.titles))
	for _, r := range rows {
		for i, c := range r.cells {
			r.cells[i].text = inert.Text(c.text)
			widths[i] = min(widest, max(widths[i], uniseg.StringWidth(r.cells[i].text)))
		}
	}
	for _, r := range rows {
		if line := s.line(t, r, widths); line != "" {
			s.WriteString(line + "\n")
		}
		for _, remark := range r.remarks {
			s.tell(faint, "     %s", remark)
		}
	}
}

func (s *Screen) line(t *table, r *row, widths []int) string {
	padded := make([]string, len(r.cells))
	for i, c := range r.cells {
		pad := strings.Repeat(" ", max(0, widths[i]-uniseg.StringWidth(c.text)))
		if strings.HasPrefix(t.titles[i], ">") {
			padded[i] = pad + s.paint(c.tone, c.text)
		} else {
			padded[i] = s.paint(c.tone, c.text) + pad
		}
	}
	return strings.TrimRight(strings.Join(padded, "  "), " ")
}
