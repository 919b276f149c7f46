//go:build unix

package testkit

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Pooled puts a PgBouncer with its default settings before a database, and returns the URL that leads through it.
func (p *Postgres) Pooled(t testing.TB, url, mode string) string {
	t.Helper()
	port, dir := FreePort(t), OpenDir(t)
	Write(t, filepath.Join(dir, "users"), `"berth" ""`+"\n")
	Write(t, filepath.Join(dir, "pgbouncer.ini"), fmt.Sprintf(`[databases]
* = host=127.0.0.1 port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = %s
`, p.port, port, mode))
	cmd := exec.Command(Need(t, "pgbouncer"), "pgbouncer.ini")
	cmd.Dir = dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.as}
	Start(t, cmd)
	Until(t, "PgBouncer to listen", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return strings.Replace(url, ":"+p.port+"/", ":"+port+"/", 1)
}
