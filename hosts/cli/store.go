package cli

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/remote"
	"github.com/berth/berth/hosts/internal/store"
)

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name:        "verify",
		Usage:       summary(core.Verify.Info),
		Description: "Exits 1 if the store is missing, is damaged, or has lost entries.\n\nberth verify",
		Action: action(func(in *invocation) error {
			v, err := do(in, core.Verify, core.Nothing{})
			if err != nil {
				return err
			}
			return verdict(show(in, v, view.Verdict), v.OK)
		}),
	}
}

func repairCommand() *cli.Command {
	return &cli.Command{
		Name: "repair", Usage: "move the damaged lines of the ledger aside, and keep the original",
		Description: `Shows what it would drop. On a terminal it then asks; elsewhere it needs --yes.

berth repair
berth repair --yes`,
		Flags: []cli.Flag{option.Bool("yes", "go ahead without asking", "apply")},
		Action: action(func(in *invocation) error {
			plan, err := do(in, core.Repair, placement.RepairRequest{Apply: in.Bool("yes")})
			if err == nil {
				err = show(in, plan, view.Repaired)
			}
			hasNothingToMend := len(plan.Drop) == 0 && plan.LostBytes == 0
			if err != nil || plan.Applied || hasNothingToMend {
				return err
			}
			if !confirmed("Go ahead? [y/N] ") {
				return reason.Refuse(reason.MissingField, "nothing was changed; to go ahead, run `berth repair --yes`")
			}
			_, err = do(in, core.Repair, placement.RepairRequest{Apply: true})
			return err
		}),
	}
}

func confirmed(question string) bool {
	if !view.IsTerminal(os.Stdin) {
		return false
	}
	fmt.Fprint(os.Stderr, question)
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	return strings.HasPrefix(strings.ToLower(answer), "y")
}

func storeCommand() *cli.Command {
	return &cli.Command{
		Name: "store", Usage: "back a store up, or move it",
		Description: "berth store copy --to backup",
		Subcommands: []*cli.Command{{
			Name: "copy", Usage: "copy the store, byte for byte, to an empty folder or database",
			Description: `The copy is of one moment, even while others write.

berth store copy --to backups/2026-09-30
berth store copy --to postgres://berth@db.lab.example/berth
berth --store postgres://berth@db.lab.example/berth store copy --to outputs`,
			Flags: []cli.Flag{option.String("to", "the `TARGET`: an outputs folder or a postgres:// URL")},
			Action: action(func(in *invocation) error {
				if in.String("to") == "" {
					in.Complain("--to is required")
				}
				if err := in.connect(); err != nil {
					return err
				}
				to, err := in.openStore(in.String("to"))
				if err != nil {
					return err
				}
				copied, err := in.copyStore(to)
				if err != nil {
					return err
				}
				return show(in, copied, func(s *view.Screen, c store.Copied) {
					s.Say("Copied the registry, %d snapshots and %d bytes of ledger from %s to %s.", c.Snapshots,
						c.LedgerBytes, c.From, c.To)
				})
			}),
		}},
	}
}

func (in *invocation) copyStore(to store.Store) (copied store.Copied, err error) {
	ctx := in.Context.Context
	server, isRemote := in.service.Remote.(*remote.Client)
	if !isRemote {
		return store.Copy(ctx, in.service.Store, to)
	}
	err = server.Download(ctx, func(image store.Image) error {
		copied, err = store.Import(ctx, in.Places().URL, image, to)
		return err
	})
	return copied, err
}
