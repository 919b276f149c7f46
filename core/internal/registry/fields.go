package registry

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A field is named by its path, such as "notes", "control.host" or "gpus.0.mem_gb".

// WithField returns the entry with one field set from text, which is read as a number or a truth where one belongs.
func (e *Entry) WithField(path, text string) (*Entry, error) {
	keys := strings.Split(path, ".")
	value := jsondoc.Str(text)
	isText := keys[0] == "env" || keys[0] == "control" || !slices.Contains(
		[]string{"start_latency", "count", "mem_gb", "per_node", "max_hours", "queues"}, keys[len(keys)-1])
	if parsed, err := jsondoc.Parse(text); err == nil && !isText {
		value = parsed
	}
	return e.withPath(keys, value)
}

// WithoutField returns the entry less one field.
func (e *Entry) WithoutField(path string) (*Entry, error) {
	return e.withPath(strings.Split(path, "."), nil)
}

func (e *Entry) withPath(keys []string, value *jsondoc.Value) (*Entry, error) {
	if len(keys) > jsondoc.MaxDepth/2 {
		return nil, fmt.Errorf("has more than %d parts", jsondoc.MaxDepth/2)
	}
	doc, err := replaced(e.Stored, keys, value)
	return EntryOf(doc), err
}

// replaced copies a document down to a path. A nil value removes what is there.
func replaced(doc *jsondoc.Value, keys []string, value *jsondoc.Value) (*jsondoc.Value, error) {
	switch {
	case len(keys) == 0:
		return value, nil
	case keys[0] == "":
		return nil, errors.New("has an empty part")
	case doc.Is(jsondoc.Array):
		i, err := strconv.Atoi(keys[0])
		if err != nil || i < 0 || i >= len(doc.Items) {
			return nil, fmt.Errorf("goes into a list of %d, whose items count from 0", len(doc.Items))
		}
		items := slices.Clone(doc.Items)
		items[i], err = replaced(items[i], keys[1:], value)
		return jsondoc.List(slices.DeleteFunc(items, func(v *jsondoc.Value) bool { return v == nil })...), err
	case doc.Given() && !doc.Is(jsondoc.Object):
		return nil, fmt.Errorf("goes into %s", doc.Kind)
	case value == nil && doc.Get(keys[0]) == nil:
		return nil, errors.New("is not set")
	}
	inner, err := replaced(doc.Get(keys[0]), keys[1:], value)
	if inner == nil {
		return doc.Without(keys[0]), err
	}
	return doc.With(keys[0], inner), err
}

// WithTags returns the entry with exactly these.
func (e *Entry) WithTags(tags []string) *Entry {
	return EntryOf(e.Stored.With("tags", jsondoc.From(append([]string{}, tags...))))
}

// WithGPUsOf returns the entry with the blocks of another, and with the other's facts on Slurm where it has none.
// A GPU that was out of service stays so.
func (e *Entry) WithGPUsOf(other *Entry) *Entry {
	doc := e.Stored.With("gpus", other.Stored.Get("gpus"))
	if slurm := other.Stored.Get("slurm"); slurm != nil {
		doc = doc.With("slurm", filledIn(doc.Get("slurm"), slurm))
	}
	return EntryOf(doc).withGPUsOutOfServiceIn(e)
}

func (e *Entry) withGPUsOutOfServiceIn(earlier *Entry) *Entry {
	for _, old := range devicesOf(earlier.Server) {
		if old.OutOfService == nil {
			continue
		}
		isOther := func(d Device) bool { return !d.IsSame(old) }
		e = e.WithDeviceStatus(slices.DeleteFunc(devicesOf(e.Server), isOther), placement.Disabled, *old.OutOfService)
	}
	return e
}

// filledIn keeps what is given, whatever the letter case of its keys.
func filledIn(given, defaults *jsondoc.Value) *jsondoc.Value {
	if !given.Given() {
		return defaults
	}
	for _, m := range defaults.Fields() {
		key := m.Key
		isSame := func(own jsondoc.Member) bool { return strings.EqualFold(own.Key, m.Key) }
		if i := slices.IndexFunc(given.Fields(), isSame); i >= 0 {
			key = given.Members[i].Key
		}
		if given.Is(jsondoc.Object) {
			given = given.With(key, filledIn(given.Get(key), m.Value))
		}
	}
	return given
}

// Check is a refusal with all that register would have against the entry, but for the forms that old entries have.
func (e *Entry) Check() error {
	var c shape.Checker
	root := shape.Root(withoutNulls(e.Stored))
	checkServer(&c, root)
	checkForSecrets(&c, root)
	var against []reason.Reason
	for _, f := range c.Faults {
		if !isOldForm(e.Stored, f.Pointer) || f.Code != reason.InvalidField {
			against = append(against, f.WithHint(f.Hint))
		}
	}
	return reason.Err(against)
}
