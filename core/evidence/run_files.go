package evidence

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/phrase"
)

// IsEnd reports whether a line of a log says that its run is over.
func IsEnd(line *jsondoc.Value) bool {
	status := strings.ToUpper(line.Get("final_status").Str())
	return line.Get("op").Str() == "terminal" && status != "RUNNING" && status != "QUEUED" && status != "STALE"
}

// maxRunRecord is the size of the largest status file, and of the longest line of a log of runs.
const maxRunRecord = 4 << 20

// essentials is a record of a run as one line, with only the fields that a judge reads.
func essentials(record *jsondoc.Value) []byte {
	kept := jsondoc.Obj()
	for _, key := range []string{"op", "run_id", "status", "final_status", "started_at", "ended_at", "t"} {
		if value := record.Get(key); value.Scalar() != "" && len(value.Text) <= field.MaxText {
			kept = kept.With(key, value)
		}
	}
	return append(jsondoc.Style{}.Append(nil, kept), '\n')
}

func siftStatus(content io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(content, maxRunRecord+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxRunRecord {
		return nil, errors.New("it is larger than 4 MiB")
	}
	record, err := jsondoc.ReadFile(data)
	if err != nil {
		return nil, errors.New("it is not JSON")
	}
	return essentials(record), nil
}

// A loggedRun is all that a log's lines on one run come to.
type loggedRun struct {
	// launch is its last launch, and end its last end since then.
	launch, end []byte
	// badLine is the number of a later line that names the run and cannot be read. It could be a new launch.
	badLine int
}

func (r *loggedRun) add(record *jsondoc.Value) {
	switch {
	case record.Get("op").Str() == "launched":
		*r = loggedRun{launch: essentials(record)}
	case IsEnd(record):
		r.end, r.badLine = essentials(record), 0
	}
}

// siftLog makes one pass, and parses only the lines that name a wanted run.
func siftLog(content io.Reader, wanted []string) (kept []byte, unread string, err error) {
	runs := make(map[string]*loggedRun, len(wanted))
	for _, id := range wanted {
		runs[id] = &loggedRun{}
	}
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, maxRunRecord+1)
	lines.Split(linesOrPieces)
	for number := 1; lines.Scan(); {
		line := lines.Bytes()
		if named := namedRuns(line, runs); len(named) > 0 {
			record, err := jsondoc.ParseStored(string(line))
			if err != nil {
				for _, run := range named {
					*run = loggedRun{badLine: number}
				}
			} else if run := runs[record.Get("run_id").Scalar()]; run != nil {
				run.add(record)
			}
		}
		if bytes.HasSuffix(line, []byte("\n")) {
			number++
		}
	}
	var unsure []string
	for _, id := range slices.Sorted(maps.Keys(runs)) {
		kept = append(kept, runs[id].launch...)
		kept = append(kept, runs[id].end...)
		if runs[id].badLine > 0 {
			unsure = append(unsure, fmt.Sprintf("line %d, on run %.200s", runs[id].badLine, id))
		}
	}
	if unsure != nil {
		unread = "these lines are not JSON, or pass 4 MiB: " + phrase.Some(unsure)
	}
	return kept, unread, lines.Err()
}

// linesOrPieces splits after each newline. A line that is too long comes in pieces, and does not end the scan.
func linesOrPieces(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1, data[:end+1], nil
	}
	isLastLine := atEOF && len(data) > 0
	if len(data) >= maxRunRecord || isLastLine {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// namedRuns finds the runs whose ids follow a "run_id" key anywhere in a line, whether or not it is JSON.
func namedRuns(line []byte, runs map[string]*loggedRun) (named []*loggedRun) {
	for {
		_, rest, found := bytes.Cut(line, []byte(`"run_id"`))
		if !found {
			return named
		}
		var id string
		id, line = leadingScalar(bytes.TrimLeft(rest, " \t:"))
		if run := runs[id]; run != nil {
			named = append(named, run)
		}
	}
}

// leadingScalar reads the JSON string or number that data starts with.
func leadingScalar(data []byte) (value string, rest []byte) {
	if !bytes.HasPrefix(data, []byte(`"`)) {
		rest = bytes.TrimLeft(data, "0123456789+-.eE")
		return string(data[:len(data)-len(rest)]), rest
	}
	for i := 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			quoted := string(data[:i+1])
			if !strings.Contains(quoted, `\`) {
				return quoted[1:i], data[i+1:]
			}
			decoded, _ := jsondoc.ParseStored(quoted)
			return decoded.Str(), data[i+1:]
		}
	}
	return "", nil
}
