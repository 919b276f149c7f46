// Embed is a tool of its own that checks files by berth's exact rules, which it loads as a WASM plugin.
//
//	go run ./examples/embed bin/berth-core.wasm examples/servers.json
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/hosts/wasm"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: embed MODULE FILE")
	}
	if err := check(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func check(ctx context.Context, modulePath, path string) error {
	module, err := os.ReadFile(modulePath)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	engine, err := wasm.Load(ctx, module, wasm.Options{})
	if err != nil {
		return err
	}
	defer engine.Close()
	// With core.Native{} for the engine, the same line runs natively.
	d, err := core.Check.On(ctx, engine, core.World{}, core.CheckRequest{
		Files: []inventory.File{{Path: filepath.Base(path), Content: content}},
	})
	if err != nil {
		return err
	}
	for _, f := range d.Result.Findings {
		fmt.Printf("%s:%d:%d: %q\n", path, f.Line, f.Column, f.Message)
	}
	fmt.Printf("read as a %s; valid: %t\n", d.Result.Kinds[0].Kind, d.Result.OK)
	return nil
}
