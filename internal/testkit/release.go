package testkit

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// firstRelease is the commit of 0.1.0.
const firstRelease = "4781f52"

// FirstReleaseSource unpacks release 0.1.0 from this repository's history.
func FirstReleaseSource(t testing.TB) string {
	t.Helper()
	git := Need(t, "git")
	if Run(exec.Command(git, "-C", Root(), "cat-file", "-e", firstRelease)).Exit != 0 {
		Missing(t, "a clone with its history")
	}
	dir := t.TempDir()
	got := Run(exec.Command("sh", "-ec", `git -C "$1" archive "$2" | tar -x -C "$3"`, "sh", Root(), firstRelease, dir))
	require.Zero(t, got.Exit, got.Stderr)
	return dir
}

// OnFirstRelease returns the same lab, run by a build of release 0.1.0.
func (l *Lab) OnFirstRelease() *Lab {
	l.t.Helper()
	source := FirstReleaseSource(l.t)
	old := *l
	old.binary = filepath.Join(source, "bin", "berth")
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", old.binary, "./hosts/cli/berth")
	build.Dir, build.Env = source, Env("CGO_ENABLED=0")
	got := Run(build)
	require.Zero(l.t, got.Exit, got.Stderr)
	return &old
}

// RunBy returns the same lab, run by another's build.
func (l *Lab) RunBy(other *Lab) *Lab {
	same := *l
	same.binary = other.binary
	return &same
}
