// Package testkit gives tests the real parts that they run against.
package testkit

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Missing skips the test on a user's machine. In CI, where everything must run, it fails.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must provide %s", what)
	}
	t.Skipf("needs %s", what)
}

// Need returns the path of a program.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(t, program+" on PATH")
	}
	return path
}

// Shared returns a path in the folder of real captures and stores that BERTH_SHARED names.
func Shared(t testing.TB, parts ...string) string {
	t.Helper()
	dir := os.Getenv("BERTH_SHARED")
	if dir == "" {
		Missing(t, "BERTH_SHARED")
	}
	return filepath.Join(append([]string{dir}, parts...)...)
}

// Root returns a path in the checkout.
func Root(parts ...string) string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return filepath.Join(append([]string{dir}, parts...)...)
}

// Read returns a file's content.
func Read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// Write creates a file, and the folders above it.
func Write(t testing.TB, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
}

var build = sync.OnceValues(func() (string, error) {
	// A folder for each package, since they are tested side by side.
	here, _ := os.Getwd()
	dir := Root("bin", "test", filepath.Base(here))
	guest := exec.Command("go", "build", "-buildmode=c-shared", "-o", filepath.Join(dir, "berth-core.wasm"),
		"./hosts/wasm/guest")
	guest.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	// The overlay embeds the module without touching the checkout.
	overlay, _ := json.Marshal(map[string]map[string]string{
		"Replace": {Root("hosts", "wasm", "embedded", "berth-core.wasm"): filepath.Join(dir, "berth-core.wasm")},
	})
	if err := errors.Join(os.MkdirAll(dir, 0o755),
		os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o644)); err != nil {
		return "", err
	}
	for _, cmd := range []*exec.Cmd{
		guest,
		exec.Command("go", "build", "-overlay", filepath.Join(dir, "overlay.json"), "-o", dir, "./hosts/cli/berth..."),
	} {
		cmd.Dir = Root()
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", errors.New(string(out))
		}
	}
	return filepath.Join(dir, "berth"), nil
})

// Berth returns the path of a berth binary built from this checkout. `make test` builds it beforehand and
// names it in BERTH_TEST_BINARY; a bare `go test` builds it here.
func Berth(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("BERTH_TEST_BINARY"); path != "" {
		return path
	}
	path, err := build()
	require.NoError(t, err)
	return path
}

// Env is this process's environment, without the settings that would steer berth, plus extra.
func Env(extra ...string) []string {
	return append(slices.DeleteFunc(os.Environ(), func(pair string) bool {
		return strings.HasPrefix(pair, "BERTH_") || strings.HasPrefix(pair, "VAULT_") || strings.HasPrefix(pair, "BAO_")
	}), append([]string{"BERTH_CONFIG=" + os.DevNull}, extra...)...)
}

// Result is how a process ended.
type Result struct {
	Stdout, Stderr string
	Exit           int
}

// Run runs a command to its end. One that could not start has the exit status -1.
func Run(cmd *exec.Cmd) Result {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Result{Stderr: err.Error(), Exit: -1}
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}
