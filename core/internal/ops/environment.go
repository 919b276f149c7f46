package ops

import "github.com/berth/berth/core/placement"

// Environment gives the lines that select an allocation's GPUs.
func (*Draft) Environment(req placement.EnvironmentRequest) (placement.Environment, error) {
	return placement.EnvironmentOf(req.Entry, req.AfterShare), nil
}
