package ops

import (
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/field"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

const mostEdits = 100

// Edit makes all the changes, or none.
func (d *Draft) Edit(req placement.EditRequest) (placement.Server, error) {
	var f field.Faults
	old, err := d.lab.Find(req.Server)
	f.Include(err)
	edits := len(req.AddTags) + len(req.RemoveTags) + len(req.Set) + len(req.Unset)
	changesNothing := edits == 0 && req.Since == 0
	if changesNothing || edits > mostEdits {
		f.Add(reason.InvalidField, "set", "give from 1 to %d changes", mostEdits).Hint = "see `berth edit --help`"
	}
	if req.Since < 0 || req.Since > d.Caller.Now {
		f.Add(reason.InvalidField, "since", "since must be a time that has passed")
	}
	if f != nil {
		return placement.Server{}, f.Err()
	}

	e := old
	change := func(list, path string, edit func() (*registry.Entry, error)) {
		next, err := edit()
		switch first, _, _ := strings.Cut(path, "."); {
		case first == "name":
			f.Add(reason.InvalidField, list, "a name cannot be edited").Hint = "use `berth rename`"
		case first == "tags":
			f.Add(reason.InvalidField, list, "tags are added and removed one by one").
				Hint = "use --add-tag and --remove-tag"
		case err != nil:
			f.Add(reason.InvalidField, list, "the path %.200q %s", sensitive.Redact(path), err)
		default:
			e = next
		}
	}
	for _, path := range slices.Sorted(maps.Keys(req.Set)) {
		f.Text("set", req.Set[path])
		change("set", path, func() (*registry.Entry, error) { return e.WithField(path, req.Set[path]) })
	}
	for _, path := range req.Unset {
		change("unset", path, func() (*registry.Entry, error) { return e.WithoutField(path) })
	}
	e = retagged(&f, e, req)
	f.Include(e.Check())
	d.checkHeldCardsStay(&f, old, e)
	if f != nil {
		return placement.Server{}, f.Err()
	}
	d.warnOfConflicts(e)
	err = d.saveEntries(d.lab.Registry.Replacing(old, e), e)
	if err == nil && req.Since > 0 {
		err = d.backdate(e, req.Since)
	}
	return e.Server, err
}

func retagged(f *field.Faults, e *registry.Entry, req placement.EditRequest) *registry.Entry {
	tags := slices.Clone(e.Tags)
	for _, tag := range req.RemoveTags {
		if !slices.Contains(e.Tags, tag) {
			f.Add(placement.CodeMissingTag, "remove_tags", "%s has no tag %.200q; it has [%s]",
				e.Name, sensitive.Redact(tag), phrase.Some(e.Tags))
		}
		tags = slices.DeleteFunc(tags, func(own string) bool { return own == tag })
	}
	for _, tag := range req.AddTags {
		f.Required("add_tags", tag)
		if !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	if slices.Equal(tags, e.Tags) {
		return e
	}
	return e.WithTags(tags)
}
