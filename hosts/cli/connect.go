package cli

import (
	"os"
	"path/filepath"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/connect"
	"github.com/berth/berth/hosts/internal/store"
	"github.com/berth/berth/hosts/internal/suspend"
	"github.com/berth/berth/hosts/wasm"
)

func (in *invocation) engine() (core.Engine, error) {
	name, path := in.Setting("engine"), in.Setting("module")
	switch {
	case name == "native" && path == "":
		return core.Native{}, nil
	case name == "native":
		return nil, option.Misuse("--module needs --engine wasm")
	case name != "wasm":
		return nil, option.Misuse("--engine takes native or wasm, not %q", name)
	}
	var module []byte
	var err error
	if path == "" {
		module, err = wasm.Module()
	} else {
		module, _, err = in.input(path, 256<<20)
	}
	if err != nil {
		return nil, err
	}
	options := wasm.Options{Trusted: path == ""}
	if cache, err := os.UserCacheDir(); err == nil {
		options.CacheDir = filepath.Join(cache, "berth")
	}
	engine, err := wasm.Load(in.Context.Context, module, options)
	if err != nil {
		return nil, err
	}
	in.closers = append(in.closers, engine.Close)
	return engine, nil
}

func (in *invocation) openStore(place string) (store.Store, error) {
	s, err := connect.Store(place, in.Duration("lock-timeout"))
	if err != nil {
		return nil, option.Misuse("%s", err)
	}
	in.closers = append(in.closers, s.Close)
	return s, nil
}

// connect sets the service up, once.
func (in *invocation) connect() error {
	settings := in.Places()
	if err := in.Misused(); err != nil || in.service != nil {
		return err
	}
	engine, err := in.engine()
	if err != nil {
		return err
	}
	suspend.Watch()
	s, caller, err := connect.Service(settings, in.Duration("lock-timeout"))
	if err != nil {
		return option.Misuse("%s", err)
	}
	if s.Store != nil {
		in.closers = append(in.closers, s.Store.Close)
	}
	s.Engine, s.NoCheckpoints = engine, in.Setting("module") != ""
	s.Progress = view.Progress(os.Stderr, "reading the ledger")
	in.service, in.caller = s, caller
	return in.Misused()
}

// namingTheStore adds to a refusal for want of something, whose usual cause is that another place was meant.
func (in *invocation) namingTheStore(err error) error {
	for i, r := range reason.Of(err) {
		isAbsence := r.Code == placement.CodeNotOpen || r.Code == cost.CodeNoStore
		if isAbsence && in.service != nil {
			place := in.Places().URL
			if in.service.Store != nil {
				place = in.service.Store.Place()
			}
			reason.Of(err)[i].Message += " in the store " + place
		}
		if r.Code == inventory.CodeNoInventory && in.service != nil && in.service.Remote != nil {
			reason.Of(err)[i].Hint = "that is the server's, which its admin names with `berth serve --data`"
		}
	}
	return err
}

// connectHere is connect for the commands that make sense only where the store is.
func (in *invocation) connectHere() error {
	if in.Places().URL != "" {
		return option.Misuse(
			"%s works on the store itself; give --outputs-root or --store in place of --url", in.Command.HelpName)
	}
	return in.connect()
}
