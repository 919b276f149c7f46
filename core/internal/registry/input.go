package registry

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/shape"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// ReadInput reads a server or a list of servers that a person wrote, and tells which of the two it was.
func ReadInput(data []byte) (given Registry, single bool, err error) {
	if len(data) > placement.MaxRegistryBytes {
		return nil, false, reason.New(reason.TooLarge, "the input is larger than %d MiB",
			placement.MaxRegistryBytes>>20).
			WithHint("give a server or a list of servers as JSON").Refusal()
	}
	source, err := text.Decode(data)
	if err != nil {
		return nil, false, err
	}
	doc, err := jsondoc.Parse(source)
	if err != nil {
		return nil, false, sensitive.RedactRefusal(err)
	}

	var c shape.Checker
	root := shape.Root(doc)
	items, single := root.Each(), !doc.Is(jsondoc.Array)
	if single {
		items = []shape.At{root}
	} else if len(items) == 0 {
		c.Fault(root, reason.InvalidField, "is an empty list; give at least one server")
	}
	seen, total := map[string]bool{}, 0
	for _, item := range items {
		// Checking a server's ids takes a step for each GPU, so the total is checked first.
		total += EntryOf(item.Value).GPUCount()
		if total > maxTotalGPUs {
			return nil, false, reason.New(reason.TooLarge, "these servers have more than 250,000 GPUs").
				WithHint("check each count").Refusal()
		}
		item.Value = withoutNulls(item.Value)
		checkServer(&c, item)
		checkForSecrets(&c, item)
		name := strings.ToLower(item.Get("name").Str())
		if name != "" && seen[name] {
			c.Fault(item.Key("name"), placement.CodeNameClash, "is in the list twice; keep one")
		}
		seen[name] = true
		if len(c.Faults) == 0 {
			e := EntryOf(withDefaults(item.Value))
			e.spellsStatus = item.Get("status") != nil
			given = append(given, e)
		}
	}
	return given, single, reason.Err(located(c.Faults, source))
}

// located gives faults their lines and columns, in the order of the source.
func located(faults []shape.Fault, source string) (reasons []reason.Reason) {
	slices.SortStableFunc(faults, func(a, b shape.Fault) int { return a.Offset - b.Offset })
	locator := text.NewLocator(source)
	for _, f := range faults {
		f.Line, f.Column = locator.Locate(f.Offset)
		reasons = append(reasons, f.Reason)
	}
	return reasons
}

func withDefaults(doc *jsondoc.Value) *jsondoc.Value {
	control := doc.Get("control")
	doc = doc.With("control", control.With("path", cmp.Or(control.Get("path"), jsondoc.Str("direct"))))
	for _, fallback := range []jsondoc.Member{
		{Key: "status", Value: jsondoc.Str(placement.Active)},
		{Key: "gpus", Value: jsondoc.List()},
		{Key: "tags", Value: jsondoc.List()},
		{Key: "start_latency", Value: jsondoc.Int(placement.ServerOf(doc).StartLatency)},
	} {
		doc = doc.With(fallback.Key, cmp.Or(doc.Get(fallback.Key), fallback.Value))
	}
	// A count written as 2.0 would be a float to the Python tool.
	for _, block := range doc.Get("gpus").Items {
		count, _ := block.Get("count").Int()
		*block.Get("count") = *jsondoc.Int(count)
	}
	return doc
}
