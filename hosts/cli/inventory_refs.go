package cli

import (
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/refcheck"
)

func checkRefsCommand() *cli.Command {
	return &cli.Command{
		Name: "check-refs", Usage: "check that reef: references and secret: handles lead somewhere",
		Description: `Handles are checked when BAO_ADDR or VAULT_ADDR is set, through KV v2 metadata or a KV v1 listing.
No value is read.
Exits 1 if any is missing. One that could not be checked is unknown.

berth inventory check-refs --reef storage=reef-storage`,
		Flags: []cli.Flag{
			option.List("reef", "a reef's checkout, as `NAME=DIR`"),
			option.String("mount", "the KV `MOUNT` that holds every scope (default: each scope is a mount)"),
			option.Bool("strict", "fail on unknown ones too"),
		},
		Action: action(func(in *invocation) error {
			checker := refcheck.Checker{Reefs: map[string]string{}}
			for _, pair := range in.StringSlice("reef") {
				name, dir, _ := strings.Cut(pair, "=")
				if info, err := os.Stat(dir); err != nil || !info.IsDir() {
					in.Complain("--reef takes NAME=DIR with a folder that exists, not %q", pair)
				}
				checker.Reefs[inventory.ReefID(name)] = dir
			}
			refs, err := browse(in, core.InventoryRefs, core.Nothing{})
			if err != nil {
				return err
			}
			checker.Vault, err = refcheck.VaultFromEnvironment(in.String("mount"))
			if err != nil {
				return option.Misuse("%s", err)
			}
			report := checker.Check(in.Context.Context, refs, in.Bool("strict"))
			return verdict(show(in, report, view.Refs), report.OK)
		}),
	}
}
