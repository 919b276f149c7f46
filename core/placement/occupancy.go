package placement

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// An occupancy is who holds what on one server, and what a fresh snapshot shows of it.
type occupancy struct {
	server *Server
	open   []ledger.Allocation
	fresh  *Snapshot
	slots  []slot
	index  map[string]int
	// loose are the holds by count: no one knows which GPUs they are on.
	loose []hold
	// strangers hold ids that the server lacks.
	strangers []ledger.Allocation
}

type slot struct {
	device
	// kind is the block's type in lower case.
	kind    string
	holders []ledger.Allocation
	reading *Reading
}

type hold struct {
	// kind is "" for a hold that counts against every request.
	kind  string
	count int
	t     float64
}

// A tier is how a snapshot judges a GPU, best first.
type tier int

const (
	idle tier = iota
	unjudged
	busy
)

func (g *slot) tier() tier {
	switch {
	case g.reading == nil || g.reading.Free == nil:
		return unjudged
	case *g.reading.Free:
		return idle
	}
	return busy
}

func (s *Site) occupy(server *Server, fresh *Snapshot) *occupancy {
	o := &occupancy{server: server, open: s.openOn[server.Name], fresh: fresh, slots: make([]slot, 0, server.GPUCount())}
	for _, g := range server.devices() {
		o.slots = append(o.slots, slot{device: g, kind: strings.ToLower(server.Blocks[g.block].Type)})
	}
	if fresh != nil {
		for i, r := range fresh.GPUs {
			if g := o.slot(strconv.Itoa(r.Index)); g != nil {
				g.reading = &fresh.GPUs[i]
			}
		}
	}
	for _, a := range o.open {
		o.take(a)
	}
	return o
}

func (o *occupancy) slot(id string) *slot {
	if i, err := strconv.Atoi(id); err == nil && i >= 0 && i < len(o.slots) && o.slots[i].id == id {
		return &o.slots[i]
	}
	if o.index == nil {
		o.index = make(map[string]int, len(o.slots))
		for i, g := range o.slots {
			o.index[g.id] = i
		}
	}
	if i, ok := o.index[id]; ok {
		return &o.slots[i]
	}
	return nil
}

func (o *occupancy) take(a ledger.Allocation) {
	count := a.GPUCount
	if len(a.GPUIDs) > 0 && o.server.Kind != Slurm {
		known := true
		for _, id := range a.GPUIDs {
			if g := o.slot(id); g == nil {
				known = false
			} else if n := len(g.holders); n == 0 || g.holders[n-1].ID != a.ID {
				g.holders = append(g.holders, a)
				count--
			}
		}
		if known {
			return
		}
		o.strangers = append(o.strangers, a)
	}
	kind := strings.ToLower(a.GPUType)
	if !slices.ContainsFunc(o.server.Blocks, func(b Block) bool { return strings.ToLower(b.Type) == kind }) {
		kind = ""
	}
	if count > 0 {
		o.loose = append(o.loose, hold{kind, count, a.T})
	}
}

// looseOf counts the holds of a kind that were taken after a time.
func (o *occupancy) looseOf(kind string, after float64) (n int) {
	for _, h := range o.loose {
		if h.kind == kind && h.t > after {
			n += h.count
		}
	}
	return n
}

const always = -1

func (o *occupancy) noSuchGPU(id string) reason.Reason {
	ids := make([]string, len(o.slots))
	for i, g := range o.slots {
		ids[i] = g.id
	}
	return reason.New(CodeGPUUnknown, "gpu_ids: %s has no GPU %q; its ids are [%s]", o.server.Name, id, some(ids)).At("/gpu_ids")
}

// Conflict is open allocations that cannot all be right.
type Conflict struct {
	Server   string   `json:"server"`
	GPUID    string   `json:"gpu_id,omitempty"`
	AllocIDs []string `json:"alloc_ids"`
	Message  string   `json:"message"`
	Fix      string   `json:"fix"`
}

func conflict(server, gpu string, among []ledger.Allocation, format string, args ...any) Conflict {
	c := Conflict{Server: server, GPUID: gpu, Message: fmt.Sprintf(format, args...) + ": " + describeAll(among), Fix: releaseCommand(among[len(among)-1].ID, ledger.Ended)}
	for _, a := range among {
		c.AllocIDs = append(c.AllocIDs, a.ID)
	}
	return c
}

func (o *occupancy) conflicts() (all []Conflict) {
	name, room, total := o.server.Name, map[string]int{}, 0
	for _, g := range o.slots {
		if len(g.holders) > 1 {
			all = append(all, conflict(name, g.id, g.holders, "GPU %s of %s is held more than once", g.id, name))
		} else if len(g.holders) == 0 {
			room[g.kind]++
			total++
		}
	}
	for _, a := range o.strangers {
		all = append(all, conflict(name, "", []ledger.Allocation{a}, "%s does not have all of the GPUs [%s] that are held", name, some(a.GPUIDs)))
	}
	over := false
	for _, h := range o.loose {
		room[h.kind] -= h.count
		total -= h.count
		over = over || total < 0 || h.kind != "" && room[h.kind] < 0
	}
	if over && !o.server.queues && o.strangers == nil {
		all = append(all, conflict(name, "", o.open, "more GPUs are held on %s than it has", name))
	}
	return all
}
