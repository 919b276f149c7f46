package wasm

import (
	"embed"
	"errors"
)

//go:embed embedded web js/berth.js
var embedded embed.FS

// Module returns the module that this program was built with.
func Module() ([]byte, error) {
	module, err := embedded.ReadFile("embedded/berth-core.wasm")
	if err != nil {
		return nil, errors.New("this berth was built without its WASM module; build it with `make build`, " +
			"or give berth-core.wasm with --module")
	}
	return module, nil
}

// PageFile returns a file of the validator page, as `make web` lays it out.
func PageFile(name string) ([]byte, error) {
	switch name {
	case "berth-core.wasm":
		return Module()
	case "berth.js":
		return embedded.ReadFile("js/" + name)
	}
	return embedded.ReadFile("web/" + name)
}
