package ledger

import (
	"strings"
	"sync"

	"github.com/berth/berth/core/internal/jsondoc"
)

// Fields are how any entry is read. An allocation with its links and its release merged in has most of them.
type Fields struct {
	Header
	Booking
	Grant
	Window
	Work
	Try
	End
	Remarks
	Preemption *Preemption `json:"preemption,omitempty"`
	// Parts are the entries of a group, in a result that stands for all of it.
	Parts []Part `json:"parts,omitempty"`
}

// Entry is a ledger entry. Its JSON is the entry as written, unknown fields included; Fields is a view of that.
type Entry struct {
	Fields
	doc *jsondoc.Value
}

// NewEntry makes an entry to append.
func NewEntry(kind Kind, t float64) Entry {
	doc := jsondoc.From(kind).With("op", jsondoc.Str(kind.op())).With("t", jsondoc.From(t))
	if a, isAllocate := kind.(Allocate); isAllocate {
		// The Python tool writes these even when they are empty, and scripts index them.
		doc = doc.With("gpu_count", jsondoc.Int(a.GPUCount)).With("reason", jsondoc.Str(a.Reason))
		doc = doc.With("gpu_ids", doc.Get("gpu_ids")).With("gpu_type", doc.Get("gpu_type"))
	}
	return entryOf(doc)
}

// ParseEntry reads a line that the fold accepted.
func ParseEntry(text string) Entry {
	doc, _ := jsondoc.ParseStored(text)
	return entryOf(doc)
}

var fieldsReader = sync.OnceValue(jsondoc.Reader[Fields])

// entryOf reads what it can: other writers have put numbers where berth puts strings.
func entryOf(doc *jsondoc.Value) Entry {
	e := Entry{doc: doc}
	_ = fieldsReader()(doc, &e.Fields)
	e.RunID = doc.Get("run_id").Scalar()
	e.JobID = doc.Get("job_id").Scalar()
	for i, id := range doc.Get("gpu_ids").Elements() {
		e.GPUIDs[i] = id.Scalar()
	}
	return e
}

// With returns the entry with the fields that are set in some sections.
func (e Entry) With(sections ...Section) Entry {
	doc := e.doc
	for _, section := range sections {
		for _, m := range jsondoc.From(section).Fields() {
			doc = doc.With(m.Key, m.Value)
		}
	}
	return entryOf(doc)
}

// Line is the entry as the Python tool would write it, with its newline.
func (e Entry) Line() []byte {
	return append(jsondoc.Style{SortKeys: true, ASCII: true}.Append(nil, e.doc), '\n')
}

// MarshalJSON implements json.Marshaler.
func (e Entry) MarshalJSON() ([]byte, error) {
	if e.doc == nil {
		e.doc = jsondoc.From(e.Fields)
	}
	return jsondoc.Style{SortKeys: true}.Append(nil, e.doc), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (e *Entry) UnmarshalJSON(data []byte) error {
	doc, err := jsondoc.ParseStored(string(data))
	*e = entryOf(doc)
	return err
}

// NameOf is a line's op and its id, which stay the same however the line is laid out. It is "" for no entry.
func NameOf(text string) string {
	l := scanned(strings.TrimPrefix(text, "\uFEFF"))
	if l.text == "" {
		return ""
	}
	return unquote(l.raw(keyOp)) + " " + unquote(l.raw(keyID))
}

func (e Entry) namesWork() bool { return e.RunID != "" || e.JobID != "" || e.PID != 0 }
