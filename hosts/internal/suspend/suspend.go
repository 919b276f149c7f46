// Package suspend keeps Ctrl-Z from stopping a process while it holds a store's lock.
package suspend

import "sync"

// gate is shared by every holder of a lock, and taken alone in order to stop. Like a signal, it is the process's.
var gate sync.RWMutex

// Postpone keeps the process from being suspended until the function that it returns is called.
// Calls must not nest, and must not last long.
func Postpone() (allow func()) {
	gate.RLock()
	return sync.OnceFunc(gate.RUnlock)
}
