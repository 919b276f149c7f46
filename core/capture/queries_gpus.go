package capture

import (
	"slices"
	"strings"
)

// Wanted is what a capture should show, besides each GPU's identity, use and processes.
type Wanted struct {
	// Names asks what the GPUs are, as for a new server.
	Names bool
	// Slices asks for the use of MIG devices.
	Slices bool
	// Accounts are users, of whom to ask whether the machine knows them by those names.
	Accounts []string
}

// Queries are the ways to capture a vendor's GPUs, best first. With no vendor, they capture a Slurm cluster.
func Queries(vendor Vendor, w Wanted) []Query {
	owners := []Command{command("ps -A -o pid,user:64").optional()}
	if accounts := getent(w.Accounts); len(accounts.Args) > 1 {
		owners = append(owners, accounts)
	}
	query := func(first Command, more ...string) Query {
		commands := []Command{first}
		for _, line := range more {
			commands = append(commands, command(line).optional())
		}
		return Query{Commands: append(commands, owners...)}
	}
	switch vendor {
	case NVIDIA:
		more := []string{"nvidia-smi --query-compute-apps=gpu_uuid,pid,used_gpu_memory,process_name --format=csv"}
		if w.Names {
			more = append(more, "nvidia-smi -L")
		}
		queries := []Query{query(NVIDIASMI(), more...), query(preMIGNVIDIASMI(), more...)}
		if w.Slices {
			// The table is the quickest form that shows them.
			queries = slices.Insert(queries, 0, query(command("nvidia-smi"), "nvidia-smi -L"))
		}
		return queries
	case AMD:
		// Only ROCm 6.4 and later know -e.
		more := []string{"amd-smi list --json", "amd-smi list -e --json", "amd-smi process --json"}
		if w.Names {
			more = append(more, "amd-smi static --asic --json")
		}
		return []Query{query(AMDSMI(), more...), query(ROCmSMI(), "rocm-smi --showpids --showpidgpus")}
	}
	return []Query{{Commands: []Command{Sinfo(), command("scontrol -o show reservation").optional()}}}
}

func nvidiaQuery(fields string) Command {
	return command("nvidia-smi --query-gpu=" + fields + " --format=csv")
}

// NVIDIASMI lists NVIDIA GPUs.
func NVIDIASMI() Command {
	return nvidiaQuery("index,uuid,name,memory.used,memory.total,utilization.gpu,compute_mode,mig.mode.current")
}

// preMIGNVIDIASMI is for old drivers, which refuse a field that they do not know.
func preMIGNVIDIASMI() Command {
	return nvidiaQuery("index,uuid,name,memory.used,memory.total,utilization.gpu,compute_mode")
}

// AMDSMI lists AMD GPUs.
func AMDSMI() Command { return command("amd-smi metric --usage --mem-usage --json") }

// ROCmSMI lists AMD GPUs where amd-smi is not installed.
func ROCmSMI() Command {
	return command("rocm-smi --showuse --showmeminfo all --showuniqueid --showproductname --json")
}

// Sinfo lists a cluster's nodes, in hidden partitions too. With -a it ignores SINFO_PARTITION,
// and the suffixes keep it from cutting columns at 20 characters.
func Sinfo() Command {
	return command("sinfo -N -a -O NodeList:|,Partition:|,Available:|,Time:|,StateLong:|,Gres:|,GresUsed:")
}

const maxAccounts = 100

func isAccountName(name string) bool {
	const characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return name != "" && len(name) <= maxNameBytes && name[0] != '-' && strings.Trim(name, characters) == ""
}

// getent leaves out the names that could be no account's. With none left it asks nothing, lest it list everyone.
func getent(names []string) Command {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isAccountName(name) })
	if len(names) == 0 {
		return command("getent")
	}
	return command("getent passwd").with(names[:min(len(names), maxAccounts)]...).optional()
}

// Discovery is the ways to learn what a machine has: its own GPUs, or with slurm set, or failing those, its cluster's.
func Discovery(slurm bool) []Query {
	cluster := Queries("", Wanted{})
	if slurm {
		return cluster
	}
	return slices.Concat(Queries(NVIDIA, Wanted{Names: true}), Queries(AMD, Wanted{Names: true}), cluster)
}
