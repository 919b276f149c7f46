package registry

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/placement"
)

// DisabledReason is kept under control, an open object, since the Python tool refuses new top-level fields.
func (e *Entry) DisabledReason() string { return e.Stored.Get("control").Get("disabled_reason").Str() }

// WithStatus returns the entry as Active, or as Disabled for a reason.
func (e *Entry) WithStatus(status, why string) *Entry {
	doc, control := e.Stored, e.Stored.Get("control")
	switch {
	case status == placement.Disabled && why != "":
		doc = doc.With("control", control.With("disabled_reason", jsondoc.Str(why)))
	case status == placement.Active && control.Get("disabled_reason") != nil:
		doc = doc.With("control", control.Without("disabled_reason"))
	}
	return EntryOf(doc.With("status", jsondoc.Str(status)))
}

// WithDeviceStatus is WithStatus for some of the entry's GPUs.
func (e *Entry) WithDeviceStatus(devices []Device, status, why string) *Entry {
	blocks := slices.Clone(e.Stored.Get("gpus").Elements())
	for _, d := range devices {
		block := blocks[d.Block]
		out := block.Get("out_of_service").Without(d.ID)
		if status == placement.Disabled {
			out = out.With(d.ID, jsondoc.Str(cmp.Or(why, "no reason given")))
		}
		if len(out.Members) == 0 {
			blocks[d.Block] = block.Without("out_of_service")
		} else {
			blocks[d.Block] = block.With("out_of_service", out)
		}
	}
	return EntryOf(e.Stored.With("gpus", jsondoc.List(blocks...)))
}

// DroppedBy lists the fields that are lost if another entry replaces this one.
func (e *Entry) DroppedBy(next *Entry) []string { return dropped(e.Stored, next.Stored, "") }

func dropped(old, next *jsondoc.Value, prefix string) (lost []string) {
	kept := make(map[string]*jsondoc.Value, len(next.Fields()))
	for _, m := range next.Fields() {
		kept[m.Key] = m.Value
	}
	for _, m := range old.Fields() {
		value := kept[m.Key]
		isDropped := value == nil || len(m.Value.Items) > 0 && len(value.Items) == 0
		if isDropped {
			lost = append(lost, prefix+m.Key)
		} else {
			lost = append(lost, dropped(m.Value, value, prefix+m.Key+".")...)
		}
	}
	for i := range min(len(old.Elements()), len(next.Elements())) {
		lost = append(lost, dropped(old.Items[i], next.Items[i], prefix)...)
	}
	return lost
}
