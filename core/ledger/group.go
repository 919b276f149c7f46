package ledger

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
)

// A group is a job on several servers. It has one entry for each, and all are written in one append.

// Part is the entry of one of a group's servers.
type Part struct {
	Header
	Booking
	Grant
	Window
	Work
	End
}

// Together is the result that stands for some entries: the entry itself, unless they are the parts of a group.
// Then it has what they share, with the group's id in the place of their own.
func Together(groupID string, parts []Entry) Entry {
	if groupID == "" {
		return parts[0]
	}
	doc, docs := parts[0].doc, []*jsondoc.Value{}
	for _, part := range parts {
		docs = append(docs, part.doc)
	}
	if isOnSlurm := parts[0].Sbatch != nil; !isOnSlurm {
		for _, own := range [...]string{"server", "gpu_ids", "devices", "node_rank", "evidence", "reservation_id"} {
			doc = doc.Without(own)
		}
		doc = doc.With("alloc_id", jsondoc.Str(groupID))
	}
	if parts[0].AllocID == parts[0].ReservationID {
		doc = doc.With("reservation_id", jsondoc.Str(groupID))
	}
	return entryOf(doc.With("group_id", jsondoc.Str(groupID)).With("parts", jsondoc.List(docs...)))
}

// notePart keeps the current line if it is a part of a group, and more parts must follow it.
func (f *folder) notePart() {
	if f.line.raw(keyRank) == "" {
		f.Unfinished = nil
		return
	}
	e := ParseEntry(f.line.text)
	if e.NodeRank == nil || *e.NodeRank >= min(e.Nodes, MaxNodes)-1 || e.Revision > 0 {
		f.Unfinished = nil
		return
	}
	earlier := f.Unfinished[:min(len(f.Unfinished), max(0, *e.NodeRank))]
	f.Unfinished = slices.Concat(earlier, []string{strings.Clone(f.line.text)})
}

// MaxNodes is the most parts that a group can have.
const MaxNodes = 256

// Whole is the state without the parts of a group whose append a crash has cut short. No one was told of those.
// The entries that undo them are for the next writer to append, so that every reader agrees.
func (s State) Whole() (_ State, undoing []Entry) {
	if s.Unfinished == nil {
		return s, nil
	}
	const why = "the rest of its group was never written"
	for _, text := range s.Unfinished {
		part := ParseEntry(text)
		header := Header{AllocID: part.AllocID, User: part.User, Reason: why}
		var undo Kind = Release{Header: header, End: End{Outcome: Skipped}}
		if part.Op == (Reserve{}).op() {
			undo = Unreserve{Header: header, ReservationID: part.AllocID}
		}
		undoing = append(undoing, NewEntry(undo, part.T))
	}
	return s.Supposing(undoing), undoing
}
