package inventory

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/text"
)

// PathOf is where a resource's record usually lies, or "" if the id could not be a file's name.
func PathOf(id string) string {
	if !shape.IsName(id) {
		return ""
	}
	return recordPath(id)
}

// mentions is a quick test that every record of the resource passes, and few other files do.
func (f File) mentions(ids map[string]bool) bool {
	for part := range strings.SplitSeq(text.Repair(f.Content), `"`) {
		if ids[part] {
			return true
		}
	}
	return false
}

// Elsewhere is the ids whose records are not among the files under their usual paths.
func Elsewhere(files []File, ids []string) []string {
	_, missing := byUsualPath(files, ids)
	return missing
}

func byUsualPath(files []File, ids []string) (found []File, missing []string) {
	wanted := make(map[string]string, len(ids))
	for _, id := range ids {
		wanted[PathOf(id)] = id
	}
	there := map[string]bool{}
	for _, f := range files {
		if id, isWanted := wanted[f.Path]; isWanted && f.mentions(map[string]bool{id: true}) {
			found = append(found, f)
			there[id] = true
		}
	}
	return found, slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return there[id] })
}

// Select is the records of some resources. It reads other files only for an id that is not at its usual path.
func Select(files []File, ids []string) []File {
	selected, missing := byUsualPath(files, ids)
	if len(missing) == 0 {
		return selected
	}
	wanted := map[string]bool{}
	for _, id := range missing {
		wanted[id] = true
	}
	for _, f := range files {
		if !f.mentions(wanted) {
			continue
		}
		if d := read(f); !d.isView && wanted[d.id()] {
			selected = append(selected, f)
		}
	}
	return selected
}

// LoadPart is Load for some of a data folder's files, in which an id that has no record is no fault.
func LoadPart(files []File) *Portfolio { return load(files, true) }
