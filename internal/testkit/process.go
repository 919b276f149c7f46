package testkit

import (
	"bufio"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Start runs a process until the test ends.
func Start(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { Kill(cmd) })
}

// Kill ends a process at once, and waits for it.
func Kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

// Until waits for a condition. The bound is only there to end a test that has failed.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(25 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain for %s", what)
	}
}

// FreePort returns a loopback port that was free a moment ago.
func FreePort(t testing.TB) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, l.Close())
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
}

// OpenDir is a scratch folder that other users can reach, with a path short enough for a socket.
func OpenDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "berth")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

// Server is a running `berth serve`.
type Server struct {
	Cmd *exec.Cmd
	// Link is what it printed. Token is set when that carries one.
	Link, URL, Token string
	// Log is the file that holds its stderr.
	Log string
}

// Serve starts a server on loopback.
func (l *Lab) Serve(args ...string) Server {
	l.t.Helper()
	return l.serve(l.Command(append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...))
}

// Berthd is Serve with the program berthd.
func (l *Lab) Berthd(args ...string) Server {
	l.t.Helper()
	cmd := l.Command(append([]string{"--listen", "127.0.0.1:0"}, args...)...)
	cmd.Path += "d"
	return l.serve(cmd)
}

func (l *Lab) serve(cmd *exec.Cmd) Server {
	l.t.Helper()
	s := Server{Cmd: cmd, Log: filepath.Join(l.t.TempDir(), "log")}
	log, err := os.Create(s.Log)
	require.NoError(l.t, err)
	stdout, err := s.Cmd.StdoutPipe()
	require.NoError(l.t, err)
	s.Cmd.Stderr = log
	Start(l.t, s.Cmd)
	require.NoError(l.t, log.Close())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(l.t, err, string(Read(l.t, s.Log)))
	s.Link = strings.TrimSpace(line)
	s.URL, s.Token, _ = strings.Cut(s.Link, "#token=")
	s.URL = strings.TrimSuffix(s.URL, "/")
	return s
}

// Token adds a token to the lab's tokens.json.
func (l *Lab) Token(user, role string) string {
	l.t.Helper()
	return JSON[struct{ Token string }](l, "token", "create", "--tokens", "tokens.json", "--user", user,
		"--role", role).Token
}

// MachineToken adds one that is bound to a server.
func (l *Lab) MachineToken(server string) string {
	l.t.Helper()
	return JSON[struct{ Token string }](l, "token", "create", "--tokens", "tokens.json", "--role", "machine",
		"--server", server).Token
}

// With returns the same lab with more in its environment.
func (l *Lab) With(env ...string) *Lab {
	other := *l
	other.Env = slices.Concat(l.Env, env)
	return &other
}

// Shell runs a script with the binary on its PATH.
func (l *Lab) Shell(shell, script string) Result {
	return Run(l.program(shell, "-c", script))
}

func (l *Lab) program(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = l.Dir
	cmd.Env = Env(
		l.With("PATH=" + filepath.Join(l.Dir, "bin") + ":" + filepath.Dir(l.binary) + ":" + os.Getenv("PATH")).Env...)
	return cmd
}

// Module returns the path of the WASM module that is in that binary.
func Module(t testing.TB) string {
	t.Helper()
	return filepath.Join(filepath.Dir(Berth(t)), "berth-core.wasm")
}

// CopyTree copies a folder, and leaves the copy writable.
func CopyTree(t testing.TB, from, to string) {
	t.Helper()
	require.NoError(t, os.CopyFS(to, os.DirFS(from)))
}

// Tree returns the content of every file below a folder.
func Tree(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(path, dir)] = string(Read(t, path))
		}
		return err
	}))
	return files
}

// Background is a command that is running, whose output can be read meanwhile.
type Background struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr string
}

// Background starts a berth command.
func (l *Lab) Background(args ...string) *Background {
	l.t.Helper()
	dir := l.t.TempDir()
	b := &Background{l.Command(args...), l.t, filepath.Join(dir, "stdout"), filepath.Join(dir, "stderr")}
	stdout, err := os.Create(b.stdout)
	require.NoError(l.t, err)
	stderr, err := os.Create(b.stderr)
	require.NoError(l.t, err)
	b.Stdout, b.Stderr = stdout, stderr
	Start(l.t, b.Cmd)
	require.NoError(l.t, errors.Join(stdout.Close(), stderr.Close()))
	return b
}

// Says waits until the command has written a text to stderr.
func (b *Background) Says(text string) {
	b.t.Helper()
	Until(b.t, "the command to say "+text, func() bool { return strings.Contains(string(Read(b.t, b.stderr)), text) })
}

// Send sends it a signal.
func (b *Background) Send(signal os.Signal) {
	b.t.Helper()
	require.NoError(b.t, b.Process.Signal(signal))
}

// Result waits for its end. One that does not come fails the test.
func (b *Background) Result() Result {
	b.t.Helper()
	limit := time.AfterFunc(2*time.Minute, func() { _ = b.Process.Kill() })
	_ = b.Wait()
	require.True(b.t, limit.Stop(), "the command never ended")
	return Result{string(Read(b.t, b.stdout)), string(Read(b.t, b.stderr)), b.ProcessState.ExitCode()}
}

// ProcessFact is a line of a process's status in /proc, such as "State" or "Threads".
func ProcessFact(t testing.TB, pid int, name string) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		Missing(t, "Linux")
	}
	_, rest, _ := strings.Cut(string(Read(t, "/proc/"+strconv.Itoa(pid)+"/status")), "\n"+name+":")
	return strings.Fields(rest)[0]
}
