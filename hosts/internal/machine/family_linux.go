package machine

import (
	"maps"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A mark does not survive a new login, as by `runuser -l`, which sets every limit anew. So a wrapper also adopts the
// orphans among its descendants. While it lives, all of its work is then below it in the tree of processes.

// children are the pids that this process has started itself. Any other child is an orphan that it has adopted.
var children = struct {
	sync.Mutex
	pids map[int]bool
}{pids: map[int]bool{}}

// Start calls a function that starts a process. Unless the id is "", that process is marked as the allocation's.
func Start(allocID string, start func() (pid int, err error)) (Child, error) {
	children.Lock()
	defer children.Unlock()
	if allocID != "" {
		defer mark(allocID)()
	}
	pid, err := start()
	if err != nil {
		return Child{}, err
	}
	children.pids[pid] = true
	return Child{pid, readStat(pid).began}, nil
}

// AdoptOrphans makes this process the parent of each descendant whose own has ended, and clears those away as they end.
var AdoptOrphans = sync.OnceFunc(func() {
	const gatherFor = 50 * time.Millisecond
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	go func() {
		for range ended {
			time.Sleep(gatherFor)
			_, orphans := lookAtFamily()
			for _, p := range orphans {
				if p.isZombie {
					_, _ = unix.Wait4(p.pid, nil, unix.WNOHANG, nil)
				}
			}
		}
	}()
})

// lookAtFamily lists the machine's processes, and the orphans among them that this one has adopted.
func lookAtFamily() (all map[int]process, orphans []process) {
	children.Lock()
	defer children.Unlock()
	all = processes(false)
	self := os.Getpid()
	maps.DeleteFunc(children.pids, func(pid int, _ bool) bool { return all[pid].parent != self })
	for _, p := range all {
		if p.parent == self && !children.pids[p.pid] {
			orphans = append(orphans, p)
		}
	}
	return all, orphans
}

// Adopted is the work of an allocation, with the unmarked orphans that began after its command did.
// If several commands were running then, such an orphan counts as the work of each.
func Adopted(allocID string, command Child) Work {
	w := Work{AllocID: allocID}
	all, orphans := lookAtFamily()
	for _, p := range orphans {
		p.readMarks()
		if p.isZombie || isMark(p.mark) || command.PID == 0 || p.began < command.began {
			continue
		}
		w.Members = append(w.Members, p.pid)
		if p.session != all[os.Getpid()].session {
			w.Leaders = append(w.Leaders, p.session)
		}
	}
	return w
}

// Family is some children of this process, the orphans that it has adopted, and all that descends from those,
// parents first. It ends at another copy of this program, which looks after its own.
func Family(pids []int) (family []Relative) {
	all, next := lookAtFamily()
	byParent := map[int][]process{}
	for _, p := range all {
		byParent[p.parent] = append(byParent[p.parent], p)
		if slices.Contains(pids, p.pid) {
			next = append(next, p)
		}
	}
	ownName := line("/proc/self/comm")
	for ; len(next) > 0 && len(family) < len(all); next = next[1:] {
		p := next[0]
		if !p.isZombie {
			family = append(family, Relative{PID: p.pid, Group: p.group, IsStopped: p.isStopped})
		}
		if line("/proc/"+strconv.Itoa(p.pid)+"/comm") != ownName {
			next = append(next, byParent[p.pid]...)
		}
	}
	return family
}

// Catches reports whether the process has a handler for a signal.
func (r Relative) Catches(s syscall.Signal) bool {
	_, rest, _ := strings.Cut(line("/proc/"+strconv.Itoa(r.PID)+"/status"), "SigCgt:")
	mask, _, _ := strings.Cut(strings.TrimSpace(rest), "\n")
	caught, _ := strconv.ParseUint(mask, 16, 64)
	return caught&(1<<(s-1)) != 0
}
