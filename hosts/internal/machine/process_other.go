//go:build !linux && !darwin

package machine

import "github.com/berth/berth/core/evidence"

// Sight cannot tell here, so no process is linked and none is found gone.
func Sight(pid int) evidence.Sighting { return evidence.Sighting{PID: pid} }
