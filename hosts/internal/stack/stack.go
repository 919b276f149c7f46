// Package stack saves a short command about half a millisecond.
package stack

// never is a variable, so that the compiler keeps the code that it guards.
var never bool

// Reserve grows the goroutine's stack in one step, and is to be called while that is still shallow.
// Otherwise it doubles several times, and for each copy the runtime pages in the tables of every frame.
//
//go:noinline
func Reserve() {
	if never {
		var frame [24 << 10]byte
		use(frame[:])
	}
}

//go:noinline
func use([]byte) {}
