package cli

import (
	"github.com/berth/berth/core"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/datadir"
	"github.com/berth/berth/hosts/internal/disk"
)

// Where a server is set there are two data folders: the server's, which reports read, and the one here,
// which commands write.

// connectToFiles makes a command work on this machine's data folder, even where a server is set.
func (in *invocation) connectToFiles() error {
	err := in.connect()
	if err == nil {
		in.service.Remote = nil
	}
	return err
}

// browse reads a server's inventory, unless --data names one here.
func browse[Request, Result any](in *invocation, op core.Op[Request, Result], req Request) (none Result, err error) {
	if in.Given("data") != "" {
		if err := in.connectToFiles(); err != nil {
			return none, err
		}
	}
	return do(in, op, req)
}

// editFile saves the file that an operation makes of the data folder here.
func editFile[Request any](in *invocation, op core.Op[Request, inventory.File], req Request) error {
	if err := in.connectToFiles(); err != nil {
		return err
	}
	file, err := do(in, op, req)
	if err != nil {
		return err
	}
	return in.save(in.Places().Data, file)
}

// refuseOwnData is for a report that joins the data folder with the ledger, which a server does with its own.
func (in *invocation) refuseOwnData() {
	if in.Given("data") != "" && in.Places().URL != "" {
		in.Complain("a server reports from its own data folder; leave --data out, once your changes are there")
	}
}

// noteServersData follows a change to the data folder here, which a server's reports will not show yet.
func (in *invocation) noteServersData() {
	if url := in.Places().URL; url != "" {
		in.Note("%s has its own data folder, so reports show this change once it is there too", url)
	}
}

// written is what a command did to the data folder.
type written struct {
	Written []string `json:"written"`
}

// write gives the paths from here. They are never nil, so that they encode as a list.
func (in *invocation) write(root string, files ...inventory.File) (paths []string, err error) {
	if err := datadir.Write(disk.Real{}, root, files); err != nil {
		return nil, writeError{err}
	}
	if root == in.Places().Data {
		in.noteServersData()
	}
	return locateAll(root, files), nil
}

func locateAll(root string, files []inventory.File) []string {
	paths := []string{}
	for _, file := range files {
		paths = append(paths, datadir.Locate(root, file.Path))
	}
	return paths
}

func (in *invocation) save(root string, files ...inventory.File) error {
	paths, err := in.write(root, files...)
	if err != nil {
		return err
	}
	return show(in, written{paths}, func(s *view.Screen, w written) { view.Written(s, "wrote", w.Written) })
}
