//go:build unix

package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A berth-run inside another would wait for ever for the GPUs that its own parent holds. So it borrows those.

// loanVariable tells a command what it may borrow: "WRAPPER-PID ALLOCATION GPU,GPU".
const loanVariable = "BERTH_RUN"

func loanOffer(e ledger.Entry) placement.Variable {
	offer := fmt.Sprintf("%d %s %s", os.Getpid(), e.AllocID, strings.Join(e.GPUIDs, ","))
	if e.Sbatch != nil {
		return placement.Variable{Name: loanVariable}
	}
	return placement.Variable{Name: loanVariable, Value: &offer}
}

// A borrowedGPUs is the parent's GPUs, which all the wrappers inside it share out among themselves.
type borrowedGPUs struct {
	offer  string
	parent ledger.Entry
	// ids are those that would do, of which each job takes count.
	ids   []string
	count int
}

// lookForLoan sets the booker up to borrow, if it is inside a berth-run whose GPUs will do. If they will not, it books
// others, but does not wait for them.
func (b *booker) lookForLoan(ctx context.Context) error {
	allocID := b.allocID
	l := &borrowedGPUs{offer: os.Getenv(loanVariable)}
	words := strings.Fields(l.offer)
	if len(words) != 3 {
		return nil
	}
	parentID, offered := words[1], strings.Split(words[2], ",")
	l.ids, l.count = offered, *cmp.Or(b.request.GPUCount, new(1))
	switch {
	case allocID != "" && strings.HasPrefix(strings.TrimPrefix(parentID, "a-"), strings.TrimPrefix(allocID, "a-")):
		l.count = len(offered)
	case allocID != "" || l.count <= 0:
		return nil
	case b.request.GPUIDs != nil:
		l.ids, l.count = b.request.GPUIDs, len(b.request.GPUIDs)
	}
	var err error
	find := placement.FindRequest{ID: parentID, Suiting: &b.request.Requirement}
	l.parent, err = b.findToRun(ctx, find)
	refusal := reason.Of(err)
	switch {
	case refusal.Has(placement.CodeNotOpen) || refusal.Has(placement.CodeNotHere) || b.request.Reservation != "":
		return nil
	case err != nil && refusal == nil:
		return err
	case b.isDetached():
		return fmt.Errorf("a job cannot detach from %s, in which it runs; start it outside, with --after", parentID)
	case err == nil && l.isEnough(offered) && cmp.Or(b.request.Server, l.parent.Server) == l.parent.Server:
		b.loan = l
	default:
		say("the GPUs of %s, in which this runs, will not do; it takes others only if they are free now", parentID)
		b.waits = false
	}
	return nil
}

func (l *borrowedGPUs) isEnough(offered []string) bool {
	isLacking := func(id string) bool { return !slices.Contains(offered, id) || !slices.Contains(l.parent.GPUIDs, id) }
	return l.count <= len(l.ids) && !slices.ContainsFunc(l.ids, isLacking)
}

// take waits only for the other jobs inside the same parent.
func (l *borrowedGPUs) take(ctx context.Context, waits bool) (booking, error) {
	for {
		b, isTaken, err := l.tryToTake()
		switch {
		case isTaken || err != nil:
			return b, err
		case !waits:
			return b, fmt.Errorf("other commands inside %s are using its GPUs", l.parent.AllocID)
		}
		select {
		case <-time.After(glanceEvery/2 + rand.N(glanceEvery)):
		case <-ctx.Done():
			return b, fmt.Errorf("gave up waiting for other commands inside %s to leave its GPUs", l.parent.AllocID)
		}
	}
}

// tryToTake holds each GPU by the name of an abstract socket, which the kernel frees however this process ends.
func (l *borrowedGPUs) tryToTake() (b booking, isTaken bool, err error) {
	var held []net.Listener
	giveBack := func() {
		for _, socket := range held {
			_ = socket.Close()
		}
	}
	var ids []string
	for _, id := range l.ids {
		socket, err := net.Listen("unix", fmt.Sprintf("@berth-run/%x", sha256.Sum256([]byte(l.offer+" "+id))))
		if errors.Is(err, syscall.EADDRINUSE) {
			continue
		}
		if err != nil {
			giveBack()
			return b, false, err
		}
		held, ids = append(held, socket), append(ids, id)
		if len(ids) == l.count {
			return booking{partOf(l.parent, ids), giveBack}, true, nil
		}
	}
	giveBack()
	return b, false, nil
}

// partOf is an allocation as if it had only some of its GPUs.
func partOf(e ledger.Entry, ids []string) ledger.Entry {
	pick := func(names []string) (picked []string) {
		for _, id := range ids {
			if len(names) == len(e.GPUIDs) {
				picked = append(picked, names[slices.Index(e.GPUIDs, id)])
			}
		}
		return picked
	}
	part := e
	part.GPUCount, part.GPUIDs, part.Devices, part.LocalDevices = len(ids), ids, pick(e.Devices), pick(e.LocalDevices)
	return part
}
