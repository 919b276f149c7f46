// Package datadir reads and writes the inventory's folder.
package datadir

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/hosts/internal/disk"
)

const maxBytes = 256 << 20

// Folders are those of a data folder's views and records.
var Folders = [...]string{"reefs", "resources"}

var paperFolders = [...]string{cost.BillsFolder, cost.ClosedFolder}

// isRecord leaves out the hidden files that editors and macOS scatter.
func isRecord(name string) bool {
	return strings.EqualFold(filepath.Ext(name), ".json") && !strings.HasPrefix(name, ".")
}

// Read returns the records and views. A folder that is not there has none, and the core says so.
func Read(root string) ([]inventory.File, error) {
	return readFolders(root, Folders[:], inventory.MaxFileBytes)
}

// Ignored is the paths of what Read passes over, but for hidden files.
func Ignored(root string) (paths []string) {
	for _, folder := range Folders {
		entries, _ := os.ReadDir(filepath.Join(root, folder)) // Read reports a fault
		for _, entry := range entries {
			if name := entry.Name(); !isRecord(name) && !strings.HasPrefix(name, ".") {
				paths = append(paths, folder+"/"+name)
			}
		}
	}
	return paths
}

func readFolders(root string, folders []string, fileLimit int) (files []inventory.File, err error) {
	size := 0
	for _, folder := range folders {
		entries, err := os.ReadDir(filepath.Join(root, folder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if !isRecord(entry.Name()) {
				continue
			}
			content, err := disk.ReadFile(filepath.Join(root, folder, entry.Name()), fileLimit)
			if err != nil {
				return nil, err
			}
			files = append(files, inventory.File{Path: folder + "/" + entry.Name(), Content: content})
			size += len(content)
			if len(files) > inventory.MaxFiles || size > maxBytes {
				return nil, fmt.Errorf("%s holds more than %d files or %d MiB; split the inventory", root,
					inventory.MaxFiles, maxBytes>>20)
			}
		}
	}
	return files, nil
}

// Folder is a data folder, as the service's inventory.
type Folder string

// All is Read.
func (root Folder) All() ([]inventory.File, error) { return Read(string(root)) }

// Records reads every file only if some record is not at its usual path. It does without what it cannot read.
func (root Folder) Records(ids []string) (files []inventory.File) {
	for _, id := range ids {
		path := inventory.PathOf(id)
		if content, err := disk.ReadFile(filepath.Join(string(root), path), inventory.MaxFileBytes); err == nil {
			files = append(files, inventory.File{Path: path, Content: content})
		}
	}
	if len(inventory.Elsewhere(files, ids)) == 0 {
		return files
	}
	if all, err := root.All(); err == nil {
		return inventory.Select(all, ids)
	}
	return files
}

// Budgets is the one paper that has them, if it is there.
func (root Folder) Budgets() ([]inventory.File, error) { return root.paper(cost.BudgetsPath) }

func (root Folder) paper(path string) ([]inventory.File, error) {
	content, err := disk.ReadFile(filepath.Join(string(root), path), cost.MaxPaperBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return []inventory.File{{Path: path, Content: content}}, err
}

// Papers is the budgets, the rates, the closed months and the saved bills.
func (root Folder) Papers() ([]inventory.File, error) {
	budgets, badBudgets := root.Budgets()
	rates, badRates := root.paper(cost.RatesPath)
	months, badMonths := readFolders(string(root), paperFolders[:], cost.MaxPaperBytes)
	return slices.Concat(budgets, rates, months), cmp.Or(badBudgets, badRates, badMonths)
}

// Files is an inventory that has been read already.
type Files []inventory.File

// All returns them.
func (f Files) All() ([]inventory.File, error) { return f, nil }

// Records picks among them.
func (f Files) Records(ids []string) []inventory.File { return inventory.Select(f, ids) }

// Budgets is none.
func (Files) Budgets() ([]inventory.File, error) { return nil, nil }

// Papers is none.
func (Files) Papers() ([]inventory.File, error) { return nil, nil }

// Locate is where a file of the inventory lies. One from outside the data folder has its own path.
func Locate(root, path string) string {
	folder, _, _ := strings.Cut(path, "/")
	if slices.Contains(Folders[:], folder) || cost.IsPaper(path) {
		return filepath.Join(root, path)
	}
	return path
}
