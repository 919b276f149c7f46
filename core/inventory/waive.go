package inventory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/reason"
)

// WaiveRequest says that what was found in some values of a record or a view is a false alarm.
type WaiveRequest struct {
	// Files are the caller's own, since the answer shows the value in full.
	Files    []File   `json:"files"`
	ID       string   `json:"resource_id" jsonschema:"Or a reef's id"`
	Pointers []string `json:"pointers" jsonschema:"Those of the findings"`
	Reason   string   `json:"reason"`
}

// Waive gives the file with the waiver added. The core writes nothing.
func Waive(req WaiveRequest) (File, error) {
	p := LoadPart(req.Files)
	d := cmp.Or(p.records[req.ID], p.views[req.ID])
	if d == nil || d.idField().Str() == "" {
		_, err := p.Find(req.ID)
		return File{}, err
	}
	if strings.TrimSpace(req.Reason) == "" || len(req.Reason) > 8<<10 || sensitive.Scan("reason", req.Reason) != nil {
		return File{}, reason.New(reason.InvalidField,
			"reason must say why it is a false alarm, and not quote it").At("/reason").Refusal()
	}
	waivers, err := d.waiversAt(req.Pointers)
	if err != nil {
		return File{}, err
	}
	entries := slices.DeleteFunc(slices.Clone(d.root.Get("waivers").Elements()), func(entry *jsondoc.Value) bool {
		return slices.Contains(req.Pointers, waiverIn(entry).pointer)
	})
	for _, w := range waivers {
		entry := object("pointer", w.pointer, "reason", req.Reason)
		if w.digest != "" {
			entry = entry.With("digest", jsondoc.Str(w.digest))
		}
		entries = append(entries, entry)
	}
	file := File{d.path, []byte(d.rewrite(d.root.With("waivers", jsondoc.List(entries...))))}
	if read(file).secrets != nil {
		// The file would be passed on with that secret in it.
		return File{}, reason.New(CodeInlineSecret, "%s holds another secret too", d.path).
			WithHint("remove that first, or give its pointer too").Refusal()
	}
	return file, nil
}

func (d *document) waiversAt(pointers []string) (waivers []waiver, err error) {
	const most = 100
	if len(pointers) == 0 || len(pointers) > most {
		return nil, reason.New(reason.InvalidField, "give from 1 to %d pointers", most).At("/pointers").Refusal()
	}
	sensitive.Walk(d.root.Value, func(f sensitive.Found) {
		if !slices.Contains(pointers, f.Pointer) {
			return
		}
		w, canBeWaived := d.waiverOf(f)
		if !canBeWaived {
			err = reason.New(CodeInlineSecret, "%s holds %s, which is no guess, and cannot be waived",
				f.Pointer, f.What).
				WithHint(secretHint).Refusal()
		}
		if !slices.Contains(waivers, w) {
			waivers = append(waivers, w)
		}
	})
	for _, pointer := range pointers {
		if !slices.ContainsFunc(waivers, func(w waiver) bool { return w.pointer == pointer }) {
			err = reason.New(reason.InvalidField, "nothing was found at %.200q in %s",
				sensitive.Redact(pointer), d.path).
				At("/pointers").WithHint("give the pointer of a finding, such as /description").Refusal()
		}
	}
	return waivers, err
}
