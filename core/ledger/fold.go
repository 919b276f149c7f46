package ledger

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/sensitive"
)

// A folder is a State opened up for one chunk.
type folder struct {
	State
	open      openSet
	vacancies vacancies
	lately    recalling
	// spare holds closed bookings for reuse, since most entries open and close within a chunk.
	spare  []*booking
	search *searching
	meter  *metering
	line   line
	// ownsJobs is set once the jobs have been copied, and so may be changed.
	ownsJobs bool
}

func newFolder(s State, size int) *folder {
	f := &folder{State: s, search: s.Search.begin(), meter: s.Meter.begin(size)}
	f.open = openSet{scanned: map[string]*booking{}, records: s.Open}
	f.vacancies.before, f.lately.Lately = s.Vacated, s.Lately
	f.Released = slices.Clip(s.Released)
	f.Damage = slices.Clip(s.Damage)
	return f
}

func (f *folder) state() State {
	s := f.State
	s.Open, s.Vacated = f.open.inOrder(), f.vacancies.end()
	s.Lately = f.lately.Lately
	if len(s.Released) == 0 {
		s.Released = nil
	}
	if len(s.Reserved) == 0 {
		s.Reserved = nil
	}
	s.Search, s.Meter = f.search.end(), f.meter.end()
	return s
}

func (f *folder) feed(data string) {
	for data != "" {
		text, rest, finished := strings.Cut(data, "\n")
		size := int64(len(text))
		if f.Tail != nil {
			text = string(f.Tail.Bytes) + text
			size += f.Tail.Size
			f.Tail = nil
		}
		if size > MaxLine {
			text = ""
		}
		if !finished {
			f.Tail = &Tail{Size: size, Bytes: []byte(text)}
			return
		}
		f.Lines++
		if size > MaxLine {
			f.damage("", size, "it is longer than 1 MiB, or its line ends are not LF")
		} else if why := f.entry(text); why != "" {
			f.damage(text, size, why)
		}
		f.Offset, data = f.Offset+size+1, rest
	}
}

// entry applies one line, or says why it cannot.
func (f *folder) entry(text string) (why string) {
	l := &f.line
	if !l.scan(text) {
		text = strings.TrimPrefix(text, "\uFEFF")
		switch {
		case space(text, 0) == len(text):
			return ""
		case strings.Contains(text, "\"\x00"):
			return "it is UTF-16; save the ledger as UTF-8"
		case strings.Contains(text, "}\r{"):
			return "its lines end in CR alone; save the ledger with LF line ends"
		case !l.scan(text):
			return "it is not a JSON object in UTF-8"
		}
	}
	op := unquote(l.raw(keyOp))
	for i := range kinds {
		if kinds[i].op != op {
			continue
		}
		id := unquote(l.raw(keyID))
		if id == "" {
			return "it has no alloc_id"
		}
		f.notePart()
		return kinds[i].apply(f, id, f.open.find(id))
	}
	if op == "" {
		return "it has no op"
	}
	return fmt.Sprintf("its op, %.40q, is none that berth knows", sensitive.Redact(op))
}

// kinds are the entries that the fold knows. Each applies the current line to the allocation that it names,
// which is nil unless it is open, or says why it cannot.
var kinds = [...]struct {
	op    string
	apply func(f *folder, id string, open *booking) (why string)
}{
	{"allocate", (*folder).allocate},
	{"link", (*folder).link},
	{"release", (*folder).release},
	{"reserve", (*folder).reserve},
	{"unreserve", (*folder).unreserve},
	{"job", (*folder).jobChange},
}

func (f *folder) link(id string, b *booking) (why string) {
	if b != nil {
		b.links = append(b.links, f.line)
		f.dropUntaken(id)
	}
	return ""
}

func (f *folder) release(id string, b *booking) (why string) {
	if b != nil {
		f.remember(b)
		f.vacancies.note(b, &f.line)
		f.lately.note(b, &f.line)
		f.endAttempt(b)
		f.dropUntaken(id)
		f.close(b, &f.line)
		delete(f.open.scanned, id)
	}
	return ""
}

func (f *folder) allocate(id string, earlier *booking) (why string) {
	l := &f.line
	switch count := l.raw(keyCount); {
	case unquote(l.raw(keyServer)) == "":
		return "it names no server"
	case !isNumber(l.raw(keyT)):
		return "its t is not a number"
	case count != "" && count != "null" && !isNumber(count):
		return "its gpu_count is not a number"
	}
	if earlier != nil {
		// The Python tool let the later entry replace the earlier, which therefore ends here.
		f.close(earlier, l)
	}
	if claimed := l.raw(keyReservation); claimed != "" {
		f.draw(unquote(claimed))
	}
	f.noteUntaken()
	var b *booking
	if n := len(f.spare); n > 0 {
		b, f.spare = f.spare[n-1], f.spare[:n-1]
	} else {
		b = &booking{}
	}
	b.number, b.allocate, b.links = f.Lines, *l, b.links[:0]
	f.open.scanned[id] = b
	return ""
}

func (f *folder) close(b *booking, release *line) {
	if f.meter != nil {
		f.meter.add(b, release)
	}
	if f.search != nil {
		f.search.add(b, release)
	}
	f.spare = append(f.spare, b)
}

// remember keeps the request ids that the current line, a release, uses up, and forgets those over a day old.
func (f *folder) remember(b *booking) {
	l := &f.line
	ofAllocation := unquote(b.allocate.raw(keyRequest))
	ofRelease := unquote(l.raw(keyRequest))
	if ofAllocation == "" && ofRelease == "" && len(f.Released) == 0 {
		return
	}
	t := number(l.raw(keyT))
	for len(f.Released) > 0 && f.Released[0].T < t-requestMemory {
		f.Released = f.Released[1:]
	}
	keep := func(user, request, entry string) {
		if request != "" {
			f.Released = append(f.Released, Released{
				strings.Clone(user), strings.Clone(request), strings.Clone(b.text(keyID)), t, strings.Clone(entry),
			})
		}
	}
	keep(b.text(keyUser), ofAllocation, "")
	keep(unquote(l.raw(keyUser)), ofRelease, l.text)
}

// UsedUp finds the releases of the day before now that have used a user's request id up, oldest first.
func (s State) UsedUp(user, requestID string, now float64) (used []Released) {
	for _, r := range s.Released {
		if r.RequestID == requestID && r.User == user && now-r.T < requestMemory {
			used = append(used, r)
		}
	}
	return used
}

func (f *folder) damage(text string, size int64, why string) {
	f.DamagedLines++
	if len(f.Damage) == maxDamage {
		return
	}
	d := Damage{Line: f.Lines, Offset: f.Offset, Length: size + 1, Why: why}
	if start := gluedEntry(text); start > 0 && !strings.Contains(text, "}\r{") {
		text = text[:start]
		d.Length = int64(start)
		d.Why = "a torn entry runs into the next one, which is whole"
	}
	excerpt := sensitive.Redact(text[:min(len(text), 1024)])
	d.Excerpt = strings.Clone(strings.ToValidUTF8(excerpt[:min(len(excerpt), 200)], "\uFFFD"))
	f.Damage = append(f.Damage, d)
}

// gluedEntry finds the entry that a writer appended to a torn line without noticing, so that repair keeps it.
func gluedEntry(text string) int {
	var l line
	for end, tries := len(text), 0; tries < 8; tries++ {
		end = strings.LastIndex(text[:end], `{"`)
		if end <= 0 {
			break
		}
		if l.scan(text[end:]) && l.raw(keyOp) != "" && !l.scan(text[:end]) {
			return end
		}
	}
	return 0
}
