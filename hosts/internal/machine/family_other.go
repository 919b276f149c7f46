//go:build !linux

package machine

import (
	"os"
	"syscall"
)

// Start only calls start. Here nothing can mark a process.
func Start(_ string, start func() (pid int, err error)) (Child, error) {
	pid, err := start()
	return Child{PID: pid}, err
}

// AdoptOrphans cannot here.
func AdoptOrphans() {}

// Adopted is the work that a command has left behind, of which none can be found here.
func Adopted(allocID string, _ Child) Work { return Work{AllocID: allocID} }

// Family cannot look here, so it is nil.
func Family([]int) []Relative { return nil }

// Catches reports whether a process handles a signal, which cannot be told here.
func (Relative) Catches(syscall.Signal) bool { return false }

// Survivors cannot look here, so it finds none.
func Survivors(work []Work) []int { return make([]int, len(work)) }

// Processes are only the members of some work here.
func Processes(w Work) (found []Relative) {
	for _, pid := range w.Members {
		if !Sight(pid).Gone {
			found = append(found, Relative{PID: pid})
		}
	}
	return found
}

// Ancestors are this process and its parent.
func Ancestors() []int { return []int{os.Getpid(), os.Getppid()} }
