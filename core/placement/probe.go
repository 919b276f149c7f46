package placement

import (
	"github.com/berth/berth/core/capture"
)

// ProbeRequest asks how to capture a server.
type ProbeRequest struct {
	Server string `json:"server"`
	// Here is set when the caller means to run the command itself.
	Here *Machine `json:"here,omitempty"`
	// Vendor picks the line for a server that has GPUs of two.
	Vendor string `json:"vendor,omitempty" jsonschema:"nvidia or amd, for a server that has both"`
}

// Probe is the ways to capture a server, best first.
type Probe struct {
	Server  string          `json:"server"`
	Queries []capture.Query `json:"queries"`
	// Line is a shell line to run on the server.
	Line string `json:"line"`
	// HasTool is set if a probe took the last snapshot. A tool that cannot be found is then a failure.
	HasTool bool `json:"has_tool,omitempty"`
}

// DueRequest asks what to probe before booking on the caller's machine.
type DueRequest struct {
	Machine Machine `json:"machine"`
	Server  string  `json:"server,omitempty" jsonschema:"Only this server"`
	// Confined is set for a caller that may see only some of the cards, which no one else's snapshot would show.
	Confined bool `json:"confined,omitempty"`
}

// Due is the probes to run now.
type Due struct {
	Probes []Probe `json:"probes"`
	// Again is in how many seconds to ask again, or 0 if no server is that machine just now.
	Again float64 `json:"again"`
}

// A FailedProbe is a server whose tool did not tell what its GPUs are doing.
type FailedProbe struct {
	Server string `json:"server"`
	Error  string `json:"error"`
}
