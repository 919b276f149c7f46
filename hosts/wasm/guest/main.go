//go:build wasip1

// The guest is the core as a WASI reactor. docs/embedding.md describes its four exports.
package main

import (
	"runtime/debug"
	"unsafe"

	"github.com/berth/berth/core"
)

// The host holds pointers into these between calls, so they must stay reachable.
var input, output []byte

func init() {
	// A collection is slow under WASM, and little is live between calls.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(384 << 20)
}

//go:wasmexport berth_version
func version() uint32 { return core.Version }

//go:wasmexport berth_input
func reserve(size uint32) unsafe.Pointer {
	if int(size) > cap(input) {
		input = make([]byte, size)
	}
	input = input[:size]
	return unsafe.Pointer(unsafe.SliceData(input))
}

//go:wasmexport berth_call
func call() uint32 {
	output = core.Call(input)
	return uint32(len(output))
}

//go:wasmexport berth_output
func answer() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(output)) }

func main() {}
