package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/hosts/cli/internal/option"
	"github.com/berth/berth/hosts/cli/internal/view"
	"github.com/berth/berth/hosts/internal/datadir"
	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/refcheck"
)

// A selection is the files that a command names, within the data folder that they belong to.
type selection struct {
	root string
	only []string
	// partial is set when they belong to none.
	partial bool
}

// homeOf is the data folder that a file lies in, and its path there.
func homeOf(file string) (root, path string, ok bool) {
	absolute, _ := filepath.Abs(file)
	folder := filepath.Base(filepath.Dir(absolute))
	return filepath.Join(filepath.Dir(file), ".."), folder + "/" + filepath.Base(file),
		slices.Contains(datadir.Folders[:], folder)
}

func sameFolder(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// selectFiles points the service at the named files and their data folder, or with none named at all of --data.
func (in *invocation) selectFiles() (s selection, err error) {
	if err := in.connectToFiles(); err != nil || !in.Args().Present() {
		return selection{root: in.Places().Data}, err
	}
	s.root = in.Given("data")
	for _, file := range in.Args().Slice() {
		if root, _, ok := homeOf(file); ok {
			s.root = cmp.Or(s.root, root)
		}
	}
	var files []inventory.File
	s.partial = s.root == ""
	if !s.partial {
		files, err = datadir.Read(s.root)
		if err != nil {
			return s, err
		}
	}
	for _, file := range in.Args().Slice() {
		root, path, ok := homeOf(file)
		if !ok || !sameFolder(root, s.root) {
			path = filepath.ToSlash(filepath.Clean(file))
			if datadir.Locate("data", path) != path {
				path = "./" + path
			}
		}
		s.only = append(s.only, path)
		if !slices.ContainsFunc(files, func(f inventory.File) bool { return f.Path == path }) {
			content, err := disk.ReadFile(file, inventory.MaxFileBytes)
			if err != nil {
				return s, unreadable(file, err)
			}
			files = append(files, inventory.File{Path: path, Content: content})
		}
	}
	in.service.Inventory = datadir.Files(files)
	return s, nil
}

func validateCommand() *cli.Command {
	return &cli.Command{
		Name: "validate", Usage: summary(core.InventoryValidate.Info), ArgsUsage: "[FILE...]",
		Description: `Exits 1 on any error. --format takes text, json, sarif or github.

berth inventory validate
berth inventory validate --strict --base origin/main --format github
berth inventory validate data/resources/backup-bucket.json`,
		Flags: []cli.Flag{
			option.Bool("strict", "fail on warnings too"),
			option.String("base", "also check what changed since the git `REF`"),
		},
		Action: action(validate, "text", "sarif", "github"),
	}
}

func validate(in *invocation) (err error) {
	// With nothing here to check, it checks the inventory of a server that is set.
	s := selection{root: in.Places().Data}
	if _, missing := os.Stat(s.root); missing == nil || in.Args().Present() || in.Given("data") != "" {
		s, err = in.selectFiles()
		if err != nil {
			return err
		}
	}
	req := inventory.ValidateRequest{Strict: in.Bool("strict"), Only: s.only, Partial: s.partial}
	if s.only == nil {
		req.Ignored = datadir.Ignored(s.root)
	}
	if _, missing := os.Stat(s.root); in.IsSet("base") && (missing == nil || s.partial) {
		req.Base, err = datadir.ReadAt(in.Context.Context, s.root, in.String("base"))
		if err != nil {
			return option.Misuse("--base cannot be read: %s", err)
		}
	}
	report, err := do(in, core.InventoryValidate, req)
	if err != nil {
		return err
	}
	locate := func(path string) string {
		if path == "servers.json" && s.only == nil {
			return filepath.ToSlash(filepath.Join(in.Places().RunsFolder(), "_resources", path))
		}
		return filepath.ToSlash(cmp.Or(datadir.Locate(s.root, path), s.root))
	}
	switch in.format {
	case "github":
		err = emit(view.GitHub(report, locate))
	case "sarif":
		in.format = "json"
		err = show(in, view.SARIF(report, locate, option.Version), nil)
	default:
		err = show(in, report, func(screen *view.Screen, r inventory.Report) { view.Findings(screen, r, locate) })
	}
	return verdict(err, report.OK)
}

func checkRefsCommand() *cli.Command {
	return &cli.Command{
		Name: "check-refs", Usage: "check that reef: references and secret: handles lead somewhere",
		Description: `Handles are checked when BAO_ADDR or VAULT_ADDR is set, through KV v2 metadata or a KV v1 listing.
No value is read.
Exits 1 if any is missing. One that could not be checked is unknown.

berth inventory check-refs --reef storage=../reef-storage`,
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
