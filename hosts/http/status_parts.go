package http

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/internal/inert"
)

// A statusParts is the store's status at one time, in parts that change apart from each other.
type statusParts struct {
	// id is a digest of the parts, and so means the same on every replica.
	id    string
	parts map[string]json.RawMessage
	// fault is set, and there are no parts, if the store could not be read.
	fault string

	mu sync.Mutex
	// patches are the changes that lead here, by the id of the version that they start from.
	patches map[string][]byte
}

// A patch turns one version into another.
type patch struct {
	// Reset is set if Set is all that there is.
	Reset bool                       `json:"reset,omitempty"`
	Set   map[string]json.RawMessage `json:"set"`
	Drop  []string                   `json:"drop,omitempty"`
}

// partsOf leaves out what only tells the time, so that it stays the same while nothing happens.
func partsOf(status placement.Status, warnings []reason.Reason) *statusParts {
	p := &statusParts{parts: map[string]json.RawMessage{}, patches: map[string][]byte{}}
	// Not the server's own codec, since every replica must give the same bytes.
	set := func(name string, value any) { p.parts[name], _ = json.Marshal(value) } // the core's results encode
	order := []string{}
	for _, server := range status.Servers {
		server.SnapshotAge = nil
		set("servers/"+server.Name, server)
		order = append(order, server.Name)
	}
	for _, entry := range status.Open {
		set("open/"+entry.AllocID, entry)
	}
	for _, job := range status.Jobs {
		set("jobs/"+job.ID, job)
	}
	set("order", order)
	set("attention", status.Attention)
	set("leaks", status.Leaks)
	set("conflicts", status.Conflicts)
	set("strays", status.Strays)
	set("intrusions", status.Intrusions)
	set("idle", status.Idle)
	set("overdue", status.Overdue)
	set("queue", status.Queue)
	set("reservations", status.Reservations)
	set("warnings", append([]reason.Reason{}, warnings...))

	digest := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(p.parts)) {
		fmt.Fprintf(digest, "%q%s", name, []byte(p.parts[name]))
	}
	p.id = hex.EncodeToString(digest.Sum(nil)[:12])
	return p
}

// since encodes each patch once, however many listeners need it. From nil, the patch is the whole version.
func (p *statusParts) since(earlier *statusParts) []byte {
	change := patch{Reset: earlier == nil, Set: map[string]json.RawMessage{}}
	earlier = cmp.Or(earlier, &statusParts{})
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.patches[earlier.id] != nil {
		return p.patches[earlier.id]
	}
	for name, part := range p.parts {
		if !bytes.Equal(part, earlier.parts[name]) {
			change.Set[name] = part
		}
	}
	for name := range earlier.parts {
		if p.parts[name] == nil {
			change.Drop = append(change.Drop, name)
		}
	}
	data, _ := json.Marshal(change) // its parts are JSON
	p.patches[earlier.id] = inert.JSON(data)
	return p.patches[earlier.id]
}
