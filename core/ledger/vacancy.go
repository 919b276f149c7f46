package ledger

import (
	"iter"
	"maps"
	"slices"
	"strings"
)

// Vacancy is when a GPU was last released.
type Vacancy struct {
	GPUID string  `json:"gpu_id"`
	T     float64 `json:"t"`
	// WorkEnded is when it was last released with word that its work was over, or 0.
	// A snapshot from before then shows work that has ended.
	WorkEnded float64 `json:"work_ended,omitempty"`
}

// Past these bounds a release goes unnoted, and its GPUs are taken to be as they were last seen.
const (
	maxVacantServers = 10_000
	maxVacanciesEach = 256
	maxVacancyName   = 200
)

// vacancies is a State's Vacated while a chunk is being fed. It copies only what it changes.
type vacancies struct {
	before  map[string][]Vacancy
	changed map[string]*[]Vacancy
	added   int
}

// endsWork reports whether a release says that the work on its GPUs is over: by proof, or by an outcome.
func endsWork(release *line) bool {
	if release.raw(keyRunning) != "" {
		return false
	}
	outcome := unquote(release.raw(keyOutcome))
	hasOutcome := outcome != "" && outcome != Ended && outcome != Skipped
	return hasOutcome || release.raw(keyEvidence) != ""
}

func (v *vacancies) note(b *booking, release *line) {
	var list *[]Vacancy
	t, workEnded := number(release.raw(keyT)), 0.0
	if endsWork(release) {
		workEnded = t
	}
	for id := range b.eachID() {
		if list == nil {
			list = v.of(b.text(keyServer))
		}
		if list == nil {
			return
		}
		if i := slices.IndexFunc(*list, func(known Vacancy) bool { return known.GPUID == id }); i >= 0 {
			known := &(*list)[i]
			known.T, known.WorkEnded = t, max(known.WorkEnded, workEnded)
			if b.fraction() < 1 {
				known.WorkEnded = workEnded // the end of another share says nothing of this one
			}
		} else if len(*list) < maxVacanciesEach && len(id) <= maxVacancyName {
			*list = append(*list, Vacancy{strings.Clone(id), t, workEnded})
		}
	}
}

// of is a server's own list, or nil if there is no room for one.
func (v *vacancies) of(server string) *[]Vacancy {
	if list := v.changed[server]; list != nil {
		return list
	}
	known, isKnown := v.before[server]
	if !isKnown {
		if len(v.before)+v.added >= maxVacantServers || len(server) > maxVacancyName {
			return nil
		}
		v.added++
	}
	if v.changed == nil {
		v.changed = map[string]*[]Vacancy{}
	}
	list := append([]Vacancy{}, known...)
	v.changed[strings.Clone(server)] = &list
	return &list
}

func (v *vacancies) end() map[string][]Vacancy {
	if v.changed == nil {
		return v.before
	}
	all := maps.Clone(v.before)
	if all == nil {
		all = map[string][]Vacancy{}
	}
	for server, list := range v.changed {
		all[server] = *list
	}
	return all
}

// eachID is ids without a parser, for the fold's sake. No real id has a comma or an escape.
func (b *booking) eachID() iter.Seq[string] {
	return func(yield func(string) bool) {
		rest, isList := strings.CutPrefix(b.raw(keyIDs), "[")
		for isList && len(rest) > 1 {
			end := strings.IndexByte(rest, ',')
			if end < 0 {
				end = len(rest) - 1
			}
			id := strings.TrimSpace(rest[:end])
			if len(id) > 1 && id[0] == '"' && id[len(id)-1] == '"' {
				id = id[1 : len(id)-1]
			}
			if id != "" && !yield(id) {
				return
			}
			rest = rest[end+1:]
		}
	}
}
