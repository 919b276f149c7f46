package machine

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A job's processes are marked by their limit on file locks, which the kernel has not enforced since Linux 2.4.
// Unlike a variable, a limit survives env -i and a new process title, and any user can read it.

// isMark tells a mark from any limit that a person would set.
func isMark(limit uint64) bool { return limit>>50 == 1 }

// mark makes the processes that this one starts an allocation's, and all that those start, until it is undone.
// Where the limit cannot be set, they are still known by BERTH_ALLOC.
func mark(allocID string) (undo func()) {
	var own unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &own) != nil {
		return func() {}
	}
	_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: MarkOf(allocID), Max: own.Max})
	return func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &own) }
}

// A process is what /proc shows of one.
type process struct {
	pid, parent, group, session int
	began, mark                 uint64
	isStopped, isZombie         bool
	// allocID is its BERTH_ALLOC, which only its own user and root can read.
	allocID string
}

// readStat gives a pid of 0 for a process that is gone.
func readStat(pid int) (p process) {
	fields := statOf(pid)
	if len(fields) <= statStarted {
		return p
	}
	p.pid, p.isStopped, p.isZombie = pid, fields[statState] == "T", isZombie(fields)
	p.parent, _ = strconv.Atoi(fields[statParent])
	p.group, _ = strconv.Atoi(fields[statGroup])
	p.session, _ = strconv.Atoi(fields[statSession])
	p.began, _ = strconv.ParseUint(fields[statStarted], 10, 64)
	return p
}

func (p *process) readMarks() {
	folder := "/proc/" + strconv.Itoa(p.pid)
	if _, rest, found := strings.Cut(line(folder+"/limits"), "Max file locks"); found {
		soft, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
		p.mark, _ = strconv.ParseUint(soft, 10, 64)
	}
	environment, _ := os.ReadFile(folder + "/environ")
	_, rest, _ := bytes.Cut(append([]byte{0}, environment...), []byte("\x00BERTH_ALLOC="))
	id, _, _ := bytes.Cut(rest, []byte{0})
	p.allocID = string(id)
}

// processes lists again until no new pid has appeared, since one may fork and exit while the others are read.
// If withMarks is set, it reads those too, and leaves zombies out.
func processes(withMarks bool) map[int]process {
	const mostPasses = 8
	all, tried := map[int]process{}, map[string]bool{}
	for pass, isSettled := 0, false; pass < mostPasses && !isSettled; pass++ {
		isSettled = true
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			pid, err := strconv.Atoi(entry.Name())
			if err != nil || tried[entry.Name()] {
				continue
			}
			tried[entry.Name()], isSettled = true, false
			// The kernel's own threads are in session 0, as are processes that entered from another namespace.
			p := readStat(pid)
			isKernels := p.session == 0 && p.parent == kernelThreads && pid != 1
			isDead := withMarks && p.isZombie
			if p.pid == 0 || isKernels || isDead {
				continue
			}
			if withMarks {
				p.readMarks()
			}
			all[pid] = p
		}
	}
	return all
}

// kernelThreads is the pid of their parent.
const kernelThreads = 2

// Ancestors are this process, its parent, and so on.
func Ancestors() (pids []int) {
	for p := readStat(os.Getpid()); p.pid != 0 && len(pids) < 100; p = readStat(p.parent) {
		pids = append(pids, p.pid)
	}
	return pids
}

// Survivors gives, for each work, one of its live processes, or 0. That is never this process,
// and one of its ancestors only if there is no other.
func Survivors(work []Work) []int {
	if len(work) == 0 {
		return nil
	}
	all, own := processes(true), Ancestors()
	pids := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(pid int) bool { return slices.Contains(own, pid) })
	pids = append(pids, own[min(1, len(own)):]...)
	found := make([]int, len(work))
	for i, w := range work {
		if at := slices.IndexFunc(pids, w.among(all, own)); at >= 0 {
			found[i] = pids[at]
		}
	}
	return found
}

// among returns the test of whether a pid is a live process of the work. own are this process and its ancestors.
func (w Work) among(all map[int]process, own []int) func(pid int) bool {
	mark := MarkOf(w.AllocID)
	return func(pid int) bool {
		p, isAlive := all[pid]
		isLed := slices.Contains(w.Leaders, p.group) || slices.Contains(w.Leaders, p.session)
		inherited := p.allocID == w.AllocID && isOrphan(p, all) && !slices.Contains(own, pid)
		isOfWork := p.mark == mark || isLed || inherited || slices.Contains(w.Members, pid)
		return isAlive && isOfWork && pid != w.Except
	}
}

// Processes are the live ones of some work, with all that descends from them. None is this one, or an ancestor of it.
func Processes(w Work) (found []Relative) {
	all, own := processes(true), Ancestors()
	isOfWork := w.among(all, own)
	for _, p := range all {
		for up := p; up.pid != 0 && !slices.Contains(own, up.pid); up = all[up.parent] {
			if isOfWork(up.pid) {
				found = append(found, Relative{PID: p.pid, Group: p.group, IsStopped: p.isStopped})
				break
			}
		}
	}
	return found
}

// isOrphan tells a process whose starter has died from one of a live shell that once booked GPUs, such as an editor.
func isOrphan(p process, all map[int]process) bool {
	parent, isKnown := all[p.parent]
	isApart := parent.pid == 1 || parent.session != p.session
	return isKnown && parent.allocID != p.allocID && isApart
}
