//go:build unix

package suspend

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// Watch makes Ctrl-Z respect Postpone from now on. It is for a program to call, not a library.
var Watch = sync.OnceFunc(func() {
	if signal.Ignored(syscall.SIGTSTP) {
		return
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGTSTP, syscall.SIGCONT)
	go func() {
		for received := range signals {
			if received == syscall.SIGTSTP {
				stopWhenSafe(signals)
			}
		}
	}()
})

func stopWhenSafe(signals <-chan os.Signal) {
	gate.Lock()
	defer gate.Unlock()
	for len(signals) > 0 {
		if <-signals == syscall.SIGCONT {
			return // it was told to go on before it could stop
		}
	}
	stop()
}

// Now stops the process as soon as that is safe, and returns once it has been continued.
// It is for a program that catches Ctrl-Z itself, in place of Watch.
func Now() {
	gate.Lock()
	defer gate.Unlock()
	stop()
}

func stop() {
	// Go never gives SIGTSTP back to the kernel once it has caught it, so the process stops by the other signal.
	_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	// The stop reaches each thread in its own time, and the gate must stay shut until it has.
	// To wait for SIGCONT would not do: a second Ctrl-Z makes the kernel drop it.
	time.Sleep(100 * time.Millisecond)
}
