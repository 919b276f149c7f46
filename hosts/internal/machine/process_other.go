//go:build !linux && !darwin

package machine

import "github.com/berth/berth/core/placement"

// Sight cannot tell here, so no process is linked and none is found gone.
func Sight(pid int) placement.Sighting { return placement.Sighting{PID: pid} }
