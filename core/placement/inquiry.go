package placement

import "github.com/berth/berth/core/evidence"

// An Inquiry is what a decision asks its host to look at first. One of its fields is set.
// Only a Caller that Looks or Probes is asked.
type Inquiry struct {
	// Evidence is to be filled in.
	Evidence *evidence.Plan `json:"evidence,omitempty"`
	// Probes asks for those that are due on the caller's machine.
	Probes *DueRequest `json:"probes,omitempty"`
}

// Findings are what a host has seen for an inquiry. Each field goes into the request's field of the same name.
type Findings struct {
	// Observations has a filled-in plan for each host that has looked.
	Observations []evidence.Plan `json:"observations,omitempty"`
	// Hidden, Visible and FailedProbes are as in a request to allocate.
	Hidden       []string      `json:"hidden,omitempty"`
	Visible      []string      `json:"visible,omitempty"`
	FailedProbes []FailedProbe `json:"failed_probes,omitempty"`
}

// Observed is the evidence that a request comes with.
type Observed struct {
	// Evidence is the caller's own, such as the output of sacct on another machine.
	Evidence evidence.Plan `json:"evidence,omitzero"`
	// Observations are what hosts have added in answer to an Inquiry.
	Observations []evidence.Plan `json:"observations,omitempty"`
}
