package store

import (
	"maps"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/placement"
)

// A Document is one of the files that a store has once. Snapshots, which it has for each server, are apart.
type Document struct {
	// File is its name in a folder, and Row its name in a database.
	File, Row string
	// Of finds it among a world's documents.
	Of func(*placement.Documents) *blob.Bytes
	// SkippedBy is the need under which it is not read.
	SkippedBy core.Needs
	// Leases is set if it holds only what lapses within seconds. It is then written last and without a sync,
	// counts as empty if it is too large, and is left out of a copy.
	Leases bool
}

// Documents are in the order in which they are written.
var Documents = []Document{
	{File: "store.json", Row: "manifest", Of: func(d *placement.Documents) *blob.Bytes { return &d.Manifest }},
	{File: "past.json", Row: "past", Of: func(d *placement.Documents) *blob.Bytes { return &d.Past }},
	{File: "policy.json", Row: "policy", Of: func(d *placement.Documents) *blob.Bytes { return &d.Policy }},
	{File: "notices.json", Row: "notices", Of: func(d *placement.Documents) *blob.Bytes { return &d.Notices }},
	{File: "servers.json", Row: "servers", Of: func(d *placement.Documents) *blob.Bytes { return &d.Servers }},
	{
		File: "queue.json", Row: "queue", Of: func(d *placement.Documents) *blob.Bytes { return &d.Queue },
		SkippedBy: core.NeedsNoQueue, Leases: true,
	},
}

// Overlay replaces the documents that have changed.
func Overlay(docs *placement.Documents, changed placement.Documents) {
	for _, d := range Documents {
		if content := *d.Of(&changed); content != nil {
			*d.Of(docs) = content
		}
	}
	if changed.Snapshots != nil {
		// A decision may have kept the map that it was given.
		snapshots := make(map[string]blob.Bytes, len(docs.Snapshots)+len(changed.Snapshots))
		maps.Copy(snapshots, docs.Snapshots)
		maps.Copy(snapshots, changed.Snapshots)
		docs.Snapshots = snapshots
	}
}
