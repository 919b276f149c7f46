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
)

// A selection is the files that a command names, within the data folder that they belong to.
type selection struct {
	root string
	only []string
	// partial is set when they belong to none.
	partial bool
	// ignored are the files of a whole data folder that are not read.
	ignored []string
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
berth inventory validate --staged --base HEAD
berth inventory validate --strict --base origin/main --format github
berth inventory validate data/resources/backup-bucket.json`,
		Flags: []cli.Flag{
			option.Bool("strict", "fail on warnings too"),
			option.Bool("staged", "check what git is about to commit, and not the working tree"),
			option.String("base", "also check what changed since the git `REF`"),
		},
		Action: action(validate, "text", "sarif", "github"),
	}
}

func (in *invocation) selectStaged() (s selection, err error) {
	if in.Args().Present() {
		return s, option.Misuse("--staged checks the whole data folder, and takes no FILE")
	}
	if err := in.connectToFiles(); err != nil {
		return s, err
	}
	staged, err := datadir.ReadStaged(in.Context.Context, in.Places().Data)
	if err != nil {
		return s, option.Misuse("--staged cannot read what git has of %s: %s", in.Places().Data, err)
	}
	in.service.Inventory = staged
	return selection{root: in.Places().Data, ignored: staged.Ignored}, nil
}

func (in *invocation) selectToValidate() (s selection, err error) {
	s.root = in.Places().Data
	_, missing := os.Stat(s.root)
	switch {
	case in.Bool("staged"):
		return in.selectStaged()
	case missing != nil && !in.Args().Present() && in.Given("data") == "":
		return s, nil // with nothing here to check, it checks the inventory of a server that is set
	}
	s, err = in.selectFiles()
	if s.only == nil {
		s.ignored = datadir.Ignored(s.root)
	}
	return s, err
}

// base is "" for a --base that names no branch, as "origin/$GITHUB_BASE_REF" does on a push.
func (in *invocation) base() string {
	base := in.String("base")
	isNoRevision := base == "" || strings.HasSuffix(base, "/")
	if in.IsSet("base") && isNoRevision {
		in.Note("--base names no branch, so the records are checked, and not their changes")
		return ""
	}
	return base
}

func validate(in *invocation) error {
	s, err := in.selectToValidate()
	if err != nil {
		return err
	}
	req := inventory.ValidateRequest{Strict: in.Bool("strict"), Only: s.only, Partial: s.partial, Ignored: s.ignored}
	base := in.base()
	_, missing := os.Stat(s.root)
	hasFiles := missing == nil || s.partial
	if base != "" && hasFiles {
		req.Base, err = datadir.ReadAt(in.Context.Context, s.root, base)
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
