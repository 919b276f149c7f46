package ledger

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/berth/berth/core/blob"
)

// Sweep is what the wrappers of a sweep know it by.
type Sweep struct {
	Name string `json:"name,omitempty"`
	// Contents is a digest of all its lines.
	Contents string `json:"contents"`
	Lines    int    `json:"lines"`
}

// MaxSweepLines is the most that a sweep can have.
const MaxSweepLines = 100_000

// DigestSize is the length of a Digest.
const DigestSize = 16

// Digest stands for a text in one job. The job's id is random, so the same text has another digest in each.
func Digest(jobID, text string) string {
	sum := sha256.Sum256([]byte(jobID + " " + text))
	return hex.EncodeToString(sum[:DigestSize/2])
}

// Lines is what has become of the lines of a sweep.
type Lines struct {
	// Marks has a digest and a mark for each attempt that has ended, in order. It is dropped as the sweep ends.
	Marks blob.Bytes `json:"marks,omitempty"`
	// These count the lines that are over. Skipped are those that an earlier sweep had completed.
	Completed int `json:"completed,omitempty"`
	Skipped   int `json:"skipped,omitempty"`
	Failed    int `json:"failed,omitempty"`
	Halted    int `json:"halted,omitempty"`
}

// A mark is how an attempt at a line has ended.
type mark = byte

const (
	markNone                                           mark = 0
	markCompleted, markSkipped, markFailed, markHalted mark = 'C', 'S', 'F', 'H'
	// After these the line is to run again. Only the first counts as a failure.
	markRetry, markAgain mark = 'R', 'A'

	markedSize = DigestSize + 1
)

// markOf is for a release. A line whose work may still run is never given to another wrapper.
func markOf(release *line) mark {
	outcome, _ := Outcome(unquote(release.raw(keyOutcome)))
	isAgain := release.raw(keyAgain) == "true"
	switch {
	case outcome == Completed:
		return markCompleted
	case release.raw(keyRunning) != "":
		return markHalted
	case outcome == Skipped:
		return markNone
	case outcome == RunFailed && isAgain:
		return markRetry
	case outcome == RunFailed:
		return markFailed
	case outcome == RunHalted && !isAgain:
		return markHalted
	}
	return markAgain
}

// outcomeOf is "" for a line that is to run again.
func outcomeOf(m mark) string {
	switch m {
	case markCompleted:
		return Completed
	case markSkipped:
		return Skipped
	case markFailed:
		return RunFailed
	case markHalted:
		return RunHalted
	}
	return ""
}

func (l *Lines) add(digest string, m mark) {
	if len(digest) != DigestSize || m == markNone {
		return
	}
	l.Marks = append(append(l.Marks, digest...), m)
	switch m {
	case markCompleted:
		l.Completed++
	case markSkipped:
		l.Skipped++
	case markFailed:
		l.Failed++
	case markHalted:
		l.Halted++
	}
}

// Over is how many lines will not run again.
func (l *Lines) Over() int { return l.Completed + l.Skipped + l.Failed + l.Halted }

// NextTry is a line's next start, unless the line is over.
func (l *Lines) NextTry(digest string) (next Try, isOver bool) {
	next = Try{Line: digest, Attempt: 1}
	for rest := l.Marks; len(rest) >= markedSize; rest = rest[markedSize:] {
		if string(rest[:DigestSize]) != digest {
			continue
		}
		switch rest[DigestSize] {
		case markRetry:
			next.Attempt, next.Failures = next.Attempt+1, next.Failures+1
		case markAgain:
			next.Attempt++
		default:
			return Try{}, true
		}
	}
	return next, false
}

// A LineEnd is a line that will not run again. The outcome of one that an earlier sweep had completed is SKIPPED.
type LineEnd struct {
	Line    string `json:"line"`
	Outcome string `json:"outcome"`
}

// EndsSince are the lines that have come to an end since some marks, and the number to give next time.
func (l *Lines) EndsSince(seen int) (ends []LineEnd, next int) {
	next = len(l.Marks) / markedSize
	for i := max(0, seen); i < next; i++ {
		marked := l.Marks[i*markedSize:][:markedSize]
		if outcome := outcomeOf(marked[DigestSize]); outcome != "" {
			ends = append(ends, LineEnd{string(marked[:DigestSize]), outcome})
		}
	}
	return ends, next
}
