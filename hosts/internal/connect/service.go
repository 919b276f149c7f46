package connect

import (
	"errors"
	"fmt"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/internal/datadir"
	"github.com/berth/berth/hosts/internal/machine"
	"github.com/berth/berth/hosts/internal/service"
)

// Service is a native one on what the settings name, for this process's user. It touches nothing yet.
func Service(s Settings, lockTimeout time.Duration) (*service.Service, service.Caller, error) {
	opened := &service.Service{
		Engine: core.Native{}, Inventory: datadir.Folder(s.Data), Look: machine.Observer{Outputs: s.RunsFolder()}.Look,
	}
	var err error
	if s.URL != "" {
		opened.Remote, err = Client(s.URL)
	} else {
		opened.Store, err = Store(s.Place(), lockTimeout)
	}
	if errors.Is(err, ErrNotAStore) {
		err = fmt.Errorf("%w; for a berth server use --url", err)
	}
	isFolder := s.URL == "" && !IsDatabase(s.Place())
	return opened, service.Caller{User: machine.User(), OneMachine: isFolder, Probes: true}, err
}
