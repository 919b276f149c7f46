package testkit

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Rig is a machine whose nvidia-smi prints what the test has last put in its files.
type Rig struct {
	*Lab
}

// NewRig makes a lab on such a machine, with nothing registered.
func NewRig(t testing.TB) Rig {
	lab := NewLab(t)
	tool := filepath.Join(lab.Dir, "bin", "nvidia-smi")
	Write(t, tool, `#!/bin/sh
case $1 in --query-gpu*) echo >>probes; cat gpus;; --query-compute-apps*) cat apps;; esac`)
	require.NoError(t, os.Chmod(tool, 0o755))
	return Rig{lab.With("PATH=" + filepath.Dir(tool) + ":" + os.Getenv("PATH"))}
}

// Shows takes a letter for each card. A capital is a busy one, with this test as its process.
func (r Rig) Shows(cards string) {
	gpus := "index, uuid, name, memory.used [MiB], memory.total [MiB], utilization.gpu [%]\n"
	apps := "gpu_uuid, pid, used_gpu_memory [MiB], process_name\n"
	for i, card := range cards {
		uuid, figures := "GPU-"+strings.ToLower(string(card)), "1 MiB, 81559 MiB, 0 %"
		if card < 'a' {
			figures = "7600 MiB, 81559 MiB, 97 %"
			apps += fmt.Sprintf("%s, %d, 7589 MiB, /usr/bin/python3\n", uuid, os.Getpid())
		}
		gpus += fmt.Sprintf("%d, %s, NVIDIA H100 80GB HBM3, %s\n", i, uuid, figures)
	}
	Write(r.t, filepath.Join(r.Dir, "apps"), apps)
	Write(r.t, filepath.Join(r.Dir, "next"), gpus)
	require.NoError(r.t, os.Rename(filepath.Join(r.Dir, "next"), filepath.Join(r.Dir, "gpus")))
}

// Probes is how many there have been.
func (r Rig) Probes() int { return len(Read(r.t, filepath.Join(r.Dir, "probes"))) }

// Install registers the machine as "rig", with those cards.
func (r Rig) Install(cards string) {
	r.Shows(cards)
	JSON[any](r.Lab, "register", "--probe", "--name", "rig")
}
