// Package wasm runs a berth core module under wazero, as a core.Engine.
// The module gets no file, network, real clock or real randomness.
package wasm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/berth/berth/core"
)

// Options bound a module. The zero value is safe for one that is not trusted.
type Options struct {
	// MemoryMiB caps each instance. The default is 1024.
	MemoryMiB uint32
	// Deadline bounds each call. The default is 30 seconds.
	Deadline time.Duration
	// CacheDir keeps compiled modules between runs. Without one, each Load compiles for some seconds.
	CacheDir string
	// Trusted leaves out the checks that let a deadline stop a call, which makes calls several times faster.
	// A call that overruns is then an error only once it ends.
	Trusted bool
}

// Engine is safe for concurrent use: each call in flight has an instance of its own.
type Engine struct {
	runtime  wazero.Runtime
	cache    wazero.CompilationCache
	compiled wazero.CompiledModule
	deadline time.Duration
	// turns bounds the instances, and idle holds those that are between calls.
	turns chan struct{}
	idle  chan *instance
}

// Load compiles a module, and checks that it speaks this version of the interface.
func Load(ctx context.Context, module []byte, o Options) (*Engine, error) {
	e, err := load(ctx, module, o)
	if o.CacheDir == "" || !errors.Is(err, errNotCompiled) {
		return e, err
	}
	// A cache that is cut or cannot be written fails the compilation too, but must only cost time.
	cacheDir := o.CacheDir
	o.CacheDir = ""
	e, err = load(ctx, module, o)
	if err == nil {
		clearCache(cacheDir)
	}
	return e, err
}

// clearCache removes only what wazero has put in the folder, so that the next Load can fill it again.
func clearCache(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "wazero-") {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}

var errNotCompiled = errors.New("the module cannot be compiled")

func load(ctx context.Context, module []byte, o Options) (_ *Engine, err error) {
	n := runtime.GOMAXPROCS(0)
	e := &Engine{
		deadline: cmp.Or(o.Deadline, 30*time.Second), turns: make(chan struct{}, n), idle: make(chan *instance, n),
	}
	config := wazero.NewRuntimeConfig().WithMemoryLimitPages(min(cmp.Or(o.MemoryMiB, 1024), 4096) * 16).
		WithCloseOnContextDone(!o.Trusted)
	if o.CacheDir != "" {
		// A cache that cannot be made only costs time.
		e.cache, _ = wazero.NewCompilationCacheWithDir(o.CacheDir)
		if e.cache != nil {
			config = config.WithCompilationCache(e.cache)
		}
	}
	e.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	defer func() {
		if err != nil {
			e.Close()
		}
	}()
	_, err = wasi_snapshot_preview1.Instantiate(ctx, e.runtime)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNotCompiled, err)
	}
	e.compiled, err = e.runtime.CompileModule(ctx, module)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNotCompiled, err)
	}
	ctx, cancel := context.WithTimeout(ctx, e.deadline)
	defer cancel()
	first, err := e.start(ctx)
	if err != nil {
		return nil, err
	}
	e.idle <- first
	return e, nil
}

// Close frees the module and its instances.
func (e *Engine) Close() {
	_ = e.runtime.Close(context.Background())
	if e.cache != nil {
		_ = e.cache.Close(context.Background())
	}
}

type instance struct {
	api.Module
	input, call, output api.Function
}

func (e *Engine) start(ctx context.Context) (*instance, error) {
	for name, parameters := range map[string]int{
		"berth_version": 0, "berth_input": 1, "berth_call": 0, "berth_output": 0,
	} {
		if f := e.compiled.ExportedFunctions()[name]; f == nil || len(f.ParamTypes()) != parameters ||
			len(f.ResultTypes()) != 1 || len(e.compiled.ExportedMemories()) == 0 {
			return nil, errors.New("the module is not a berth core: it must export memory, berth_version, " +
				"berth_input, berth_call and berth_output")
		}
	}
	m, err := e.runtime.InstantiateModule(ctx, e.compiled,
		wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize"))
	if err != nil {
		return nil, failure(ctx, err)
	}
	version, err := m.ExportedFunction("berth_version").Call(ctx)
	if err != nil {
		err = failure(ctx, err)
	} else if uint32(version[0]) != core.Version {
		err = fmt.Errorf("the module speaks version %d of the interface, and this host version %d",
			uint32(version[0]), core.Version)
	}
	if err != nil {
		_ = m.Close(ctx)
		return nil, err
	}
	return &instance{
		m, m.ExportedFunction("berth_input"), m.ExportedFunction("berth_call"), m.ExportedFunction("berth_output"),
	}, nil
}

func failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("the module gave no answer in time: %w", ctx.Err())
	}
	cause, _, _ := strings.Cut(err.Error(), "\n") // a stack trace follows
	return fmt.Errorf("the module trapped, or ran out of memory: %s", cause)
}

// Call implements core.Engine. An instance that fails is thrown away, so the next call starts afresh.
func (e *Engine) Call(ctx context.Context, input []byte) (output []byte, err error) {
	select {
	case e.turns <- struct{}{}:
		defer func() { <-e.turns }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, e.deadline)
	defer cancel()
	var in *instance
	select {
	case in = <-e.idle:
	default:
		in, err = e.start(ctx)
		if err != nil {
			return nil, err
		}
	}
	output, err = in.exchange(ctx, input)
	if err != nil || ctx.Err() != nil {
		_ = in.Close(ctx)
		return nil, failure(ctx, err)
	}
	e.idle <- in
	return output, nil
}

func (in *instance) exchange(ctx context.Context, input []byte) ([]byte, error) {
	outside := errors.New("it gave a pointer outside its memory")
	at, err := in.input.Call(ctx, uint64(len(input)))
	if err != nil {
		return nil, err
	}
	if !in.Memory().Write(uint32(at[0]), input) {
		return nil, outside
	}
	size, err := in.call.Call(ctx)
	if err != nil {
		return nil, err
	}
	at, err = in.output.Call(ctx)
	if err != nil {
		return nil, err
	}
	output, ok := in.Memory().Read(uint32(at[0]), uint32(size[0]))
	if !ok {
		return nil, outside
	}
	return bytes.Clone(output), nil
}
