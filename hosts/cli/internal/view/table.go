package view

import (
	"cmp"
	"slices"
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
	// remarks are lines to print below it, and a path or a command is one to copy from there.
	remarks       []string
	path, command string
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

const (
	gap = "  "
	// widest keeps one long text from taking the room of all the others.
	widest = 48
	// A column is first narrowed to an allocation's id, and only then to narrowest.
	idWidth, narrowest = 14, 6
	indent             = "     "
)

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
			widths[i] = max(widths[i], uniseg.StringWidth(r.cells[i].text))
		}
	}
	s.narrow(t, widths)
	for _, r := range rows {
		s.row(t, r, widths)
		for _, remark := range r.remarks {
			for _, line := range wrap(inert.Text(remark), s.width-len(indent)) {
				s.tell(faint, "%s%s", indent, line)
			}
		}
		if r.path != "" {
			s.tell(faint, "%s%s", indent, r.path)
		}
		s.command(r.command)
	}
}

// narrow takes from the widest column of text until the table fits. Figures and ids keep their width.
func (s *Screen) narrow(t *table, widths []int) {
	excess := len(gap)*(len(widths)-1) - s.width
	for i := range widths {
		if i < len(widths)-1 && len(widths) > 2 {
			widths[i] = min(widths[i], widest)
		}
		excess += widths[i]
	}
	for excess > 0 {
		most := -1
		for i, width := range widths {
			isID := slices.Contains([]string{"ALLOCATION", "JOB", "ID"}, t.titles[i])
			mayBeCut := !isID || width > idWidth
			isText := !strings.HasPrefix(t.titles[i], ">") && mayBeCut
			isWidest := most < 0 || width >= widths[most]
			if isText && width > narrowest && isWidest {
				most = i
			}
		}
		if most < 0 {
			return
		}
		// A very long text must not take a step for each of its characters.
		taken := max(1, min(excess, widths[most]-s.width))
		widths[most] -= taken
		excess -= taken
	}
}

// row goes on below, within each column, where a cell is too wide for it.
func (s *Screen) row(t *table, r *row, widths []int) {
	pieces, height := make([][]string, len(r.cells)), 0
	for i, c := range r.cells {
		pieces[i] = wrap(c.text, widths[i])
		height = max(height, len(pieces[i]))
	}
	for level := range height {
		padded := make([]string, len(r.cells))
		for i, c := range r.cells {
			text := ""
			if level < len(pieces[i]) {
				text = pieces[i][level]
			}
			pad := strings.Repeat(" ", max(0, widths[i]-uniseg.StringWidth(text)))
			if strings.HasPrefix(t.titles[i], ">") {
				padded[i] = pad + s.paint(c.tone, text)
			} else {
				padded[i] = s.paint(c.tone, text) + pad
			}
		}
		s.WriteString(strings.TrimRight(strings.Join(padded, gap), " ") + "\n")
	}
}

// command breaks a long one before a flag, so that it can still be pasted.
func (s *Screen) command(line string) {
	for prefix := indent + "$ "; line != ""; prefix = indent + "    " {
		room := s.width - len(prefix) - len(` \`)
		at := strings.LastIndex(line[:min(len(line), room)], " --")
		if len(line) <= room+len(` \`) || at <= 0 || strings.Contains(line[:at], "'") {
			s.tell(faint, "%s%s", prefix, line)
			return
		}
		s.tell(faint, `%s%s \`, prefix, line[:at])
		line = line[at+1:]
	}
}

// wrap breaks a text at spaces where it can. An empty text has no lines.
func wrap(text string, width int) (lines []string) {
	for text != "" {
		end, used, lastSpace := 0, 0, 0
		for state := -1; end < len(text); {
			cluster, _, wide, next := uniseg.FirstGraphemeClusterInString(text[end:], state)
			if cluster == " " {
				lastSpace = end
			}
			if used+wide > width && end > 0 {
				end = cmp.Or(lastSpace, end)
				break
			}
			end, used, state = end+len(cluster), used+wide, next
		}
		lines, text = append(lines, text[:end]), strings.TrimLeft(text[end:], " ")
	}
	return lines
}
