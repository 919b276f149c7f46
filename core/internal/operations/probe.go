package operations

import (
	"fmt"
	"slices"

	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/codes"
	"github.com/berth/berth/core/internal/lab"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/shell"
	"github.com/berth/berth/core/reason"
)

// ProbeRequest asks how to capture a server.
type ProbeRequest struct {
	Server string `json:"server"`
	// Here is set when the caller means to run the command itself.
	Here *lab.Machine `json:"here,omitempty"`
}

// Probe is the ways to capture a server, best first.
type Probe struct {
	Commands []capture.Command `json:"commands"`
	// Line is a shell line to run on the server.
	Line string `json:"line"`
}

// Probe says which query fits a server.
func (s *Site) Probe(req ProbeRequest) (Probe, error) {
	e, err := s.lab.Find(req.Server)
	if err != nil {
		return Probe{}, err
	}
	if req.Here != nil && e.Kind != registry.Slurm {
		if here, _ := s.lab.Here(*req.Here, s.caller.OneMachine); !slices.Contains(here, e) {
			return Probe{}, cannotProbe(shell.Quote(e.Name), req.Here.Hostname)
		}
	}
	commands := s.probes(e)
	p := Probe{commands, commands[0].String()}
	if commands[0].Program == capture.AMDSMI().Program {
		p.Line += " 2>/dev/null || " + commands[1].String()
	}
	return p, nil
}

func cannotProbe(server, hostname string) error {
	hint := fmt.Sprintf(`pipe in a capture: ssh HOST "$(berth snapshot --server %s --print-command)" | `+
		`berth snapshot --server %[1]s --from -, or, if it is this machine, set BERTH_HERE=%[1]s`, server)
	return reason.New(codes.NotHere, "%s is not this machine (%s), and berth never connects to another",
		server, hostname).
		WithHint(hint).Refusal()
}

func (s *Site) probes(e *registry.Entry) []capture.Command {
	nvidia := []capture.Command{capture.NVIDIASMI(), capture.OldNVIDIASMI()}
	amd := []capture.Command{capture.AMDSMI(), capture.ROCmSMI()}
	switch {
	case e.Kind == registry.Slurm:
		return []capture.Command{capture.Sinfo()}
	case s.node(e).IsAMD():
		return append(amd, nvidia...)
	}
	return append(nvidia, amd...)
}
