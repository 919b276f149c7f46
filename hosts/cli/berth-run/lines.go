//go:build unix

package main

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync/atomic"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berth/berth/hosts/internal/disk"
)

// A line is one command of a sweep.
type line struct {
	number  int
	command string
	// key stays the same when other lines are added or moved, and does not give the command away.
	key string
	past
}

const (
	maxSweepBytes = 16 << 20
	// maxLineBytes is below the length of the longest argument that Linux passes.
	maxLineBytes = 100 << 10
)

// readLines leaves out blank lines and comments.
func readLines(path string) (lines []line, err error) {
	data, err := disk.ReadFile(path, maxSweepBytes)
	if err != nil {
		return nil, err
	}
	if len(data) > maxSweepBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB; split it", path, maxSweepBytes>>20)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	repeats := map[string]int{}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	for i, command := range strings.Split(text, "\n") {
		command = strings.TrimSpace(command)
		switch {
		case strings.ContainsRune(command, 0):
			return nil, fmt.Errorf("line %d of %s is not text; save the file as UTF-8", i+1, path)
		case len(command) > maxLineBytes:
			return nil, fmt.Errorf("line %d of %s is over %d KiB; put it in a script", i+1, path, maxLineBytes>>10)
		case command == "" || command[0] == '#':
			continue
		case strings.HasSuffix(command, ` \`):
			return nil, fmt.Errorf(`line %d of %s ends in \, but each runs by itself; join it to the next`, i+1, path)
		}
		repeats[command]++
		sum := sha256.Sum256(fmt.Append(nil, repeats[command], " ", command))
		lines = append(lines, line{
			past: past{attempt: 1}, number: i + 1, command: command, key: fmt.Sprintf("%x", sum[:6]),
		})
	}
	if lines == nil {
		return nil, fmt.Errorf("%s has no command; write one on each line", path)
	}
	return lines, nil
}

// A lineQueue has the lines that are yet to start. A line may come back to it until it is done.
type lineQueue struct {
	// lines is closed once all are done.
	lines chan line
	left  atomic.Int64
}

func newLineQueue(lines []line) *lineQueue {
	q := &lineQueue{lines: make(chan line, len(lines))}
	q.left.Store(int64(len(lines)) + 1)
	for _, l := range lines {
		q.lines <- l
	}
	q.done()
	return q
}

func (q *lineQueue) done() {
	if q.left.Add(-1) == 0 {
		close(q.lines)
	}
}
