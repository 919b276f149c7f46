package wasm

import (
	"embed"
	"errors"
)

//go:embed embedded
var embedded embed.FS

// Module returns the module that this program was built with.
func Module() ([]byte, error) {
	module, err := embedded.ReadFile("embedded/berth-core.wasm")
	if err != nil {
		return nil, errors.New("this berth was built without its WASM module; build it with `make build`, or give berth-core.wasm with --module")
	}
	return module, nil
}
