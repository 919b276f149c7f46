package testkit

import (
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
)

// Terminal is an interactive bash on a real terminal of 80 columns. Its prompt is "ready> ".
type Terminal struct {
	t    testing.TB
	keys *os.File

	mutex  sync.Mutex
	unread string
}

// Terminal opens one in the lab, with berth's programs on its PATH.
func (l *Lab) Terminal() *Terminal {
	l.t.Helper()
	l = l.With("PS1=ready> ", "TERM=dumb", "HISTFILE=", "LC_ALL=C.UTF-8")
	shell := l.program(Need(l.t, "bash"), "--norc", "--noprofile", "--noediting", "-i")
	keys, err := pty.StartWithSize(shell, &pty.Winsize{Rows: 24, Cols: 80})
	require.NoError(l.t, err)
	l.t.Cleanup(func() {
		_ = keys.Close()
		Kill(shell)
	})
	term := &Terminal{t: l.t, keys: keys}
	go io.Copy(screen{term}, keys) //nolint:errcheck // it ends when the terminal is closed
	term.Shows("ready> ")
	return term
}

type screen struct{ *Terminal }

func (s screen) Write(p []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.unread += strings.ReplaceAll(string(p), "\r", "")
	return len(p), nil
}

// Type presses keys.
func (term *Terminal) Type(keys string) {
	term.t.Helper()
	_, err := term.keys.WriteString(keys)
	require.NoError(term.t, err)
}

// Shows waits for a text, and returns what came between the last one and it.
func (term *Terminal) Shows(text string) string {
	term.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		term.mutex.Lock()
		before, after, found := strings.Cut(term.unread, text)
		if found {
			term.unread = after
		}
		term.mutex.Unlock()
		if found {
			return before
		}
		require.True(term.t, time.Now().Before(deadline), "waited in vain for %q after:\n%s", text, before)
	}
}

// Run types a line, and returns what is shown before the next prompt.
func (term *Terminal) Run(line string) string {
	term.t.Helper()
	term.Type(line + "\n")
	term.Shows(line + "\n")
	return term.Shows("ready> ")
}
