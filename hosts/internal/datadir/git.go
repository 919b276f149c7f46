package datadir

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/hosts/internal/disk"
)

func git(ctx context.Context, root, stdin string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	// In a hook, git sets these for the top of the work tree, and they would mislead it anywhere else.
	cmd.Dir = root
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "GIT_DIR=") || strings.HasPrefix(pair, "GIT_WORK_TREE=")
	})
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s: %w: %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return out, nil
}

// A blob is a file as git has it.
type blob struct{ path, object string }

// ReadAt returns the records as a git revision has them.
func ReadAt(ctx context.Context, root, revision string) ([]inventory.File, error) {
	listing, err := git(ctx, root, "", "ls-tree", "-z", "--end-of-options", revision, "resources/")
	if err != nil {
		return nil, err
	}
	var blobs []blob
	for entry := range strings.SplitSeq(string(listing), "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(about); len(fields) == 3 && fields[1] == "blob" && isRecord(path.Base(name)) {
			blobs = append(blobs, blob{name, fields[2]})
		}
	}
	return readBlobs(ctx, root, blobs)
}

func readBlobs(ctx context.Context, root string, blobs []blob) (files []inventory.File, err error) {
	var objects strings.Builder
	for _, b := range blobs {
		objects.WriteString(b.object + "\n")
	}
	contents, err := git(ctx, root, objects.String(), "cat-file", "--batch=%(objectsize)")
	r := bufio.NewReader(bytes.NewReader(contents))
	for i := 0; i < len(blobs) && err == nil; i++ {
		var size int
		_, err = fmt.Fscanln(r, &size)
		if err == nil {
			content := make([]byte, size+1)
			_, err = io.ReadFull(r, content)
			files = append(files, inventory.File{Path: blobs[i].path, Content: content[:size]})
		}
	}
	return files, err
}

// Staged is a data folder as git's index has it, which is what the next commit will hold.
type Staged struct {
	Files
	papers []inventory.File
	// Ignored is as for a folder.
	Ignored []string
}

// Papers are the staged ones.
func (s Staged) Papers() ([]inventory.File, error) { return s.papers, nil }

// ReadStaged reads a symbolic link's target from the disk, since git has only the link.
func ReadStaged(ctx context.Context, root string) (s Staged, err error) {
	const symbolicLink, merged = "120000", "0"
	wanted := slices.Concat(Folders[:], paperFolders[:], []string{cost.BudgetsPath, cost.RatesPath})
	listing, err := git(ctx, root, "", append([]string{"ls-files", "-z", "--stage", "--"}, wanted...)...)
	if err != nil {
		return s, err
	}
	var blobs []blob
	var linked []inventory.File
	for entry := range strings.SplitSeq(string(listing), "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about)
		isOwnRecord := isRecord(path.Base(name)) && strings.Count(name, "/") <= 1
		isRead := name == cost.RatesPath || isOwnRecord
		switch {
		case len(fields) != 3 || strings.HasPrefix(path.Base(name), "."):
		case fields[2] != merged:
			return s, fmt.Errorf("%s has a conflict; resolve it, and stage the file", name)
		case !isRead && cost.IsPaper(name):
		case !isRead:
			s.Ignored = append(s.Ignored, name)
		case fields[0] == symbolicLink:
			content, err := disk.ReadFile(filepath.Join(root, name), cost.MaxPaperBytes)
			if err != nil {
				return s, err
			}
			linked = append(linked, inventory.File{Path: name, Content: content})
		default:
			blobs = append(blobs, blob{name, fields[1]})
		}
	}
	files, err := readBlobs(ctx, root, blobs)
	for _, file := range append(files, linked...) {
		if cost.IsPaper(file.Path) {
			s.papers = append(s.papers, file)
		} else {
			s.Files = append(s.Files, file)
		}
	}
	return s, err
}
