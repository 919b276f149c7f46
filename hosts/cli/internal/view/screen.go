// Package view draws results for people. Every text is made inert, so nothing stored can steer a terminal.
package view

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"github.com/berth/berth/hosts/internal/inert"
)

// IsTerminal reports whether a person is at the other end.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// SafeLines is inert.Text for a text whose line breaks and tabs are its own.
func SafeLines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		cells := strings.Split(strings.TrimSuffix(line, "\r"), "\t")
		for k, cell := range cells {
			cells[k] = inert.Text(cell)
		}
		lines[i] = strings.Join(cells, "\t")
	}
	return strings.Join(lines, "\n")
}

// A tone is an SGR code. Words always say what a colour says.
type tone string

const (
	plain  tone = ""
	bold   tone = "1"
	faint  tone = "2"
	red    tone = "31"
	green  tone = "32"
	yellow tone = "33"
	cyan   tone = "36"
)

// Screen gathers a command's output.
type Screen struct {
	strings.Builder
	colour, terminal bool
}

// New starts the output for a file.
func New(f *os.File) *Screen {
	terminal := IsTerminal(f)
	return &Screen{terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (s *Screen) paint(t tone, safe string) string {
	if !s.colour || t == plain || safe == "" {
		return safe
	}
	return "\x1b[" + string(t) + "m" + safe + "\x1b[0m"
}

// Say adds a line.
func (s *Screen) Say(format string, args ...any) { s.tell(plain, format, args...) }

func (s *Screen) tell(t tone, format string, args ...any) {
	s.WriteString(s.paint(t, inert.Text(fmt.Sprintf(format, args...))) + "\n")
}

func (s *Screen) heading(t tone, title string) {
	if s.Len() > 0 {
		s.WriteString("\n")
	}
	s.tell(t, "%s", title)
}

type cell struct {
	text string
	tone tone
}

func (t tone) of(text string) cell { return cell{text, t} }

func cells(texts ...string) (row []cell) {
	for _, text := range texts {
		row = append(row, cell{text: text})
	}
	return row
}

// A table's titles that start with > are of columns aligned to the right.
type table struct {
	titles []string
	rows   [][]cell
	// under holds the lines to print below a row.
	under map[int][]string
}

func newTable(titles ...string) *table { return &table{titles: titles, under: map[int][]string{}} }

func (t *table) add(row ...cell) { t.rows = append(t.rows, row) }

func (t *table) remark(lines ...string) { t.under[len(t.rows)-1] = lines }

// widest keeps one long text from pushing every row's later columns off the screen.
const widest = 48

func (s *Screen) table(t *table) {
	widths := make([]int, len(t.titles))
	header := make([]cell, len(t.titles))
	for i, title := range t.titles {
		header[i] = faint.of(strings.TrimPrefix(title, ">"))
	}
	rows := append([][]cell{header}, t.rows...)
	for _, row := range rows {
		for i := range row {
			row[i].text = inert.Text(row[i].text)
			widths[i] = min(widest, max(widths[i], uniseg.StringWidth(row[i].text)))
		}
	}
	for r, row := range rows {
		line := ""
		for i, c := range row {
			pad := strings.Repeat(" ", max(0, widths[i]-uniseg.StringWidth(c.text)))
			if strings.HasPrefix(t.titles[i], ">") {
				line += pad + s.paint(c.tone, c.text) + "  "
			} else {
				line += s.paint(c.tone, c.text) + pad + "  "
			}
		}
		line = strings.TrimRight(line, " ")
		if line != "" {
			s.WriteString(line + "\n")
		}
		for _, remark := range t.under[r-1] {
			s.tell(faint, "     %s", remark)
		}
	}
}

func figure(f *float64, unit string) string {
	if f == nil {
		return "-"
	}
	return strconv.FormatFloat(*f, 'f', -1, 64) + unit
}

func span(seconds float64) string {
	switch s := int64(math.Abs(seconds)); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm", s/60)
	case s < 86400:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd%dh", s/86400, s/3600%24)
	}
}

func clock(t float64) string { return time.Unix(int64(t), 0).UTC().Format("2006-01-02 15:04") }

func bar(share float64) string {
	eighths := int(math.Round(max(0, min(1, share)) * 20 * 8))
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

// Progress reports a slow read of the ledger on a terminal. Elsewhere it is nil.
func Progress(f *os.File) func(done, total int64) {
	if !IsTerminal(f) {
		return nil
	}
	var started time.Time
	shown := false
	return func(done, total int64) {
		switch {
		case done >= total:
			if shown {
				fmt.Fprintf(f, "\r%30s\r", "")
			}
			started, shown = time.Time{}, false
		case started.IsZero():
			started = time.Now()
		case time.Since(started) > 200*time.Millisecond:
			shown = true
			fmt.Fprintf(f, "\rreading the ledger: %d%%", done*100/total)
		}
	}
}
