package sandbox

import (
	"bufio"
	"errors"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/berth/berth/core"
)

// exitOverMemory is no status that berth or Go's runtime ends with.
const exitOverMemory = 70

// Serve is the child's side. It answers the calls on stdin until that is closed.
func Serve() error {
	calls := bufio.NewReader(os.Stdin)
	for {
		call, err := readFrame(calls, maxMemory)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := writeFrame(os.Stdout, answer(call)); err != nil {
			return err
		}
	}
}

func answer(call []byte) []byte {
	limit := memoryFor(len(call))
	// The collector works to stay below the limit, so only memory that is in use can pass it.
	debug.SetMemoryLimit(int64(limit) * 3 / 4)
	if heapBytes() > uint64(limit)/2 {
		runtime.GC() // what an earlier call left is not this one's
	}
	done := make(chan struct{})
	defer close(done)
	go exitAbove(uint64(limit), done)
	return core.Call(call)
}

func exitAbove(limit uint64, done <-chan struct{}) {
	for ticks := time.Tick(2 * time.Millisecond); ; {
		select {
		case <-done:
			return
		case <-ticks:
			if heapBytes() > limit {
				os.Exit(exitOverMemory)
			}
		}
	}
}

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
