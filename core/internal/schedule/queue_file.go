package schedule

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/snapshot"
)

// queue.json is a JSON list with one row on each line. It changes many times a second, a row at a time,
// so a reader decodes only the lines that it has not seen, and a writer encodes only those that it changes.
const listStart, rowSeparator, listEnd = "[\n", ",\n", "\n]\n"

// A row is a waiter, or a note on how a wait has ended. A note has no gpu_count, which makes every release
// pass it over. A row is never changed.
type row struct {
	Waiter
	// Granted is an allocation that only this ticket has been told of, and that it may therefore withdraw.
	Granted string `json:"granted,omitempty"`
	// Withdrawn stops a try that was still on its way when its caller gave up.
	Withdrawn bool `json:"withdrawn,omitempty"`

	line string
}

func (r *row) isWaiter() bool { return r.GPUCount != nil }

func (r row) encoded() *row {
	line, _ := jsondoc.Encode(r) // its numbers have been checked
	r.line = string(line)
	return &r
}

var rowReader = sync.OnceValue(jsondoc.Reader[row])

func decodeRow(doc *jsondoc.Value, line string) *row {
	r := &row{line: line}
	_ = rowReader()(doc, r) // a later release may add fields
	r.Waiter = *NewWaiter(r.Waiter.Waiter)
	return r
}

// renewedAs is the row that a line gives, if that is this one or differs only in its lease. Otherwise it is nil.
// Nearly every change to the queue is a renewal, and this spares each waiter a parse of them all.
func (r *row) renewedAs(line []byte) *row {
	if r.line == string(line) {
		return r
	}
	const lastKey = `,"expires":`
	head := strings.LastIndex(r.line, lastKey) + len(lastKey)
	if head < len(lastKey) || head > len(line) || r.line[:head] != string(line[:head]) || !r.isWaiter() {
		return nil
	}
	number, isLast := bytes.CutSuffix(line[head:], []byte("}"))
	expires, err := strconv.ParseFloat(string(number), 64)
	if !isLast || err != nil || jsondoc.NumberEnd(string(number), 0) != len(number) {
		return nil
	}
	renewed := &row{Waiter: r.Waiter, line: string(line)}
	renewed.Expires = expires
	return renewed
}

func sizeOf(rows []*row) (size int) {
	for _, r := range rows {
		size += len(r.line) + len(rowSeparator)
	}
	return size
}

// Encode is the file to store. If the rows are too many or too large, it keeps only the live waiters:
// nothing is granted twice for a lost note.
func (q *Queue) Encode() []byte {
	rows := q.rows
	if len(rows) > 2*maxWaiters || sizeOf(rows) > maxQueueBytes {
		rows = q.live()
	}
	if len(rows) == 0 {
		return []byte("[]\n")
	}
	data := append(make([]byte, 0, len(listStart)+sizeOf(rows)+len(listEnd)), listStart...)
	for i, r := range rows {
		if i > 0 {
			data = append(data, rowSeparator...)
		}
		data = append(data, r.line...)
	}
	return append(data, listEnd...)
}

// QueueCache is safe for concurrent use, and changes no answer. The zero QueueCache is empty.
type QueueCache struct{ last atomic.Pointer[queueFile] }

type queueFile struct {
	source []byte
	rows   []*row
}

// Open reads the queue as it stands at a time. Leases are short, so a file that cannot be read is an empty queue.
func (c *QueueCache) Open(source []byte, now float64) *Queue {
	file := cmp.Or(c.last.Load(), &queueFile{})
	if !bytes.Equal(file.source, source) {
		rows, inLines := file.decodeLines(source)
		if !inLines {
			rows = decodeWhole(source)
		}
		file = &queueFile{source, rows}
		c.last.Store(file)
	}
	isStale := func(r *row) bool {
		return r.demand == nil || r.Expires <= now-keepLapsed || r.Expires > now+Lease+snapshot.ClockSkew
	}
	return &Queue{now: now, rows: slices.DeleteFunc(slices.Clone(file.rows), isStale)}
}

// decodeLines reuses the rows of an earlier version. It fails on a file that is laid out otherwise.
func (earlier *queueFile) decodeLines(source []byte) (rows []*row, ok bool) {
	body, starts := bytes.CutPrefix(source, []byte(listStart))
	body, ends := bytes.CutSuffix(body, []byte(listEnd))
	if !starts || !ends {
		return nil, false
	}
	rows = make([]*row, 0, len(earlier.rows)+1)
	unmatched := earlier.rows
	for line := range bytes.Lines(body) {
		line = bytes.TrimSuffix(line, []byte(rowSeparator))
		r, passed := findAgain(line, unmatched)
		if r == nil {
			doc, err := jsondoc.ReadFile(line)
			if err != nil {
				return nil, false
			}
			r = decodeRow(doc, string(line))
			passed = slices.IndexFunc(unmatched, Ticket{r.User, r.Ticket}.owns) + 1
		}
		rows, unmatched = append(rows, r), unmatched[passed:]
	}
	return rows, true
}

// findAgain looks for a line among the next few earlier rows, since rows keep their order.
// passed is how many of those no later line can match.
func findAgain(line []byte, earlier []*row) (r *row, passed int) {
	const lookAhead = 32
	for i, candidate := range earlier[:min(len(earlier), lookAhead)] {
		if r := candidate.renewedAs(line); r != nil {
			return r, i + 1
		}
	}
	return nil, 0
}

// decodeWhole reads any layout, such as that of release 0.1.0.
func decodeWhole(source []byte) (rows []*row) {
	doc, _ := jsondoc.ReadFile(source)
	for _, item := range doc.Elements() {
		rows = append(rows, decodeRow(item, string(jsondoc.Style{}.Append(nil, item))))
	}
	return rows
}
