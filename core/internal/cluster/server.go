package cluster

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A Server is one server, with who holds what on it and what was last seen there.
type Server struct {
	*registry.Entry
	lastSnapshot
	bookings
	GPUs []GPU
	// Unheld is how many of them no allocation names, leaving its twins aside.
	Unheld int
	// Borrowed is how many more only preemptible work is on.
	Borrowed int
	// HasBorrower is set if any of its allocations is preemptible.
	HasBorrower bool
	// Strays is how many of the unheld were busy when last seen.
	Strays int
	// Traits are by block.
	Traits []Traits
	// Twins are the other entries that have some of its cards, and OnTwins their allocations.
	Twins   []Twin
	OnTwins []*ledger.Allocation
	// ByCount are the allocations that do not say which GPUs they are on, oldest first.
	ByCount []CountHold
	// OnUnknownGPUs are those that name GPUs which the server lacks.
	OnUnknownGPUs []*ledger.Allocation

	// byID has the GPUs whose id is not their position.
	byID        map[string]*GPU
	heldByCount map[string]int
}

type bookings struct {
	// Open is its allocations, oldest first.
	Open      []*ledger.Allocation
	vacancies []ledger.Vacancy
}

// Traits are what the registry and the last snapshot, fresh or not, tell of a block.
type Traits struct {
	// Usable is how many of its GPUs are in service, and not faulty.
	Usable int
	// Vendor is "" if it is not known.
	Vendor capture.Vendor
	// Sliced is set for MIG slices.
	Sliced bool
	// On Slurm, PerNode is how many the largest node has, and MaxHours is the partition's limit. 0 is not known.
	PerNode  int
	MaxHours float64
}

type lastSnapshot struct {
	// Snapshot is the last one, fresh or not. It is nil if there is none, or it is damaged.
	Snapshot *placement.Snapshot
	source   []byte
	stored   bool
}

// GPU is one of a Server's.
type GPU struct {
	registry.Device
	// Type is the block's type in lower case.
	Type string
	// MemGB is the block's, or 0 if that is not known.
	MemGB   float64
	Holders []*ledger.Allocation
	// LastReading is the last that any snapshot gave, however old, or nil.
	LastReading *placement.Reading
	// Fault is what that found wrong. A card stays faulty until a snapshot shows it sound.
	Fault string

	// seen is when the reading was taken, and vacated when the GPU was last released.
	// workEnded is when a release last said that its work was over.
	seen, vacated, workEnded float64
}

// A CountHold is a number of GPUs that are held, and no one knows which.
type CountHold struct {
	// Type is "" for a hold that counts against every type.
	Type  string
	Count int
	T     float64
	By    *ledger.Allocation
}

// With is the server as it would be with other allocations open on it.
func (s *Server) With(open []*ledger.Allocation) *Server {
	return newServer(s.Entry, bookings{open, s.vacancies}, s.lastSnapshot)
}

func newServer(e *registry.Entry, held bookings, seen lastSnapshot) *Server {
	s := &Server{Entry: e, lastSnapshot: seen, bookings: held, heldByCount: map[string]int{}}
	types := make([]string, len(e.Blocks))
	for i, b := range e.Blocks {
		types[i] = strings.ToLower(b.Type)
	}
	devices := e.Devices()
	s.GPUs, s.byID = make([]GPU, len(devices)), map[string]*GPU{}
	for i, d := range devices {
		s.GPUs[i] = GPU{Device: d, Type: types[d.Block]}
		if gb := e.Blocks[d.Block].MemGB; gb != nil {
			s.GPUs[i].MemGB = *gb
		}
		if d.ID != strconv.Itoa(i) {
			s.byID[d.ID] = &s.GPUs[i]
		}
	}
	for r := range snapshot.All(seen.Snapshot) {
		if g := s.GPU(snapshot.IDOf(r)); g != nil && !g.IsOtherCard(r.UUID) {
			g.LastReading, g.Fault, g.seen = r, r.Fault, cmp.Or(r.T, seen.Snapshot.T)
			g.UUID, g.RuntimeID = cmp.Or(g.UUID, r.UUID), cmp.Or(r.RuntimeID, g.RuntimeID)
		}
	}
	for _, v := range held.vacancies {
		if g := s.GPU(v.GPUID); g != nil {
			g.vacated, g.workEnded = max(g.vacated, v.T), max(g.workEnded, v.WorkEnded)
		}
	}
	for _, a := range held.Open {
		s.place(a, types)
		s.HasBorrower = s.HasBorrower || a.Preemptible
	}
	s.studyBlocks()
	return s
}

func (s *Server) studyBlocks() {
	s.Traits = make([]Traits, len(s.Blocks))
	// On a machine of one vendor, the tool that took the snapshot knows better than a type's name.
	wasProbedAsAMD := s.Snapshot != nil && s.Snapshot.Vendor == capture.AMD
	showsAMD := s.HasAMD() || wasProbedAsAMD
	isAllAMD := showsAMD && s.Kind != placement.Slurm && !s.Mixed
	for i, b := range s.Blocks {
		t := &s.Traits[i]
		t.Vendor = registry.VendorOf(b)
		isNVIDIAByDefault := s.Mixed || s.Snapshot != nil
		switch {
		case isAllAMD:
			t.Vendor = capture.AMD
		case t.Vendor == "" && s.Kind != placement.Slurm && isNVIDIAByDefault:
			t.Vendor = capture.NVIDIA
		}
		if s.Kind == placement.Slurm {
			declared, seen := registry.InSlurm(b), cmp.Or(snapshot.PoolOf(s.Snapshot, b), &placement.Pool{})
			t.PerNode, t.MaxHours = cmp.Or(seen.NodeGPUs, declared.PerNode), cmp.Or(declared.MaxHours, seen.MaxHours)
		}
	}
	for _, g := range s.GPUs {
		t := &s.Traits[g.Block]
		isSlice := g.Index < 0 && registry.IsSlice(g.ID)
		t.Sliced = t.Sliced || isSlice
		if g.OutOfService == nil && g.Fault == "" {
			t.Usable++
		}
		if len(g.Holders) == 0 {
			s.Unheld++
		} else if !slices.ContainsFunc(g.Holders, isOrdinary) {
			s.Borrowed++
		}
		if g.IsStray() {
			s.Strays++
		}
	}
}

func isOrdinary(a *ledger.Allocation) bool { return !a.Preemptible }

// IsShared reports whether it is held, and only in shares.
func (g *GPU) IsShared() bool {
	isWhole := func(a *ledger.Allocation) bool { return a.ShareGB == 0 }
	return len(g.Holders) > 0 && !slices.ContainsFunc(g.Holders, isWhole)
}

// SharedGB adds up the shares on it.
func (g *GPU) SharedGB() (gb float64) {
	for _, a := range g.Holders {
		gb += a.ShareGB
	}
	return gb
}

// SoleVendor is "" unless all of its GPUs are known to be of one.
func (s *Server) SoleVendor() capture.Vendor {
	differs := func(t Traits) bool { return t.Vendor != s.Traits[0].Vendor }
	if len(s.Traits) == 0 || slices.ContainsFunc(s.Traits, differs) {
		return ""
	}
	return s.Traits[0].Vendor
}

// ChangedHands is when any of its GPUs was last booked or released, or 0.
func (s *Server) ChangedHands() (t float64) {
	for _, g := range s.GPUs {
		t = max(t, g.vacated)
		for _, a := range g.Holders {
			t = max(t, a.T)
		}
	}
	return t
}

// GPU is the one that has an id, or nil.
func (s *Server) GPU(id string) *GPU {
	if i, err := strconv.Atoi(id); err == nil && i >= 0 && i < len(s.GPUs) && s.GPUs[i].ID == id {
		return &s.GPUs[i]
	}
	return s.byID[id]
}

// place puts an allocation on the GPUs that it names. What it cannot place, it holds by count.
func (s *Server) place(a *ledger.Allocation, types []string) {
	unplaced := a.GPUCount
	if len(a.GPUIDs) > 0 && s.Kind != placement.Slurm {
		allKnown := true
		for _, id := range a.GPUIDs {
			g := s.GPU(id)
			switch {
			case g == nil:
				allKnown = false
			case len(g.Holders) == 0 || g.Holders[len(g.Holders)-1] != a:
				g.Holders = append(g.Holders, a)
				unplaced--
			}
		}
		if allKnown {
			return
		}
		s.OnUnknownGPUs = append(s.OnUnknownGPUs, a)
	}
	if unplaced <= 0 {
		return
	}
	gpuType := strings.ToLower(a.GPUType)
	if !slices.Contains(types, gpuType) {
		gpuType = ""
	}
	s.holdByCount(CountHold{gpuType, unplaced, a.T, a})
}

func (s *Server) holdByCount(h CountHold) {
	s.ByCount = append(s.ByCount, h)
	s.heldByCount[h.Type] += h.Count
}

// HeldByCount adds up the holds of one type.
func (s *Server) HeldByCount(gpuType string) int { return s.heldByCount[gpuType] }

// HeldByCountSince is HeldByCount for the holds that began after a time.
func (s *Server) HeldByCountSince(gpuType string, t float64) (total int) {
	for _, h := range slices.Backward(s.ByCount) {
		if h.T <= t {
			break
		}
		if h.Type == gpuType {
			total += h.Count
		}
	}
	return total
}

// HasDamagedSnapshot reports whether one is stored that cannot be read.
func (s *Server) HasDamagedSnapshot() bool { return s.stored && s.Snapshot == nil }

// NoSuchGPU is the reason to give for an id that the server lacks.
func (s *Server) NoSuchGPU(id string) reason.Reason {
	ids := make([]string, len(s.GPUs))
	for i, g := range s.GPUs {
		ids[i] = g.ID
	}
	return reason.New(placement.CodeGPUUnknown, "{gpu_ids}: %s has no GPU %q; its ids are [%s]",
		s.Name, id, phrase.Some(ids)).
		At("/gpu_ids")
}

// AllHeldByCount adds up the holds of every type.
func (s *Server) AllHeldByCount() (total int) {
	for _, h := range s.ByCount {
		total += h.Count
	}
	return total
}
