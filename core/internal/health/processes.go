package health

import (
	"fmt"

	"github.com/berth/berth/core/evidence"
	"github.com/berth/berth/core/ledger"
)

// An observer is what one host has seen of the processes of its machine.
type observer struct {
	// self is the host's own process, or nil if it has seen none.
	self      *ledger.Process
	sightings map[int]evidence.Sighting
	remnants  map[string]evidence.Remnant
}

func newObserver(plan evidence.Plan) *observer {
	o := &observer{plan.Observer, map[int]evidence.Sighting{}, map[string]evidence.Remnant{}}
	for _, sighting := range plan.Processes {
		o.sightings[sighting.PID] = sighting
	}
	for _, remnant := range plan.Remnants {
		o.remnants[remnant.AllocID] = remnant
	}
	return o
}

// observerOf is the first to whom a pid means what it meant where a process was linked, or nil.
func (j *Judge) observerOf(linked *ledger.Process) *observer {
	if linked == nil {
		return nil
	}
	for _, o := range j.observers {
		isOnItsMachine := o.self != nil && o.self.Host == linked.Host && o.self.MachineID == linked.MachineID
		if isOnItsMachine && o.self.Namespace == linked.Namespace {
			return o
		}
	}
	return nil
}

// observerOfWork is one who can see a linked process of an allocation, or nil.
func (j *Judge) observerOfWork(a *ledger.Allocation) *observer {
	for _, link := range a.Work() {
		if o := j.observerOf(link.Process); o != nil {
			return o
		}
	}
	return nil
}

func (j *Judge) sightingOf(link ledger.Entry) evidence.Sighting {
	return j.Sighting(link.PID, link.Process)
}

// Sighting is what has the pid of a recorded process now. It is the zero Sighting where no observer can tell.
func (j *Judge) Sighting(pid int, then *ledger.Process) evidence.Sighting {
	o := j.observerOf(then)
	if o == nil {
		return evidence.Sighting{}
	}
	s := o.sightings[pid]
	hasRestarted := then.BootID != o.self.BootID
	isAnotherProcess := s.Seen != nil && s.Seen.Start != then.Start
	if hasRestarted || isAnotherProcess {
		return evidence.Sighting{Gone: true}
	}
	return s
}

func (j *Judge) process(link ledger.Entry) (End, bool) {
	if !j.sightingOf(link).Gone {
		return End{}, false
	}
	proof := fmt.Sprintf("process %d on %.255s is gone", link.PID, link.Process.Host)
	return End{Outcome: ledger.Ended, Evidence: proof}, true
}

// remnantOf is what an allocation's linked processes have left behind. The word of one who could see them comes first.
func (j *Judge) remnantOf(a *ledger.Allocation) evidence.Remnant {
	if o := j.observerOfWork(a); o != nil {
		return o.remnants[a.ID]
	}
	for _, o := range j.observers {
		if remnant, isFound := o.remnants[a.ID]; isFound {
			return remnant
		}
	}
	return evidence.Remnant{}
}
