// Package conformance holds every engine to the same cases. README.md describes their form.
package conformance

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strings"
)

//go:embed cases/*.json
var embedded embed.FS

// An object is JSON that the runner passes on without knowing its types, as a host in another language would.
type object map[string]json.RawMessage

// Case is a store, and steps to take on it.
type Case struct {
	Description string `json:"description"`
	World       object `json:"world"`
	// Ledger is its pieces: a string is exact bytes, and an object is an entry with its newline.
	Ledger []json.RawMessage `json:"ledger"`
	// Chunks are the sizes in which the ledger is fed. The case runs once for each.
	Chunks []int  `json:"chunks"`
	Steps  []Step `json:"steps"`
}

// Step is one call, and what must come of it.
type Step struct {
	Op      string          `json:"op"`
	Request json.RawMessage `json:"request"`
	// World replaces parts of the world, from this step on.
	World object `json:"world"`
	// Call, in place of an operation, is sent as it is.
	Call string `json:"call"`

	// Refused is the codes of the refusal, and Warnings those of the warnings; neither's order or repeats count.
	Refused  []string        `json:"refused"`
	Warnings []string        `json:"warnings"`
	Result   json.RawMessage `json:"result"`
	// Inquiry is what the core must ask its host to look at, in place of a result.
	Inquiry json.RawMessage `json:"inquiry"`
	// Appends is the entries that the step adds to the ledger.
	Appends json.RawMessage `json:"appends"`
}

// Cases returns the embedded suite.
func Cases() (all []Case, err error) {
	names, _ := fs.Glob(embedded, "cases/*.json")
	for _, name := range names {
		data, _ := embedded.ReadFile(name)
		cases, err := parse(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, c := range cases {
			c.Description = strings.TrimSuffix(path.Base(name), ".json") + ": " + c.Description
			all = append(all, c)
		}
	}
	return all, nil
}

func parse(data []byte) (cases []Case, err error) {
	var file struct {
		Fixtures object          `json:"fixtures"`
		World    json.RawMessage `json:"world"`
		Cases    json.RawMessage `json:"cases"`
	}
	var world object
	if err := strictly(data, &file); err != nil {
		return nil, err
	}
	if err := strictly(expand(file.Cases, file.Fixtures), &cases); err != nil || file.World == nil {
		return cases, err
	}
	err = strictly(expand(file.World, file.Fixtures), &world)
	for i := range cases {
		own := cases[i].World
		cases[i].World = maps.Clone(world)
		maps.Copy(cases[i].World, own)
	}
	return cases, err
}

// strictly refuses an unknown key, so that a misspelt expectation cannot pass unchecked.
func strictly[T any](data []byte, into *T) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	return d.Decode(into)
}

// expand replaces each {"$use": name} by that fixture, with the object's other keys laid over it. Null removes a key.
func expand(value json.RawMessage, fixtures object) json.RawMessage {
	var items []json.RawMessage
	var members object
	switch {
	case !bytes.Contains(value, []byte(`"$use"`)):
		return value
	case json.Unmarshal(value, &items) == nil:
		for i, item := range items {
			items[i] = expand(item, fixtures)
		}
		return encode(items)
	case json.Unmarshal(value, &members) != nil:
		return value
	}
	var name string
	merged := object{}
	if json.Unmarshal(members["$use"], &name) == nil &&
		json.Unmarshal(expand(fixtures[name], fixtures), &merged) == nil {
		delete(members, "$use")
	}
	for key, member := range members {
		if _, replaces := merged[key]; replaces && string(member) == "null" {
			delete(merged, key)
		} else {
			merged[key] = expand(member, fixtures)
		}
	}
	return encode(merged)
}

func encode[T any](value T) json.RawMessage {
	data, _ := json.Marshal(value) // all of it was JSON to begin with
	return data
}
