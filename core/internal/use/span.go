// Package use keeps how busy each GPU was over time. A server has a file for each day, with a line for each span.
package use

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// KeptDays is for how long a day's file is kept.
const KeptDays = 400

// A Span is a stretch of time that one or more snapshots of a server stand for. Its times are Unix seconds.
type Span struct {
	From float64 `json:"from"`
	// Last is when the last of its snapshots was taken.
	Last float64 `json:"last"`
	To   float64 `json:"to"`
	GPUs []GPU   `json:"gpus"`
}

// GPU is one GPU's mean utilisation over a span, and the most memory that was seen in use.
type GPU struct {
	ID    string  `json:"id"`
	Util  float64 `json:"util"`
	MemGB float64 `json:"mem_gb"`
}

// Day names the day of a time, in UTC. Such names sort as the days do.
func Day(t float64) string { return time.Unix(int64(t), 0).UTC().Format(time.DateOnly) }

// File names the file in which a server's span belongs.
func (s Span) File(server string) string { return Day(s.From) + "/" + server }

// Line is the span as it is stored: "1790000000.25 540 600 0=87,61.4 1=0,0". Last and To count from From.
func (s Span) Line() []byte {
	line := appendNumber(nil, s.From, 1000)
	line = appendNumber(append(line, ' '), s.Last-s.From, 1000)
	line = appendNumber(append(line, ' '), s.To-s.From, 1000)
	for _, g := range s.GPUs {
		line = append(append(line, ' '), g.ID...)
		line = appendNumber(append(line, '='), g.Util, 1)
		line = appendNumber(append(line, ','), g.MemGB, 10)
	}
	return append(line, '\n')
}

// appendNumber rounds to a whole number of parts.
func appendNumber(line []byte, f, parts float64) []byte {
	return strconv.AppendFloat(line, math.Round(f*parts)/parts, 'f', -1, 64)
}

// parseSpan fails on a line that was torn, or that no span could have made.
func parseSpan(line string) (s Span, ok bool) {
	words := strings.Fields(line)
	ok = len(words) > 3 && strings.HasSuffix(line, "\n")
	if !ok {
		return s, false
	}
	number := func(word string) float64 {
		f, err := strconv.ParseFloat(word, 64)
		ok = ok && err == nil
		return f
	}
	s.From = number(words[0])
	s.Last, s.To = s.From+number(words[1]), s.From+number(words[2])
	for _, word := range words[3:] {
		id, figures, _ := strings.Cut(word, "=")
		util, memory, _ := strings.Cut(figures, ",")
		s.GPUs = append(s.GPUs, GPU{id, number(util), number(memory)})
	}
	return s, ok && s.IsSound()
}

// LongestSpan is in seconds, and far more than any real one lasts.
const LongestSpan = 24 * 3600

// IsSound reports whether snapshots could have made the span.
func (s Span) IsSound() bool {
	for _, g := range s.GPUs {
		if !(g.Util >= 0 && g.Util <= 100 && g.MemGB >= 0) {
			return false
		}
	}
	return s.From > 0 && s.From <= s.Last && s.Last <= s.To && s.To <= min(1e11, s.From+LongestSpan)
}
