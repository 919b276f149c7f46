// Package machine looks at the machine that berth runs on. It runs only the read-only queries that the core names.
package machine

import (
	"cmp"
	"net"
	"os"
	"os/user"
	"strconv"
	"strings"

	"github.com/berth/berth/core/placement"
)

// User is the name that the ledger records.
func User() string {
	if name := os.Getenv("BERTH_USER"); name != "" {
		return name
	}
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return cmp.Or(os.Getenv("USER"), "uid-"+strconv.Itoa(os.Getuid()))
}

// ConfiguredName is what a config file calls this machine. A program sets it as it starts.
var ConfiguredName string

// Named is this machine by its names alone.
func Named() placement.Machine {
	hostname, _ := os.Hostname()
	return placement.Machine{Here: cmp.Or(os.Getenv("BERTH_HERE"), ConfiguredName), Hostname: hostname}
}

// This is Named, with the addresses. Loopback is left out: a server registered at one is at the end of a tunnel.
func This() *placement.Machine {
	m := Named()
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if ip, ok := address.(*net.IPNet); ok && ip.IP.IsGlobalUnicast() {
			m.Addresses = append(m.Addresses, ip.IP.String())
		}
	}
	return &m
}

// IsConfined reports whether this process is in a container or a Slurm job that may have only some of the GPUs.
func IsConfined() bool {
	given := cmp.Or(os.Getenv("NVIDIA_VISIBLE_DEVICES"), os.Getenv("AMD_VISIBLE_DEVICES"), os.Getenv("SLURM_JOB_ID"))
	return given != "" && given != "all"
}

// InSlurmJob reports whether VisibleDevices are all that Slurm has given this process.
func InSlurmJob() bool { return os.Getenv("SLURM_JOB_ID") != "" && os.Getenv("BERTH_ALLOC") == "" }

// VisibleDevices are the GPUs to which this process's environment confines it, or nil.
func VisibleDevices() []string {
	list := cmp.Or(
		os.Getenv("CUDA_VISIBLE_DEVICES"), os.Getenv("ROCR_VISIBLE_DEVICES"), os.Getenv("HIP_VISIBLE_DEVICES"))
	return strings.Fields(strings.ReplaceAll(list, ",", " "))
}
