//go:build unix

package testkit

import (
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Postgres is a scratch database server on loopback.
type Postgres struct {
	t              testing.TB
	bin, dir, port string
	as             *syscall.Credential
	databases      int
}

// StartPostgres runs Debian's server, or the one on PATH. It refuses to run as root, so root runs it as postgres.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if found == nil {
		found = []string{Need(t, "initdb")}
	}
	p := &Postgres{t: t, bin: filepath.Dir(found[len(found)-1]), dir: OpenDir(t), port: FreePort(t)}
	if os.Getuid() == 0 {
		owner, err := user.Lookup("postgres")
		require.NoError(t, err)
		uid, _ := strconv.Atoi(owner.Uid)
		gid, _ := strconv.Atoi(owner.Gid)
		p.as = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		require.NoError(t, os.Chown(p.dir, uid, gid))
	}
	p.Run("initdb", "--no-sync", "-A", "trust", "-U", "berth", "-E", "UTF8", "--locale=C", "data")
	p.control("start")
	t.Cleanup(func() { p.control("stop") })
	return p
}

// Command prepares one of PostgreSQL's programs.
func (p *Postgres) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, program), args...)
	cmd.Dir = p.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.as}
	return cmd
}

// Run runs one that must succeed.
func (p *Postgres) Run(program string, args ...string) string {
	p.t.Helper()
	got := Run(p.Command(program, args...))
	require.Zero(p.t, got.Exit, got.Stderr)
	return got.Stdout
}

func (p *Postgres) control(action string) {
	p.Run("pg_ctl", action, "-w", "-D", "data", "-l", "log", "-m", "immediate", "-o",
		"-h 127.0.0.1 -p "+p.port+" -k ''")
}

// Crash stops the server with no checkpoint, and starts it again.
func (p *Postgres) Crash() { p.Outage(func() {}) }

// Outage is Crash, with something to do while the server is down.
func (p *Postgres) Outage(during func()) {
	p.control("stop")
	defer p.control("start")
	during()
}

// Database creates an empty one, and returns its URL.
func (p *Postgres) Database() string {
	p.databases++
	name := "berth" + strconv.Itoa(p.databases)
	server := "postgres://berth@127.0.0.1:" + p.port + "/"
	p.Run("psql", server+"postgres", "-c", "CREATE DATABASE "+name)
	return server + name
}
