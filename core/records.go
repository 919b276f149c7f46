package core

import (
	"bytes"
	"slices"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/billing"
	"github.com/berth/berth/core/internal/ops"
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
	books *billing.Books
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
		prices.books = billing.Join(p.Resources(), s.site.Servers())
	}
	cache.prices.Store(prices)
	return prices
}

func addPrices(s *scope, r *placement.Recommendation) {
	if len(s.world.Inventory) == 0 {
		return
	}
	b := s.priceList().books
	if b == nil {
		return
	}
	for i := range r.Candidates {
		c := &r.Candidates[i]
		c.CostPerGPUHour = b.Price(c.Server, s.world.Now)
		for _, note := range b.Retiring(c.Server) {
			c.Reasons, c.Codes = append(c.Reasons, note.String()), append(c.Codes, note.Code)
		}
	}
}

// ConsultRequest names a booking's server, the resource that pays for that, and its package.
type ConsultRequest struct {
	Server     string `json:"server"`
	ResourceID string `json:"resource_id,omitempty"`
	Consumer   string `json:"consumer,omitempty"`
}

// Consulted tells whether the consumer has a budget. If so, the Warnings of Budget's result belong with the booking's.
type Consulted struct {
	HasBudget bool `json:"has_budget"`
}

// consultRecord warns of the record at once if the host has given the inventory. The rest is for after the lock.
func consultRecord(s *scope, granted *ledger.Entry) {
	req := ConsultRequest{granted.Server, ops.ResourceOf(s.site, granted.Server), granted.Pkg}
	if len(s.world.Inventory) > 0 {
		_, _ = consult(s, req) // it only warns
		req.ResourceID = ""
	}
	s.consult = &req
}

func consult(s *scope, req ConsultRequest) (Consulted, error) {
	if req.ResourceID != "" {
		records := inventory.LoadPart(inventory.Select(s.world.Inventory, []string{req.ResourceID}))
		server := placement.Server{Name: req.Server, ResourceID: req.ResourceID}
		s.warn(billing.Join(records.Resources(), []placement.Server{server}).Retiring(req.Server)...)
	}
	return Consulted{s.papers().HasBudget(req.Consumer)}, nil
}
