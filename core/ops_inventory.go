package core

import (
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/reason"
)

// onPortfolio makes a rule of a function of the inventory.
func onPortfolio[Request, Result any](
	method func(*inventory.Portfolio, Request) (Result, error),
) rule[Request, Result] {
	return func(s *scope, req Request) (Result, error) { return method(inventory.Load(s.world.Inventory), req) }
}

func export(p *inventory.Portfolio, _ Nothing) (inventory.Sheet, error) { return p.Export() }

func migrate(s *scope, req inventory.MigrateRequest) (inventory.Migration, error) {
	return inventory.Migrate(s.world.Inventory, req)
}

func waive(_ *scope, req inventory.WaiveRequest) (inventory.File, error) { return inventory.Waive(req) }

// browsable loads an inventory to look at. Its errors are warnings, since looking is how they get mended.
func (s *scope) browsable() (*inventory.Portfolio, error) {
	p := inventory.Load(s.world.Inventory)
	unsound := reason.Refusal(p.Unsound())
	if unsound.Has(inventory.CodeNoInventory) {
		return nil, unsound
	}
	s.warnings = append(s.warnings, unsound[:min(len(unsound), 5)]...)
	return p, nil
}

func validate(s *scope, req inventory.ValidateRequest) (inventory.Report, error) {
	servers, err := s.world.Cache.site.Lab.Registry(s.world.Servers)
	s.warnings = reason.Of(err)
	var payers []inventory.Payer
	for _, server := range servers {
		if server.ResourceID != "" {
			payers = append(payers, inventory.Payer{Server: server.Name, ResourceID: server.ResourceID})
		}
	}
	req.Now = s.world.Now
	report := inventory.Validate(s.world.Inventory, req, payers)
	if req.Only != nil {
		return report, nil
	}
	return inventory.NewReport(report.Files, append(report.Findings, s.papers().Findings()...), req.Strict), nil
}

func listResources(s *scope, req inventory.ListRequest) ([]inventory.Resource, error) {
	p, err := s.browsable()
	if err != nil {
		return nil, err
	}
	return p.List(req)
}

func reefs(s *scope, _ Nothing) ([]inventory.Reef, error) {
	p, err := s.browsable()
	if err != nil {
		return nil, err
	}
	return p.Reefs(), nil
}

func refs(s *scope, _ Nothing) ([]inventory.Ref, error) {
	p, err := s.browsable()
	if err != nil {
		return nil, err
	}
	return p.Refs(), nil
}
