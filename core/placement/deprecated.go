package placement

import (
	"github.com/berth/berth/core/capture"
	"github.com/berth/berth/core/internal/operations"
	"github.com/berth/berth/core/internal/registry"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/ledger"
)

// Release 0.1.0 exported what follows. It keeps working, but skips the checks that package core adds.

// Site is one decision in the making.
//
// Deprecated: use the operations of package core.
type Site = operations.Site

// Open reads the registry and the open allocations of a settled ledger.
//
// Deprecated: use the operations of package core.
func Open(caller Caller, stored Documents, state ledger.State) (*Site, error) {
	return new(operations.Cache).Open(caller, stored, state)
}

// ReadRegistry reads servers.json.
//
// Deprecated: use core.List.
func ReadRegistry(data []byte) ([]Server, error) {
	entries, err := registry.Read(data)
	if err != nil {
		return nil, err
	}
	return entries.Servers(), nil
}

// Readings judges each GPU of a capture.
//
// Deprecated: use core.Snapshot.
func Readings(c capture.Capture) []Reading { return snapshot.Readings(c) }

// Pools adds up a Slurm capture by type.
//
// Deprecated: use core.Snapshot.
func Pools(c capture.Capture, blocks []Block) []Pool { return snapshot.Pools(c, blocks) }

// Exports returns the lines that select an allocation's GPUs.
//
// Deprecated: use core.Environment.
func Exports(req EnvironmentRequest) Environment { return operations.Exports(req) }
