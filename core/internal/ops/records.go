package ops

import (
	"bytes"
	"errors"
	"slices"

	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/billing"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Placement reads only the records that servers name, however large the inventory is.

// ResourceIDs are those that a registry names.
func (c *Cache) ResourceIDs(registryFile []byte) []string {
	entries, _ := c.Lab.Registry(registryFile) // the operation itself reports damage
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

func (d *Draft) priceList() *priceList {
	files := inventory.Select(d.Inventory, d.Cache.ResourceIDs(d.Stored.Servers))
	isSameFile := func(a, b inventory.File) bool { return a.Path == b.Path && bytes.Equal(a.Content, b.Content) }
	last := d.Cache.prices.Load()
	if last != nil && bytes.Equal(last.registry, d.Stored.Servers) && slices.EqualFunc(last.files, files, isSameFile) {
		return last
	}
	prices := &priceList{registry: d.Stored.Servers, files: files}
	if p := inventory.LoadPart(files); p.Unsound() == nil {
		prices.books = billing.Join(p.Resources(), d.lab.Registry.Servers())
	}
	d.Cache.prices.Store(prices)
	return prices
}

func (d *Draft) addPrices(candidates []placement.Candidate) {
	if len(d.Inventory) == 0 {
		return
	}
	books := d.priceList().books
	if books == nil {
		return
	}
	for i := range candidates {
		c := &candidates[i]
		c.CostPerGPUHour = books.Price(c.Server, d.Caller.Now)
		for _, note := range books.Retiring(c.Server) {
			c.Reasons, c.Codes = append(c.Reasons, note.String()), append(c.Codes, note.Code)
		}
	}
}

// noteSpentUnits tells of the candidates whose service units are spent. Its only error is ErrAskAgain.
func (d *Draft) noteSpentUnits(candidates []placement.Candidate, consumer string) error {
	if !d.Papers.HasBudgets() {
		return nil
	}
	var names []string
	for _, c := range candidates {
		names = append(names, c.Server)
	}
	past := d.past()
	budgeting := billing.AskOfServiceUnits(billing.Join(nil, past.Servers()), d.Papers, consumer, names, d.Caller.Now)
	if budgeting == nil {
		return nil
	}
	if err := d.meter(budgeting.Meter(), past); errors.Is(err, ErrAskAgain) {
		return err
	}
	units, _, _ := budgeting.Report(d.state) // the ranking stands without them
	for i := range candidates {
		c := &candidates[i]
		for _, note := range units.WarningsFor(cost.ConsultRequest{Server: c.Server, Consumer: consumer}) {
			c.Reasons, c.Codes = append(c.Reasons, note.String()), append(c.Codes, note.Code)
		}
	}
	return nil
}

// consultLater warns of a booking's record at once if the host has given the inventory.
// The rest is for the host to ask once it has let go of the lock.
func (d *Draft) consultLater(granted ledger.Entry) {
	req := cost.ConsultRequest{Server: granted.Server, Consumer: granted.Pkg}
	if granted.Parts != nil {
		req.Server = granted.Parts[0].Server
	}
	if e := d.lab.Named(req.Server); e != nil {
		req.ResourceID = e.ResourceID
	}
	if len(d.Inventory) > 0 {
		_, _ = d.ConsultRecord(req) // it only warns
		req.ResourceID = ""
	}
	d.Consult = &req
}

// ConsultRecord warns of what its record says against running on a server.
func (d *Draft) ConsultRecord(req cost.ConsultRequest) (cost.Consulted, error) {
	if req.ResourceID != "" {
		records := inventory.LoadPart(inventory.Select(d.Inventory, []string{req.ResourceID}))
		server := placement.Server{Name: req.Server, ResourceID: req.ResourceID}
		d.warnAll(billing.Join(records.Resources(), []placement.Server{server}).Retiring(req.Server))
	}
	return cost.Consulted{HasBudget: d.Papers.HasBudget(req)}, nil
}
