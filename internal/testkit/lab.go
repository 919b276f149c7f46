package testkit

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Lab runs the real binary in a scratch folder, whose store is Dir/outputs and whose inventory is Dir/data.
type Lab struct {
	Dir string
	// Env is added to the environment of each command.
	Env []string

	t      testing.TB
	binary string
}

// NewLab makes an empty lab whose user is "tester".
func NewLab(t testing.TB) *Lab {
	t.Helper()
	dir := t.TempDir()
	env := []string{
		"BERTH_USER=tester",
		"XDG_STATE_HOME=" + filepath.Join(dir, "state"), "XDG_CONFIG_HOME=" + filepath.Join(dir, "config"),
	}
	return &Lab{Dir: dir, Env: env, t: t, binary: Berth(t)}
}

// Resource returns the path of one of the store's files.
func (l *Lab) Resource(parts ...string) string {
	return filepath.Join(append([]string{l.Dir, "outputs", "_resources"}, parts...)...)
}

// Wrapper is the same lab, but its commands are berth-run's.
func (l *Lab) Wrapper() *Lab {
	other := *l
	other.binary += "-run"
	return &other
}

// Command prepares a berth command.
func (l *Lab) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(l.binary, args...)
	cmd.Dir, cmd.Env = l.Dir, Env(l.Env...)
	return cmd
}

// Run runs a berth command.
func (l *Lab) Run(args ...string) Result {
	return Run(l.Command(args...))
}

// Pipe runs a berth command with that standard input.
func (l *Lab) Pipe(stdin string, args ...string) Result {
	cmd := l.Command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	return Run(cmd)
}

// Register registers the servers in a JSON text.
func (l *Lab) Register(servers string) {
	l.t.Helper()
	got := l.Pipe(servers, "register")
	require.Zero(l.t, got.Exit, got.Stderr)
}

// JSON runs a berth command that must succeed, and decodes its output.
func JSON[T any](l *Lab, args ...string) (out T) {
	l.t.Helper()
	got := l.Run(args...)
	require.Zero(l.t, got.Exit, "berth %v: %s", args, got.Stderr)
	require.NoError(l.t, json.Unmarshal([]byte(got.Stdout), &out), got.Stdout)
	return out
}
