// Package view draws results for people. Every text is made inert, so nothing stored can steer a terminal.
package view

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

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
	terminal, colour bool
	// width is the columns that a table may take.
	width int
}

// New starts the output for a file.
func New(f *os.File) *Screen {
	const usual, narrowest = 80, 40
	width, _, _ := term.GetSize(int(f.Fd()))
	return &Screen{
		terminal: IsTerminal(f),
		width:    max(narrowest, cmp.Or(width, usual)),
		colour:   IsTerminal(f) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb",
	}
}

// Clear empties a terminal, and leaves any other file alone.
func Clear(f *os.File) {
	if IsTerminal(f) && os.Getenv("TERM") != "dumb" {
		fmt.Fprint(f, "\x1b[H\x1b[2J")
	}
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

func figure(f *float64, unit string) string {
	if f == nil {
		return "-"
	}
	return strconv.FormatFloat(*f, 'f', -1, 64) + unit
}

// Span is a length of time, to the nearest that matters.
func Span(seconds float64) string {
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
