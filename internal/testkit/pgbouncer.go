//go:build unix

package testkit

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Pooled puts a PgBouncer with its default settings before a database, and returns the URL that leads through it.
func (p *Postgres) Pooled(url, mode string) string {
	p.t.Helper()
	port, dir := FreePort(p.t), OpenDir(p.t)
	Write(p.t, filepath.Join(dir, "users"), `"berth" ""`+"\n")
	Write(p.t, filepath.Join(dir, "pgbouncer.ini"), fmt.Sprintf(`[databases]
* = host=127.0.0.1 port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = %s
`, p.port, port, mode))
	cmd := exec.Command(Need(p.t, "pgbouncer"), "pgbouncer.ini")
	cmd.Dir = dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.as}
	Start(p.t, cmd)
	Until(p.t, "PgBouncer to listen", func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return strings.Replace(url, ":"+p.port+"/", ":"+port+"/", 1)
}
