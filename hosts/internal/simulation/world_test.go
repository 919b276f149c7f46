package simulation

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"sync"
	"time"
)

// A fault is one kind of thing that goes wrong.
type fault string

const (
	noFault      fault = ""
	cancelled    fault = "cancel"
	crash        fault = "crash"
	powerCut     fault = "power cut"
	diskError    fault = "disk error"
	stall        fault = "stall"
	lostRequest  fault = "lost request"
	lostReply    fault = "lost reply"
	lateRequest  fault = "late request"
	skewedClock  fault = "skewed clock"
	longestStall       = 4 * time.Second
)

// The faults of each kind of step. One that is listed more often is more likely.
var (
	storeFaults = []fault{
		cancelled,
		cancelled,
		cancelled,
		crash,
		crash,
		crash,
		diskError,
		diskError,
		diskError,
		diskError,
		powerCut,
		powerCut,
	}
	networkFaults = []fault{cancelled, cancelled, crash, lostRequest, lostRequest, lostReply, lostReply, lateRequest}
)

// A world is one run.
type world struct {
	seed uint64
	// faultRate is the chance of a fault at each step, until calm.
	faultRate float64
	calm      time.Time
	// localLocks makes the kernel's lock exclude no one, as between two machines on GPFS.
	localLocks bool
	disk       *simulatedDisk
	background sync.WaitGroup

	mu       sync.Mutex
	faults   map[fault]int
	failures []string
	// onPower are the processes that a power cut ends, and views how many of their views of the store are open.
	onPower  []*process
	views    int
	powerOff bool
	server   *process
	record
}

func newWorld(seed uint64, outputs string) *world {
	r := rand.New(rand.NewPCG(seed, 0))
	return &world{
		seed:       seed,
		faultRate:  []float64{0.02, 0.1, 0.2, 0.3}[r.IntN(4)],
		localLocks: r.IntN(3) == 0,
		disk:       newDisk(outputs),
		faults:     map[fault]int{},
		record:     newRecord(),
	}
}

// dice depend only on the seed, the time and who asks, and never on which goroutine ran first.
func (w *world) dice(who ...string) *rand.Rand {
	h := fnv.New64a()
	_ = binary.Write(h, binary.BigEndian, time.Now().UnixNano())
	for _, part := range who {
		_, _ = h.Write([]byte(part))
	}
	return rand.New(rand.NewPCG(w.seed, h.Sum64()))
}

func upTo(r *rand.Rand, longest time.Duration) time.Duration {
	return 1 + time.Duration(r.Int64N(int64(longest)))
}

func (w *world) pick(r *rand.Rand, among []fault) fault {
	switch {
	case !time.Now().Before(w.calm) || r.Float64() >= w.faultRate:
		return noFault
	case r.IntN(100) == 0:
		return stall
	}
	return among[r.IntN(len(among))]
}

func (w *world) count(f fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.faults[f]++
}

func (w *world) fail(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failures = append(w.failures, time.Now().Format("04:05.000 ")+fmt.Sprintf(format, args...))
}

func (w *world) failed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failures != nil
}

// until lets time pass. It calls the condition with the world locked.
func (w *world) until(who string, holds func() bool) {
	for {
		w.mu.Lock()
		done := holds()
		w.mu.Unlock()
		if done {
			return
		}
		time.Sleep(upTo(w.dice(who), 20*time.Millisecond))
	}
}

// cutPower ends every process that uses the disk, and drops some of what they had not synced.
func (w *world) cutPower() {
	w.mu.Lock()
	already, victims := w.powerOff, w.onPower
	w.powerOff, w.onPower = true, nil
	w.mu.Unlock()
	if already {
		return
	}
	w.count(powerCut)
	for _, p := range victims {
		p.kill()
	}
	w.background.Go(func() {
		time.Sleep(upTo(w.dice("power"), 10*time.Millisecond))
		w.until("power", func() bool { return w.views == 0 })
		if err := w.disk.losePower(w.dice("disk")); err != nil {
			w.fail("the simulated disk failed: %s", err)
		}
		w.checkStore()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.powerOff = false
	})
}
