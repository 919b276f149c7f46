package view

import (
	"fmt"
	"os"
	"time"
)

// Progress reports slow work on a terminal, in a line that it then wipes. Elsewhere it is nil.
func Progress(f *os.File, what string) func(done, total int64) {
	if !IsTerminal(f) {
		return nil
	}
	var started time.Time
	shown := int64(-1)
	return func(done, total int64) {
		switch {
		case done >= total:
			if shown >= 0 {
				fmt.Fprintf(f, "\r%30s\r", "")
			}
			started, shown = time.Time{}, -1
		case started.IsZero():
			started = time.Now()
		case done*100/total != shown && time.Since(started) > 200*time.Millisecond:
			shown = done * 100 / total
			fmt.Fprintf(f, "\r%s: %d%%", what, shown)
		}
	}
}

// LongProgress is Progress that also writes to a log, a line every few seconds.
func LongProgress(f *os.File, what string) func(done, total int64) {
	if onTerminal := Progress(f, what); onTerminal != nil {
		return onTerminal
	}
	last := time.Now()
	return func(done, total int64) {
		if time.Since(last) > 3*time.Second {
			last = time.Now()
			fmt.Fprintf(f, "%s: %d%%\n", what, done*100/total)
		}
	}
}
