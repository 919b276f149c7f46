package datadir

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/berth/berth/core/inventory"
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

// ReadAt returns the records as a git revision has them.
func ReadAt(ctx context.Context, root, revision string) (files []inventory.File, err error) {
	listing, err := git(ctx, root, "", "ls-tree", "-z", "--end-of-options", revision, "resources/")
	if err != nil {
		return nil, err
	}
	var objects strings.Builder
	for entry := range strings.SplitSeq(string(listing), "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(about); len(fields) == 3 && fields[1] == "blob" && isRecord(path.Base(name)) {
			files = append(files, inventory.File{Path: name})
			objects.WriteString(fields[2] + "\n")
		}
	}
	contents, err := git(ctx, root, objects.String(), "cat-file", "--batch=%(objectsize)")
	r := bufio.NewReader(bytes.NewReader(contents))
	for i := 0; i < len(files) && err == nil; i++ {
		var size int
		_, err = fmt.Fscanln(r, &size)
		if err == nil {
			content := make([]byte, size+1)
			_, err = io.ReadFull(r, content)
			files[i].Content = content[:size]
		}
	}
	return files, err
}
