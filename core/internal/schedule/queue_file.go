package schedule

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/snapshot"
)

// queue.json is a JSON list with one row on each line. It changes many times a second, a row at a time,
// so a reader decodes only the lines that it has not seen, and a writer encodes only those that it changes.
const listStart, rowSeparator, listEnd = "[\n", ",\n", "\n]\n"

// A Row is a waiter, or a note on how a wait has ended. A note has no gpu_count, which makes every release
// pass it over. A Row is never changed.
type Row struct {
	Waiter
	// Granted is an allocation that only this ticket has been told of, and that it may therefore withdraw.
	Granted string `json:"granted,omitempty"`
	// Withdrawn stops a try that was still on its way when its caller gave up.
	Withdrawn bool `json:"withdrawn,omitempty"`

	// need is nil if no request could have made the row.
	need *Need
	// shape is the same for rows that differ only in who asks, and for how long.
	shape string
	line  string
}

func (r *Row) isWaiter() bool { return r.GPUCount != nil }

func (r *Row) readNeed() {
	var f field.Faults
	need := ReadNeed(&f, r.Requirement, r.GPUIDs)
	if f != nil {
		return
	}
	need.User, need.Waits, need.AvoidsBusy = r.User, true, r.Servers == nil
	r.need = need
	r.shape = fmt.Sprintf("%d %t %g %q %q %q %q %q %q %q",
		need.Count, r.For > 0, r.MinMemGB, r.GPUType, r.Vendor, r.Tags, r.Servers, r.GPUIDs, r.Hidden, r.FailedProbes)
}

// NewRow is for a valid request that is only to be weighed, and not stored.
func NewRow(w Waiter) *Row {
	r := &Row{Waiter: w}
	r.readNeed()
	return r
}

// Need is what the row asks for.
func (r *Row) Need() *Need { return r.need }

func newRow(r Row) *Row {
	line, _ := jsondoc.Encode(r) // its numbers have been checked
	r.line = string(line)
	r.readNeed()
	return &r
}

var rowReader = sync.OnceValue(jsondoc.Reader[Row])

func decodeRow(doc *jsondoc.Value, line string) *Row {
	r := &Row{line: line}
	_ = rowReader()(doc, r) // a later release may add fields
	r.readNeed()
	return r
}

func sizeOf(rows []*Row) (size int) {
	for _, r := range rows {
		size += len(r.line) + len(rowSeparator)
	}
	return size
}

// Encode keeps only the live waiters if the rows are too many or too large. Nothing is granted twice for a lost note.
func (q *Queue) Encode() []byte {
	rows := q.rows
	if len(rows) > 2*maxWaiters || sizeOf(rows) > maxQueueBytes {
		rows = q.live(rows)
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
	rows   []*Row
}

// Open reads the queue as it stands at a time. Leases are short, so a file that cannot be read is an empty queue.
func (c *QueueCache) Open(source []byte, now float64) *Queue {
	file := c.last.Load()
	if file == nil {
		file = &queueFile{}
	}
	if !bytes.Equal(file.source, source) {
		rows, inLines := file.decodeLines(source)
		if !inLines {
			rows = decodeWhole(source)
		}
		file = &queueFile{source, rows}
		c.last.Store(file)
	}
	isStale := func(r *Row) bool {
		return r.need == nil || r.Expires <= now-keepLapsed || r.Expires > now+lease+snapshot.ClockSkew
	}
	return &Queue{now: now, rows: slices.DeleteFunc(slices.Clone(file.rows), isStale)}
}

// decodeLines reuses the rows of an earlier version. It fails on a file that is laid out otherwise.
func (earlier *queueFile) decodeLines(source []byte) (rows []*Row, ok bool) {
	body, starts := bytes.CutPrefix(source, []byte(listStart))
	body, ends := bytes.CutSuffix(body, []byte(listEnd))
	if !starts || !ends {
		return nil, false
	}
	rows = make([]*Row, 0, len(earlier.rows)+1)
	unmatched := earlier.rows
	for line := range bytes.Lines(body) {
		line = bytes.TrimSuffix(line, []byte(rowSeparator))
		// Rows keep their order, so a line that was there before is among the next few.
		const lookAhead = 32
		near := unmatched[:min(len(unmatched), lookAhead)]
		if i := slices.IndexFunc(near, func(r *Row) bool { return r.line == string(line) }); i >= 0 {
			rows = append(rows, near[i])
			unmatched = unmatched[i+1:]
			continue
		}
		doc, err := jsondoc.ReadFile(line)
		if err != nil {
			return nil, false
		}
		r := decodeRow(doc, string(line))
		rows = append(rows, r)
		// A renewal has replaced its row, which no later line can then match.
		if i := slices.IndexFunc(unmatched, Ticket{r.User, r.Ticket}.owns); i >= 0 {
			unmatched = unmatched[i+1:]
		}
	}
	return rows, true
}

// decodeWhole reads any layout, such as that of release 0.1.0.
func decodeWhole(source []byte) (rows []*Row) {
	doc, _ := jsondoc.ReadFile(source)
	for _, item := range doc.Elements() {
		rows = append(rows, decodeRow(item, string(jsondoc.Style{}.Append(nil, item))))
	}
	return rows
}
