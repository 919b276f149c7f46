//go:build unix

package main

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/hosts/internal/disk"
)

// A line is one command of a sweep.
type line struct {
	number  int
	command string
	// text is the command, with how often it has come before. It stays the same when other lines are added or moved.
	text string
	// key stands for the text in this machine's journal, and digest in the store.
	key, digest string

	// past is of its starts here. Where there is a store to ask, that knows of all.
	past
	// outcome is set once it will not run again. It is SKIPPED if it had completed before, and leftOut if it is that.
	outcome string
	// recorded is the outcome that the store has come to have while it ran here, as after a forced release.
	recorded string
	// isRunning and hasRun are of this wrapper.
	isRunning, hasRun bool
}

// leftOut is for a line that still runs from an earlier sweep.
const leftOut = "left out"

const (
	maxSweepBytes = 16 << 20
	// maxLineBytes is below the length of the longest argument that Linux passes.
	maxLineBytes = 100 << 10
)

// readLines leaves out blank lines and comments.
func readLines(path string) (lines []*line, err error) {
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
		lines = append(lines, newLine(i+1, command, repeats[command]))
	}
	if lines == nil {
		return nil, fmt.Errorf("%s has no command; write one on each line", path)
	}
	if len(lines) > ledger.MaxSweepLines {
		return nil, fmt.Errorf("%s has more than %d commands; split it", path, ledger.MaxSweepLines)
	}
	return lines, nil
}

func newLine(number int, command string, repeat int) *line {
	l := &line{number: number, command: command, text: fmt.Sprint(repeat, " ", command), past: past{attempt: 1}}
	sum := sha256.Sum256([]byte(l.text))
	l.key = hex.EncodeToString(sum[:6])
	return l
}

// contentsOf is a digest of some lines, whatever their order, and the comments and line ends of their file.
func contentsOf(lines []*line) string {
	var texts []string
	for _, l := range lines {
		texts = append(texts, l.text)
	}
	slices.Sort(texts)
	sum := sha256.Sum256([]byte(strings.Join(texts, "\n")))
	return hex.EncodeToString(sum[:])
}

// byDigest finds lines by their digests in one job.
func byDigest(lines []*line, jobID string) map[string]*line {
	found := make(map[string]*line, len(lines))
	for _, l := range lines {
		found[ledger.Digest(jobID, l.text)] = l
	}
	return found
}
