package machine

import (
	"bytes"
	"hash/fnv"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A job's processes are marked by their limit on file locks, which the kernel has not enforced since Linux 2.4.
// Unlike a variable, a limit survives env -i and a new process title, and any user can read it.

var marking sync.Mutex

// markOf is a number that stands for an allocation, and that no one would choose for a limit.
func markOf(allocID string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(allocID))
	return 1<<50 | h.Sum64()>>14
}

// Marked calls start, and marks the processes that it starts, and all that those start, as an allocation's.
// Where the limit cannot be set, they are still known by BERTH_ALLOC.
func Marked(allocID string, start func() error) error {
	marking.Lock()
	defer marking.Unlock()
	var own unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &own) == nil {
		_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: markOf(allocID), Max: own.Max})
		defer unix.Setrlimit(unix.RLIMIT_LOCKS, &own) //nolint:errcheck // it was so a moment ago
	}
	return start()
}

// A process is what /proc shows of a live one.
type process struct {
	pid, parent, group, session int
	mark                        uint64
	// allocID is its BERTH_ALLOC, which only its own user and root can read.
	allocID string
}

func readStat(pid int) (p process, isAlive bool) {
	fields := statOf(pid)
	if len(fields) <= statStarted || isZombie(fields) {
		return p, false
	}
	p.pid = pid
	p.parent, _ = strconv.Atoi(fields[statParent])
	p.group, _ = strconv.Atoi(fields[statGroup])
	p.session, _ = strconv.Atoi(fields[statSession])
	return p, true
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
func processes() map[int]process {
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
			if p, isAlive := readStat(pid); isAlive && (p.session != 0 || p.parent != kernelThreads || pid == 1) {
				p.readMarks()
				all[pid] = p
			}
		}
	}
	return all
}

// kernelThreads is the pid of their parent.
const kernelThreads = 2

func ancestors() (pids []int) {
	for p, isAlive := readStat(os.Getpid()); isAlive && len(pids) < 100; p, isAlive = readStat(p.parent) {
		pids = append(pids, p.pid)
	}
	return pids
}

// Survivors gives, for each work, the lowest pid among its live processes, or 0. This process is never among them.
func Survivors(work []Work) []int {
	if len(work) == 0 {
		return nil
	}
	all, own := processes(), ancestors()
	found := make([]int, len(work))
	for i, w := range work {
		mark := markOf(w.AllocID)
		for pid, p := range all {
			isLed := slices.Contains(w.Leaders, p.group) || slices.Contains(w.Leaders, p.session)
			inherited := p.allocID == w.AllocID && isOrphan(p, all) && !slices.Contains(own, pid)
			isOfWork := p.mark == mark || isLed || inherited
			if isOfWork && pid != os.Getpid() && pid != w.Except && (found[i] == 0 || pid < found[i]) {
				found[i] = pid
			}
		}
	}
	return found
}

// isOrphan tells a process whose starter has died from one of a live shell that once booked GPUs, such as an editor.
func isOrphan(p process, all map[int]process) bool {
	parent, isKnown := all[p.parent]
	return isKnown && parent.allocID != p.allocID && (parent.pid == 1 || parent.session != p.session)
}
