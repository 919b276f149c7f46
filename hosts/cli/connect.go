package cli

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/cli/internal/view"
	berthhttp "github.com/berth/berth/hosts/http"
	"github.com/berth/berth/hosts/internal/connect"
	"github.com/berth/berth/hosts/internal/datadir"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/store"
	"github.com/berth/berth/hosts/internal/suspend"
	"github.com/berth/berth/hosts/wasm"
)

func (in *invocation) engine() (core.Engine, error) {
	name, path := in.setting("engine"), in.setting("module")
	switch {
	case name == "native" && path == "":
		return core.Native{}, nil
	case name == "native":
		return nil, misuse("--module needs --engine wasm")
	case name != "wasm":
		return nil, misuse("--engine takes native or wasm, not %q", name)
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
	suspend.Watch()
	s, err := connect.Store(place, in.duration("lock-timeout"))
	if errors.Is(err, connect.ErrNotAStore) {
		return nil, misuse("%s; for a berth server use --url", err)
	}
	if err != nil {
		return nil, misuse("%s", err)
	}
	in.closers = append(in.closers, s.Close)
	return s, nil
}

// places is the server or else the store to use. A flag beats any variable, so that it is never silently ignored.
func (in *invocation) places() (url, place string) {
	if in.given("url") != "" && in.given("store") != "" {
		in.complain("give --url or --store, not both")
	}
	place = cmp.Or(in.given("store"), in.given("outputs-root"))
	if place != "" {
		return in.given("url"), place
	}
	return in.setting("url"), cmp.Or(in.setting("store"), in.setting("outputs-root"))
}

// outputs is the folder in which runs leave their evidence.
func (in *invocation) outputs() string {
	if _, place := in.places(); !connect.IsDatabase(place) {
		return place
	}
	return in.setting("outputs-root")
}

// connect sets the service up, once.
func (in *invocation) connect() (err error) {
	url, place := in.places()
	if err := in.misused(); err != nil || in.service != nil {
		return err
	}
	s := &service.Service{
		Inventory:     datadir.Folder(in.setting("data")),
		Look:          machine.Witness{Outputs: in.outputs()}.Look,
		Progress:      view.Progress(os.Stderr),
		NoCheckpoints: in.setting("module") != "",
	}
	s.Engine, err = in.engine()
	if err != nil {
		return err
	}
	if url != "" {
		s.Remote, err = berthhttp.NewClient(url, os.Getenv("BERTH_TOKEN"))
		if err != nil {
			return misuse("%s", err)
		}
	} else {
		s.Store, err = in.openStore(place)
		if err != nil {
			return err
		}
	}
	in.service = s
	in.caller = service.Caller{User: machine.User(), OneMachine: url == "" && !connect.IsDatabase(place)}
	return in.misused()
}

// connectHere is connect for the commands that make sense only where the store is.
func (in *invocation) connectHere() error {
	if url, _ := in.places(); url != "" {
		return misuse(
			"%s works on the store itself; give --outputs-root or --store in place of --url", in.Command.HelpName)
	}
	return in.connect()
}
