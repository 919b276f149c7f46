// Package compatibility_test installs berth as users do.
package compatibility_test

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/internal/testkit"
)

// An outside is a scratch folder with a clone of the last commit in it.
type outside struct{ dir string }

func (o outside) sh(t *testing.T, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = o.dir, testkit.Env("MAKEFLAGS=", "XDG_STATE_HOME="+o.dir)
	got := testkit.Run(cmd)
	require.Zero(t, got.Exit, "%s\n%s", got.Stdout, got.Stderr)
	return got.Stdout
}

// runsAJob uses the three programs in a folder, and ends with a visit to their dashboard.
func (o outside) runsAJob(t *testing.T, programs string) {
	t.Helper()
	printed := o.sh(t, `PATH=$PWD/`+programs+`:$PATH; cd "$(mktemp -d "$PWD/job.XXXX")"
		berth register --file ../clone/examples/servers.json
		cat ../clone/examples/captures/desk.csv | berth snapshot --server desk --from -
		berth-run --no-probe -- sh -c 'echo "on GPU $CUDA_VISIBLE_DEVICES"'
		berth status --check; berth history; berthd --version`)
	for _, want := range []string{"on GPU 1", `"outcome": "COMPLETED"`, "berthd version"} {
		assert.Contains(t, printed, want)
	}

	address := "127.0.0.1:" + testkit.FreePort(t)
	server := exec.Command(filepath.Join(o.dir, programs, "berth"), "serve", "--listen", address)
	server.Dir, server.Env = t.TempDir(), testkit.Env()
	testkit.Start(t, server)
	testkit.Until(t, "the dashboard", func() bool {
		page, err := http.Get("http://" + address)
		if err != nil {
			return false
		}
		html, err := io.ReadAll(page.Body)
		require.NoError(t, errors.Join(err, page.Body.Close()))
		return strings.Contains(string(html), "app.js")
	})
}

func (o outside) hasAWholeManual(t *testing.T, folder string) {
	t.Helper()
	pages := 0
	err := filepath.WalkDir(filepath.Join(o.dir, folder), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			pages++
			testkit.CheckLinks(t, path)
		}
		return err
	})
	require.NoError(t, err)
	assert.Greater(t, pages, 20)
}

// runsItsMaintainerScripts does so below a root of their own, with stand-ins for the tools that change a system.
func (o outside) runsItsMaintainerScripts(t *testing.T) {
	t.Helper()
	printed := o.sh(t, `dpkg-deb -e clone/dist/*.deb control; mkdir -p stand-ins system/run/systemd/system
		for tool in adduser deb-systemd-helper deb-systemd-invoke systemctl getent; do
			printf '#!/bin/sh\necho %s "$@" >>calls; [ %s != getent ] || [ -e has-render ]\n' \
				$tool $tool >stand-ins/$tool
		done
		chmod +x stand-ins/*; export PATH=$PWD/stand-ins:$PATH DPKG_ROOT=$PWD/system
		groups() { grep -rh ^SupplementaryGroups root/lib/systemd system | xargs; }
		sh control/postinst configure; groups
		touch has-render; sh control/postinst configure; groups
		sh control/prerm remove; grep invoke.stop calls
		sh control/postrm purge; groups`)
	assert.Equal(t, `SupplementaryGroups=video
SupplementaryGroups=video SupplementaryGroups=render
deb-systemd-invoke stop berthd.service berth-probe.service
SupplementaryGroups=video
`, printed)
}

func TestInstallingOutsideTheCheckout(t *testing.T) {
	if _, err := os.Stat(testkit.Root(".git")); err != nil {
		testkit.Missing(t, "a git checkout")
	}
	o := outside{t.TempDir()}
	o.sh(t, testkit.Need(t, "git")+" clone -q file://"+testkit.Root()+" clone")

	o.sh(t, `GOBIN=$PWD/plain CGO_ENABLED=0 go -C clone install -trimpath ./hosts/cli/berth...`)
	version := strings.TrimSpace(strings.TrimPrefix(o.sh(t, "plain/berth --version"), "berth version "))

	t.Run("by go install, which has no module", func(t *testing.T) {
		o.runsAJob(t, "plain")
		assert.Contains(t, o.sh(t, "! plain/berth --engine wasm list 2>&1"), "make build")
	})
	t.Run("from the archive", func(t *testing.T) {
		o.sh(t, "make -C clone dist web PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH+
			"; mkdir unpacked; tar -xzf clone/dist/berth_"+version+"_*.tar.gz -C unpacked --strip-components 1")
		o.runsAJob(t, "unpacked")
		o.hasAWholeManual(t, "unpacked")
		o.sh(t, "unpacked/berth --engine wasm list; cmp unpacked/berth-core.wasm clone/dist/web/berth-core.wasm")
		o.sh(t, "cd clone/dist; "+testkit.Need(t, "sha256sum")+" -c SHA256SUMS")
	})
	t.Run("from the Debian package", func(t *testing.T) {
		testkit.Need(t, "dh")
		o.sh(t, `cd clone; DPKG_DEB_COMPRESSOR_TYPE=none sh packaging/deb.sh `+version+`
			dpkg-deb -x dist/*.deb ../root`)
		o.runsAJob(t, "root/usr/bin")
		o.hasAWholeManual(t, "root/usr/share/doc/berth")
		for page, flag := range map[string]string{"berth": "skip-queue", "berth-run": "resume", "berthd": "notify"} {
			assert.Contains(t, o.sh(t, "zcat root/usr/share/man/man1/"+page+".1.gz"), flag)
		}
		o.sh(t, `ls root/lib/systemd/system/berthd.service root/lib/systemd/system/berth-probe.service
			cd root/usr/share; ls bash-completion/*/berth zsh/*/_berth fish/*/berth.fish`)
		o.runsItsMaintainerScripts(t)
	})
	t.Run("from the npm tarball, as its README says", func(t *testing.T) {
		o.sh(t, `mkdir js; cd js; echo '{"type": "module"}' >package.json; `+testkit.Need(t, "npm")+
			` install --offline --no-audit ../clone/dist/*.tgz`)
		assert.Contains(t, o.sh(t, "cd js; npm ls"), "berth-core@"+version)
		readme := string(testkit.Read(t, filepath.Join(o.dir, "js", "node_modules", "berth-core", "README.md")))
		_, example, _ := strings.Cut(readme, "```js\n")
		example, _, _ = strings.Cut(example, "```")
		testkit.Write(t, filepath.Join(o.dir, "js", "example.js"), example)
		assert.Equal(t, "[ '0' ]\ncapacity\n1\n", o.sh(t, "node js/example.js"))
	})
	t.Run("as a library, as the example does", func(t *testing.T) {
		testkit.CopyTree(t, testkit.Root("examples", "native"), filepath.Join(o.dir, "tool"))
		testkit.Write(t, filepath.Join(o.dir, "tool", "go.mod"), "module example.org/tool\ngo 1.26.0\n")
		// In a workspace, the clone's packages need not be compiled again.
		assert.Equal(t, "granted GPU 0 of desk\nrefused: capacity\n1 allocation in the history\n",
			o.sh(t, "cd tool; go work init . ../clone; CGO_ENABLED=0 go run -trimpath ."))
	})
}
