package ledger

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
)

// A booking is a Record with its lines scanned.
type booking struct {
	number   int
	allocate line
	links    []line
}

func scanned(text string) (l line) {
	if !l.scan(text) {
		return line{}
	}
	return l
}

func (r Record) booking() *booking {
	b := &booking{number: r.Line, allocate: scanned(r.Allocate)}
	for _, link := range r.Links {
		b.links = append(b.links, scanned(link))
	}
	return b
}

func (b *booking) record() Record {
	r := Record{Line: b.number, ID: b.text(keyID), Allocate: b.allocate.text}
	for i := range b.links {
		r.Links = append(r.Links, b.links[i].text)
	}
	return r.detached()
}

// raw returns a field of the merged entry, in which a link overrides.
func (b *booking) raw(k key) string {
	for i := len(b.links) - 1; i >= 0; i-- {
		if raw := b.links[i].raw(k); raw != "" {
			return raw
		}
	}
	return b.allocate.raw(k)
}

func (b *booking) text(k key) string { return unquote(b.raw(k)) }

func (b *booking) ids() (ids []string) {
	raw := b.raw(keyIDs)
	// One number in quotes is by far the commonest list, and needs no parser.
	if inner, ok := strings.CutPrefix(raw, `["`); ok && strings.TrimLeft(inner, "0123456789") == `"]` {
		return []string{strings.TrimSuffix(inner, `"]`)}
	}
	if !strings.HasPrefix(raw, "[") {
		return nil
	}
	list, _ := jsondoc.ParseStored(raw)
	for _, id := range list.Elements() {
		ids = append(ids, strings.TrimSpace(id.Scalar()))
	}
	return ids
}

// gpus is how many GPUs the allocation asked for.
func (b *booking) gpus() int {
	count := b.raw(keyCount)
	switch {
	case !isNumber(count):
		return len(b.ids())
	case len(count) == 1:
		return int(count[0] - '0')
	}
	return int(min(number(count), 1<<31))
}

// fraction is the part of each of its cards that the allocation has.
func (b *booking) fraction() float64 {
	if b.allocate.raw(keyShare) == "" {
		return 1
	}
	return fractionOf(number(b.allocate.raw(keyShare)), number(b.allocate.raw(keyCard)))
}

// fractionOf takes a share that does not say how large its card is for all of it.
func fractionOf(shareGB, cardGB float64) float64 {
	if shareGB <= 0 || shareGB >= cardGB {
		return 1
	}
	return shareGB / cardGB
}

// period is when the allocation was in use: as booked, unless its release knows better.
func (b *booking) period(release *line) (start, end float64) {
	start = number(b.allocate.raw(keyT))
	end = number(release.raw(keyT))
	if raw := release.raw(keyStarted); isNumber(raw) {
		start = number(raw)
	}
	if raw := release.raw(keyEnded); isNumber(raw) {
		end = number(raw)
	}
	return start, max(start, end)
}

// Allocation is what placement needs to know of an open allocation.
type Allocation struct {
	ID, Server, Pkg, User, GPUType, RequestID string
	GPUCount                                  int
	GPUIDs                                    []string
	T, ExpectedEnd                            float64
	// These are as in the entries. The Preemption is the last, or the zero one.
	ShareGB, CardGB        float64
	GroupID, ReservationID string
	Nodes                  int
	Preemptible            bool
	Preemption             Preemption
	// Job, Wrapper and Line are set where berth-run has it.
	Job, Wrapper, Line string

	record Record
}

// Allocation reads the record.
func (r Record) Allocation() Allocation {
	b := r.booking()
	a := Allocation{
		ID:            b.text(keyID),
		Server:        b.text(keyServer),
		Pkg:           b.text(keyPkg),
		User:          b.text(keyUser),
		GPUType:       b.text(keyType),
		RequestID:     unquote(b.allocate.raw(keyRequest)),
		GPUCount:      b.gpus(),
		GPUIDs:        b.ids(),
		T:             number(b.allocate.raw(keyT)),
		ExpectedEnd:   number(b.raw(keyEnd)),
		ShareGB:       number(b.allocate.raw(keyShare)),
		CardGB:        number(b.allocate.raw(keyCard)),
		GroupID:       unquote(b.allocate.raw(keyGroup)),
		ReservationID: unquote(b.allocate.raw(keyReservation)),
		Preemptible:   b.allocate.raw(keyPreemptible) == "true",
		Job:           b.text(keyJob),
		Wrapper:       cmp.Or(b.text(keyWrapper), b.text(keyJob)),
		Line:          b.text(keyLine),
		record:        r,
	}
	if a.GroupID != "" {
		a.Nodes = a.Opening().Nodes
	}
	if raw := b.raw(keyPreemption); raw != "" && a.Preemptible {
		doc, _ := jsondoc.ParseStored(raw)
		_ = jsondoc.Decode(doc, &a.Preemption) // a later release may add fields
	}
	return a
}

// GPUs is how many it counts as. A share counts as its fraction of the card.
func (a Allocation) GPUs() float64 {
	return float64(max(a.GPUCount, len(a.GPUIDs))) * fractionOf(a.ShareGB, a.CardGB)
}

// WholeID is the id of its group, or else its own.
func (a Allocation) WholeID() string { return cmp.Or(a.GroupID, a.ID) }

// OldestFirst orders allocations by their times, and then as the ledger does.
func OldestFirst(a, b *Allocation) int {
	return cmp.Or(cmp.Compare(a.T, b.T), cmp.Compare(a.record.Line, b.record.Line))
}

// Opening is the allocate entry as it was written.
func (a Allocation) Opening() Entry { return ParseEntry(a.record.Allocate) }

// Links is every link entry, in order.
func (a Allocation) Links() []Entry {
	links := make([]Entry, len(a.record.Links))
	for i, link := range a.record.Links {
		links[i] = ParseEntry(link)
	}
	return links
}

// LinkBytes is the size of the link entries together.
func (a Allocation) LinkBytes() (size int) {
	for _, link := range a.record.Links {
		size += len(link)
	}
	return size
}

// Work is the entries that name a run, a job or a process. The opening entry is among them if it does so itself.
func (a Allocation) Work() []Entry {
	entries := a.Links()
	if a.opensWithWork() {
		entries = append([]Entry{a.Opening()}, entries...)
	}
	return slices.DeleteFunc(entries, func(e Entry) bool { return !e.namesWork() })
}

func (a Allocation) opensWithWork() bool {
	mentions := func(key string) bool { return strings.Contains(a.record.Allocate, key) }
	return mentions(`run_id"`) || mentions(`job_id"`) || mentions(`pid"`)
}

// MayHaveWork is a quick test that every allocation with Work passes.
func (a Allocation) MayHaveWork() bool { return len(a.record.Links) > 0 || a.opensWithWork() }

// Folded is the allocate entry with its links merged in. Where a later link hides an earlier, "links" has them all.
func (a Allocation) Folded() Entry {
	doc, _ := jsondoc.ParseStored(a.record.Allocate)
	var links []*jsondoc.Value
	for _, link := range a.Links() {
		for _, m := range link.doc.Fields() {
			if m.Key != "op" && m.Key != "t" {
				doc = doc.With(m.Key, m.Value)
			}
		}
		links = append(links, link.doc.Without("op").Without("alloc_id"))
	}
	if len(links) > 1 {
		doc = doc.With("links", jsondoc.List(links...))
	}
	return entryOf(doc)
}
