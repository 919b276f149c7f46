package cost

import (
	"github.com/berth/berth/core/internal/books"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/placement"
)

// Books is an inventory joined to a registry.
//
// Deprecated: use the operations of package core, which also know closed months and the servers' past.
type Books = books.Books

// Query is a valid request against some books.
//
// Deprecated: use core.Cost.
type Query = books.Query

// Join pools the GPUs of the servers that share a resource.
//
// Deprecated: use core.Cost.
func Join(resources []inventory.Resource, servers []placement.Server) *Books {
	return books.Join(resources, servers)
}
