package placement

import (
	"slices"
	"strings"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/reason"
)

// Machine is the caller's machine.
type Machine struct {
	// Here is the value of BERTH_HERE.
	Here      string   `json:"here,omitempty"`
	Hostname  string   `json:"hostname,omitempty"`
	Addresses []string `json:"addresses,omitempty"`
}

func (m Machine) isCalled(name string) bool {
	short, _, _ := strings.Cut(m.Hostname, ".")
	first, _, _ := strings.Cut(name, ".")
	return name != "" && (strings.EqualFold(name, m.Hostname) || strings.EqualFold(name, short) ||
		short == m.Hostname && strings.EqualFold(first, short) || slices.Contains(m.Addresses, name))
}

// here returns the servers that are the machine.
func (s *Site) here(m Machine) ([]*Server, error) {
	if m.Here != "" {
		server, err := s.find(m.Here)
		if err != nil {
			return nil, reason.Refuse(CodeUnknownServer, "BERTH_HERE: %s", err)
		}
		return []*Server{server}, nil
	}
	var named, local []*Server
	for i := range s.servers {
		server := &s.servers[i]
		if m.isCalled(server.Name) || m.isCalled(server.Host) {
			named = append(named, server)
		} else if server.Kind == Local && s.caller.OneMachine {
			local = append(local, server)
		}
	}
	switch {
	case named != nil:
		return named, nil
	case local != nil:
		return local, nil
	}
	return nil, reason.Refuse(CodeNotHere, "no registered server is this machine (%s); set BERTH_HERE to its server's name, or register it", m.Hostname)
}

// ProbeRequest asks how to capture a server.
type ProbeRequest struct {
	Server string `json:"server"`
	// Here is set when the caller means to run the command itself.
	Here *Machine `json:"here,omitempty"`
}

// Probe is the ways to capture a server, best first.
type Probe struct {
	Commands []capture.Command `json:"commands"`
	// Line is a shell line to run on the server.
	Line string `json:"line"`
}

// Probe says which query fits a server.
func (s *Site) Probe(req ProbeRequest) (Probe, error) {
	server, err := s.find(req.Server)
	if err != nil {
		return Probe{}, err
	}
	commands := s.probes(server)
	if req.Here != nil && server.Kind != Slurm {
		if here, _ := s.here(*req.Here); !slices.Contains(here, server) {
			return Probe{}, reason.Refuse(CodeNotHere, `%s is not this machine (%s), and berth never connects to another; pipe in a capture: `+
				`ssh HOST "$(berth snapshot --server %[1]s --print-command)" | berth snapshot --server %[1]s --from -, or, if it is this machine, set BERTH_HERE=%[1]s`, shell.Quote(server.Name), req.Here.Hostname)
		}
	}
	p := Probe{commands, commands[0].String()}
	if commands[0].Program == capture.AMDSMI().Program {
		p.Line += " 2>/dev/null || " + commands[1].String()
	}
	return p, nil
}

func (s *Site) probes(server *Server) []capture.Command {
	nvidia, amd := []capture.Command{capture.NVIDIASMI(), capture.OldNVIDIASMI()}, []capture.Command{capture.AMDSMI(), capture.ROCmSMI()}
	switch {
	case server.Kind == Slurm:
		return []capture.Command{capture.Sinfo()}
	case isAMD(server, s.snapshotOf(server)):
		return append(amd, nvidia...)
	}
	return append(nvidia, amd...)
}

func isAMD(server *Server, snap *Snapshot) bool {
	return slices.ContainsFunc(server.Blocks, Block.isAMD) || snap != nil && snap.Vendor == capture.AMD
}
