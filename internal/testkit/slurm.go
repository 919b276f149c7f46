package testkit

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Slurm is a cluster on loopback, whose GPUs are null devices. It is called "test".
type Slurm struct {
	// Nodes gives the GRES of each, such as "gpu:h100:2,gpu:a100:2".
	Nodes map[string]string
	// Settings are further lines of slurm.conf, with the partitions.
	Settings string
	// Accounting starts slurmdbd and its database. Without it, there is only a completion file.
	Accounting bool
}

const slurmSettings = `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
GresTypes=gpu
ReturnToService=2
SchedulerParameters=batch_sched_delay=0,sched_interval=1
StateSaveLocation=DIR/state
SlurmdSpoolDir=DIR/spool-%n
SlurmctldPidFile=DIR/controller.pid
SlurmdPidFile=DIR/%n.pid
SlurmctldLogFile=DIR/controller.log
SlurmdLogFile=DIR/%n.log
JobCompType=jobcomp/filetxt
JobCompLoc=DIR/completed
`

// Start runs the cluster until the test ends, and returns a lab whose commands reach it.
func (s Slurm) Start(t testing.TB) *Lab {
	t.Helper()
	if os.Getuid() != 0 {
		Missing(t, "root, to run Slurm")
	}
	dir := OpenDir(t)
	lab := NewLab(t).With("SLURM_CONF=" + filepath.Join(dir, "slurm.conf"))
	start := func(program string, args ...string) {
		cmd := exec.Command(Need(t, program), args...)
		cmd.Env = Env(lab.Env...)
		Start(t, cmd)
	}
	settings := strings.ReplaceAll(slurmSettings, "DIR", dir) + "SlurmctldPort=" + FreePort(t) + "\n"
	if s.Accounting {
		settings += startAccounting(t, dir, start)
	}
	gres := ""
	for node, gpus := range s.Nodes {
		settings += fmt.Sprintf("NodeName=%s NodeAddr=127.0.0.1 NodeHostname=localhost Port=%s CPUs=8 Gres=%s\n",
			node, FreePort(t), gpus)
		gres += makeDevices(t, dir, node, gpus)
	}
	Write(t, filepath.Join(dir, "gres.conf"), gres)
	Write(t, filepath.Join(dir, "slurm.conf"), settings+s.Settings+"\n")
	start("slurmctld", "-D")
	for node := range s.Nodes {
		start("slurmd", "-D", "-N", node)
	}
	Until(t, "the nodes to be idle", func() bool {
		return lab.Shell("sh", "sinfo -h -N -o %T | sort -u").Stdout == "idle\n"
	})
	t.Cleanup(func() { lab.Shell("sh", "scancel -u root; while squeue -h | grep -q .; do sleep 0.2; done") })
	return lab
}

// makeDevices returns a node's lines of gres.conf.
func makeDevices(t testing.TB, dir, node, gpus string) (lines string) {
	for item := range strings.SplitSeq(gpus, ",") {
		parts := strings.Split(item, ":")
		count, err := strconv.Atoi(parts[2])
		require.NoError(t, err)
		for i := range count {
			device := filepath.Join(dir, fmt.Sprint(node, "-", parts[1], "-", i))
			require.NoError(t, exec.Command("mknod", device, "c", "1", "3").Run())
			lines += fmt.Sprintf("NodeName=%s Name=gpu Type=%s File=%s\n", node, parts[1], device)
		}
	}
	return lines
}

// startAccounting returns the lines of slurm.conf that lead to it.
func startAccounting(t testing.TB, dir string, start func(program string, args ...string)) string {
	listens := func(what, port string) {
		Until(t, what, func() bool {
			conn, err := net.Dial("tcp", "127.0.0.1:"+port)
			return err == nil && conn.Close() == nil
		})
	}
	databasePort, port := FreePort(t), FreePort(t)
	options := []string{"--no-defaults", "--user=root", "--datadir=" + filepath.Join(dir, "database")}
	got := Run(exec.Command(Need(t, "mariadb-install-db"), append(options, "--skip-test-db")...))
	require.Zero(t, got.Exit, got.Stderr)
	start("mariadbd", append(options, "--skip-grant-tables", "--bind-address=127.0.0.1", "--port="+databasePort,
		"--socket="+filepath.Join(dir, "database.sock"))...)
	listens("MariaDB", databasePort)

	// Without NoInAddrAny, slurmdbd listens on every address, whatever DbdAddr says.
	require.NoError(t, os.WriteFile(filepath.Join(dir, "slurmdbd.conf"), []byte(`AuthType=auth/none
SlurmUser=root
CommunicationParameters=NoInAddrAny
DbdHost=localhost
DbdAddr=127.0.0.1
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
StoragePort=`+databasePort+"\nDbdPort="+port+"\nPidFile="+filepath.Join(dir, "slurmdbd.pid")+"\n"), 0o600))
	start("slurmdbd", "-D")
	listens("slurmdbd", port)
	return `AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStorageTRES=gres/gpu
AccountingStoragePort=` + port + "\n"
}
