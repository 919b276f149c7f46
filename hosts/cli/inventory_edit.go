package cli

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/datadir"
	"github.com/berth/berth/hosts/internal/disk"
)

// written is what a command did to the data folder.
type written struct {
	Written   []string `json:"written"`
	Unchanged []string `json:"unchanged,omitempty"`
}

func (in *invocation) save(root string, files []inventory.File, unchanged []string) error {
	if err := datadir.Write(disk.Real{}, root, files); err != nil {
		return writeError{err}
	}
	w := written{[]string{}, unchanged}
	for _, file := range files {
		w.Written = append(w.Written, datadir.Locate(root, file.Path))
	}
	return show(in, w, func(s *view.Screen, w written) {
		for _, path := range w.Written {
			s.Say("wrote %s", path)
		}
		if len(w.Written) == 0 {
			s.Say("Nothing to change.")
		}
	})
}

func newCommand() *cli.Command {
	return &cli.Command{
		Name: "new", Usage: "start a proposed record, with explicit gaps", ArgsUsage: "ID",
		Description: `berth inventory new archive-bucket --kind object-storage --provider scaleway`,
		Flags: []cli.Flag{
			option.String("name", "its `NAME` for people (default: its id)"),
			option.String("kind", "its `KIND`, such as gpu-server"),
			option.String("provider", "the `NAME` of who sells it"),
			option.String("owner", "the `NAME` of who answers for it"),
			option.String("description", "a `TEXT` that says what it is (default: its name)"),
		},
		Action: action(func(in *invocation) error {
			req := inventory.NewRequest{
				ID:          in.operand(),
				Name:        in.String("name"),
				Kind:        in.String("kind"),
				Provider:    in.String("provider"),
				Owner:       in.String("owner"),
				Description: in.String("description"),
			}
			if err := in.connectToFiles(); err != nil {
				return err
			}
			file, err := do(in, core.InventoryNew, req)
			if err != nil {
				return err
			}
			return in.save(in.Places().Data, []inventory.File{file}, nil)
		}),
	}
}

func migrateCommand() *cli.Command {
	return &cli.Command{
		Name: "migrate", Usage: "turn 0.2 records into 0.3", ArgsUsage: "[FILE...]",
		Description: `Shows the diff. With --write it replaces all the files, or none if any needs a person first.

berth inventory migrate
berth inventory migrate --write`,
		Flags: []cli.Flag{option.Bool("write", "replace the files")},
		Action: action(func(in *invocation) error {
			s, err := in.selectFiles()
			if err != nil {
				return err
			}
			m, err := do(in, core.InventoryMigrate, inventory.MigrateRequest{Only: s.only, AllOrNone: in.Bool("write")})
			if err != nil {
				return err
			}
			if !in.Bool("write") {
				in.format = cmp.Or(in.Given("format"), "table")
				return cmp.Or(show(in, m, view.Migration), reason.Err(m.Blocked))
			}
			var files []inventory.File
			for _, change := range m.Changes {
				files = append(files, change.File)
			}
			return in.save(s.root, files, nil)
		}, "text"),
	}
}

func importCommand() *cli.Command {
	return &cli.Command{
		Name: "import", Usage: "make records from a spreadsheet, all or none", ArgsUsage: "FILE.csv",
		Description: `The sheet needs resource_id, name, kind and status; export shows every column.

berth inventory import inventory.csv`,
		Flags: []cli.Flag{option.Bool("overwrite", "replace records that exist and differ")},
		Action: action(func(in *invocation) error {
			data, _, err := in.input(in.operand(), inventory.MaxSheetBytes)
			if err == nil {
				err = in.connectToFiles()
			}
			if err != nil {
				return err
			}
			imported, err := do(in, core.InventoryImport, inventory.ImportRequest{
				CSV: data, Overwrite: in.Bool("overwrite"),
			})
			if err != nil {
				return err
			}
			return in.save(in.Places().Data, imported.Files, imported.Unchanged)
		}),
	}
}
