package cli

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/datadir"
)

func newCommand() *cli.Command {
	return &cli.Command{
		Name: "new", Usage: "start a record, with explicit gaps", ArgsUsage: "ID",
		Description: `berth inventory new archive-bucket --kind object-storage --provider scaleway`,
		Flags: []cli.Flag{
			option.String("name", "its `NAME` for people (default: its id)"),
			option.String("kind", "its `KIND`, such as gpu-server"),
			option.String("provider", "the `NAME` of who sells it"),
			option.String("owner", "the `NAME` of who answers for it"),
			option.String("description", "a `TEXT` that says what it is (default: its name)"),
			option.String("status", "its `STATUS`; active is for what was found running (default: proposed)"),
			option.String("external-id", "the `ID` that its provider's bills give it"),
		},
		Action: action(func(in *invocation) error {
			req := inventory.NewRequest{
				ID:          in.operand(),
				Name:        in.String("name"),
				Kind:        in.String("kind"),
				Provider:    in.String("provider"),
				Owner:       in.String("owner"),
				Description: in.String("description"),
				Status:      in.String("status"),
				ExternalID:  in.String("external-id"),
			}
			return editFile(in, core.InventoryNew, req)
		}),
	}
}

func priceCommand() *cli.Command {
	return &cli.Command{
		Name: "price", Usage: "end a resource's old price, and start a new one", ArgsUsage: "ID",
		Description: `berth inventory price host-01 --amount 260 --currency EUR --per month --from 2026-07-01`,
		Flags: []cli.Flag{
			option.String("amount", "the new `AMOUNT`"),
			option.String("currency", "its `CODE` (default: the old price's)"),
			option.String("per", "its `PERIOD`: hour, day, month, year, gpu-hour or once (default: the old price's)"),
			option.String("months", "for once, the `NUMBER` of months to spread it over"),
			option.String("from", "its first `DATE`"),
			option.String("label", "the `LABEL` of the charge, if the resource has several"),
		},
		Action: action(func(in *invocation) error {
			req := inventory.PriceRequest{
				ID:       in.operand(),
				Amount:   in.Required("amount"),
				Currency: strings.ToUpper(in.String("currency")),
				Per:      in.String("per"),
				Months:   *cmp.Or(in.Whole("months"), new(0)),
				From:     in.Required("from"),
				Label:    in.String("label"),
			}
			return editFile(in, core.InventoryPrice, req)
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
			return in.save(s.root, files...)
		}, "text"),
	}
}

func waiveCommand() *cli.Command {
	return &cli.Command{
		Name: "waive", Usage: "mark a finding of a secret or an endpoint as a false alarm", ArgsUsage: "ID",
		Description: `A secret's waiver holds only for that exact value. A provider's key cannot be waived.

berth inventory waive host-01 --pointer /extra/serial --reason "the chassis serial number"`,
		Flags: []cli.Flag{
			option.List("pointer", "the finding's `POINTER`, such as /description"),
			option.String("reason", "the `TEXT` that says why it is a false alarm"),
		},
		Action: action(func(in *invocation) (err error) {
			req := inventory.WaiveRequest{
				ID: in.operand(), Pointers: in.StringSlice("pointer"), Reason: in.Required("reason"),
			}
			req.Files, err = datadir.Read(in.Places().Data)
			if err != nil {
				return err
			}
			return editFile(in, core.InventoryWaive, req)
		}),
	}
}
