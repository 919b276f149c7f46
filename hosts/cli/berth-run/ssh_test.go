//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/internal/testkit"
)

// withSSHD starts a real sshd on loopback as the machine "a". The lab's ssh reaches that, whichever host it is given.
func (l lab) withSSHD() {
	t := l.t
	sshd, ssh, port := testkit.Need(t, "sshd"), testkit.Need(t, "ssh"), testkit.FreePort(t)
	if os.Getuid() == 0 {
		require.NoError(t, os.MkdirAll("/run/sshd", 0o755))
	}
	require.Zero(t, l.Shell("sh", "ssh-keygen -q -t ed25519 -N '' -f key").Exit)
	places := strings.NewReplacer("DIR", l.Dir, "BIN", filepath.Dir(testkit.Berth(t)))
	testkit.Write(t, l.path("sshd.conf"), places.Replace(`
		ListenAddress 127.0.0.1:`+port+`
		HostKey DIR/key
		AuthorizedKeysFile DIR/key.pub
		PidFile none
		StrictModes no
		UsePAM yes
		AuthenticationMethods publickey
		SetEnv PATH=BIN:/usr/bin:/bin HOME=DIR BERTH_HERE=a BERTH_USER=tester BERTH_OUTPUTS_ROOT=DIR/outputs`))
	testkit.Write(t, l.path("bin/ssh"), "#!/bin/sh\necho $$ >client\nexec "+ssh+" -F none -q -i key -p "+port+
		` -o HostName=127.0.0.1 -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=known "$@"`)
	require.NoError(t, os.Chmod(l.path("bin/ssh"), 0o755))
	testkit.Start(t, exec.Command(sshd, "-D", "-e", "-f", l.path("sshd.conf")))
	testkit.Until(t, "sshd to answer", func() bool { return l.Shell("sh", "ssh a true").Exit == 0 })
}

const overSSH = "$(berth allocate --gpus 2 --wait --pkg p --exp e --format ssh) "

func TestALaptopRunsACommandOnAFreeMachine(t *testing.T) {
	l := newLab(t)
	l.withSSHD()
	testkit.JSON[any](l.Lab, "edit", "--server", "a", "--set", "control.host=a.lab.example")

	got := l.Shell("sh", overSSH+"printenv BERTH_SERVER CUDA_VISIBLE_DEVICES")
	assert.Equal(t, testkit.Result{Stdout: "a\n0,1\n"}, got)

	// The client is killed while the command runs, as when a laptop's terminal is closed.
	l.Shell("sh", overSSH+`"sh -c 'cd; `+lingers+`'" & until [ -e up ]; do sleep 0.02; done; kill -KILL $(cat client)`)
	l.awaitRelease()
	assert.Equal(t, []string{ledger.Completed, ledger.RunHalted}, l.outcomes())
}

func TestOnlyAValidHostIsPrinted(t *testing.T) {
	l := newLab(t)
	testkit.JSON[any](l.Lab, "edit", "--server", "a", "--set", "control.host=-oProxyCommand=x")
	got := l.Shell("sh", overSSH+"true")
	assert.Equal(t, 1, got.Exit)
	assert.Contains(t, got.Stderr, "valid host")
	assert.Empty(t, l.history())

	testkit.JSON[any](l.Lab, "edit", "--server", "b", "--set", "control.host=other@b.lab.example:2222")
	assert.Regexp(t, `^ssh -- ssh://other@b.lab.example:2222 berth-run --alloc a-\w+ --\n$`,
		l.Shell("sh", "echo "+overSSH).Stdout)
}
