package ops

import (
	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/billing"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/reason"
)

// browse loads the inventory to look at. Its errors are warnings, since looking is how they get mended.
func (d *Draft) browse() (*inventory.Portfolio, error) {
	p := inventory.Load(d.Inventory)
	unsound := reason.Refusal(p.Unsound())
	if unsound.Has(inventory.CodeNoInventory) {
		return nil, unsound
	}
	d.warnAll(unsound[:min(len(unsound), 5)])
	return p, nil
}

// browseWithLedger is a query for one resource of an inventory that may have errors, or with no id for all of them.
func (d *Draft) browseWithLedger(id *string, period cost.Period) (q *billing.Query, isSound bool, err error) {
	req := cost.Request{Period: period}
	p, err := d.browse()
	if err == nil && id != nil {
		req.ResourceID = *id
		_, err = p.Find(*id)
	}
	if err != nil {
		return nil, false, err
	}
	q, err = ask(d, p, billing.Ask, req)
	return q, len(p.Unsound()) == 0, err
}

// Validate reports every finding in the records, the views and the papers.
func (d *Draft) Validate(req inventory.ValidateRequest) (inventory.Report, error) {
	servers, err := d.Cache.Lab.Registry(d.Stored.Servers)
	d.warnAll(reason.Of(err))
	var payers []inventory.Payer
	for _, server := range servers {
		if server.ResourceID != "" {
			payers = append(payers, inventory.Payer{Server: server.Name, ResourceID: server.ResourceID})
		}
	}
	req.Now = d.Caller.Now
	report := inventory.Validate(d.Inventory, req, payers)
	if req.Only != nil {
		return report, nil
	}
	return inventory.NewReport(report.Files, append(report.Findings, d.Papers.Findings()...), req.Strict), nil
}

// ListResources lists the records that match.
func (d *Draft) ListResources(req inventory.ListRequest) ([]inventory.Resource, error) {
	p, err := d.browse()
	if err != nil {
		return nil, err
	}
	return p.List(req)
}

// ListReefs lists the views.
func (d *Draft) ListReefs(struct{}) ([]inventory.Reef, error) {
	p, err := d.browse()
	if err != nil {
		return nil, err
	}
	return p.Reefs(), nil
}

// ListRefs lists the references and the handles.
func (d *Draft) ListRefs(struct{}) ([]inventory.Ref, error) {
	p, err := d.browse()
	if err != nil {
		return nil, err
	}
	return p.Refs(), nil
}

// ShowResource is one record, with what the ledger knows of it.
func (d *Draft) ShowResource(req cost.ShowRequest) (none cost.Shown, err error) {
	q, isSound, err := d.browseWithLedger(&req.ID, req.Period)
	if err != nil {
		return none, err
	}
	return q.Show(d.state, isSound), nil
}

// Gaps lists what the records lack.
func (d *Draft) Gaps(struct{}) (none cost.Gaps, err error) {
	q, _, err := d.browseWithLedger(nil, cost.Period{})
	if err != nil {
		return none, err
	}
	return q.Gaps(d.state), nil
}

// Impact lists all that depends on a resource.
func (d *Draft) Impact(req cost.ImpactRequest) (none cost.Impact, err error) {
	q, _, err := d.browseWithLedger(&req.ID, cost.Period{})
	if err != nil {
		return none, err
	}
	return billing.ImpactOf(q, d.state), nil
}

// NewRecord gives a record with explicit gaps.
func (d *Draft) NewRecord(req inventory.NewRequest) (inventory.File, error) {
	return inventory.Load(d.Inventory).New(req)
}

// ImportRecords gives the records that a CSV describes.
func (d *Draft) ImportRecords(req inventory.ImportRequest) (inventory.Imported, error) {
	return inventory.Load(d.Inventory).Import(req)
}

// ExportRecords gives the records as CSV.
func (d *Draft) ExportRecords(struct{}) (inventory.Sheet, error) {
	return inventory.Load(d.Inventory).Export()
}

// MigrateRecords gives each 0.2 record as 0.3.
func (d *Draft) MigrateRecords(req inventory.MigrateRequest) (inventory.Migration, error) {
	return inventory.Migrate(d.Inventory, req)
}

// Waive gives a record with a false alarm waived.
func (*Draft) Waive(req inventory.WaiveRequest) (inventory.File, error) { return inventory.Waive(req) }

// PriceRecord gives a record with a new price.
func (d *Draft) PriceRecord(req inventory.PriceRequest) (inventory.File, error) {
	return inventory.LoadPart(d.Inventory).Price(req)
}
