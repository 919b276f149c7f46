package core

import (
	"bytes"
	"slices"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/operations"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Placement reads only the records that servers name, however large the inventory is.

// ResourceIDs are those that the registry names. An operation that LikesInventory reads no other record.
func (w World) ResourceIDs() []string {
	entries, _ := w.cache().site.Lab.Registry(w.Servers) // the operation itself reports damage
	var ids []string
	for _, e := range entries {
		if e.ResourceID != "" {
			ids = append(ids, e.ResourceID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// priceList is the named records, joined to the registry.
type priceList struct {
	registry blob.Bytes
	files    []inventory.File
	// books is nil if a record has an error that could change a price.
	books *cost.Books
}

func (s *scope) priceList() *priceList {
	files := inventory.Select(s.world.Inventory, s.world.ResourceIDs())
	cache := s.world.Cache
	isSameFile := func(a, b inventory.File) bool { return a.Path == b.Path && bytes.Equal(a.Content, b.Content) }
	last := cache.prices.Load()
	if last != nil && bytes.Equal(last.registry, s.world.Servers) && slices.EqualFunc(last.files, files, isSameFile) {
		return last
	}
	prices := &priceList{registry: s.world.Servers, files: files}
	if p := inventory.LoadPart(files); p.Unsound() == nil {
		prices.books = cost.Join(p.Resources(), s.site.Servers())
	}
	cache.prices.Store(prices)
	return prices
}

func addPrices(s *scope, r *placement.Recommendation) {
	if len(s.world.Inventory) == 0 {
		return
	}
	if books := s.priceList().books; books != nil {
		for i, c := range r.Candidates {
			r.Candidates[i].CostPerGPUHour = books.Price(c.Server, s.world.Now)
		}
	}
}

// ConsultRequest names a server, and the resource that pays for it.
type ConsultRequest struct {
	Server     string `json:"server"`
	ResourceID string `json:"resource_id"`
}

// consultRecord warns at once if the host has given the inventory. Otherwise it leaves that for after the lock.
func consultRecord(s *scope, granted *ledger.Entry) {
	req := ConsultRequest{granted.Server, operations.ResourceOf(s.site, granted.Server)}
	switch {
	case req.ResourceID == "":
	case len(s.world.Inventory) == 0:
		s.consult = &req
	default:
		_, _ = consult(s, req) // it only warns
	}
}

func consult(s *scope, req ConsultRequest) (Nothing, error) {
	records := inventory.LoadPart(inventory.Select(s.world.Inventory, []string{req.ResourceID}))
	server := placement.Server{Name: req.Server, ResourceID: req.ResourceID}
	s.warnings = append(s.warnings, cost.Join(records.Resources(), []placement.Server{server}).Retiring(req.Server)...)
	return Nothing{}, nil
}
