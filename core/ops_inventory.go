package core

import (
	"slices"

	"github.com/berth/berth/core/cost"
	"github.com/berth/berth/core/internal/operations"
	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/placement"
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
	return inventory.Validate(s.world.Inventory, req, payers), nil
}

func listResources(s *scope, req inventory.ListRequest) ([]inventory.Resource, error) {
	p, err := s.browsable()
	if err != nil {
		return nil, err
	}
	return p.List(req)
}

func refs(s *scope, _ Nothing) ([]inventory.Ref, error) {
	p, err := s.browsable()
	if err != nil {
		return nil, err
	}
	return p.Refs(), nil
}

// query returns nil, with no error, while the ledger has yet to be read for it.
func (s *scope) query(p *inventory.Portfolio, req cost.Request) (*cost.Query, error) {
	if err := s.open(); err != nil {
		return nil, err
	}
	// A removed server counts where it was there for some of the period, and someone paid for it.
	from, _, _ := req.Bounds(s.world.Now)
	past := operations.PastOf(s.site)
	servers := slices.DeleteFunc(past.ServersSince(float64(from)/1000), func(server placement.Server) bool {
		return server.RemovedAt != 0 && server.ResourceID == ""
	})
	q, err := cost.Join(p.Resources(), servers).Query(req, s.world.Now)
	if err != nil {
		return nil, err
	}
	if ready, err := s.metered(q.Meter(), past); !ready {
		return nil, err
	}
	return q, nil
}

func showback(s *scope, req cost.Request) (none cost.Report, err error) {
	p := inventory.Load(s.world.Inventory)
	if err := reason.Err(p.Unsound()); err != nil {
		return none, err
	}
	if req.ResourceID != "" {
		if _, err := p.Find(req.ResourceID); err != nil {
			return none, err
		}
	}
	q, err := s.query(p, req)
	if q == nil {
		return none, err
	}
	return q.Report(s.state), nil
}

func show(s *scope, req cost.ShowRequest) (none cost.Shown, err error) {
	p, err := s.browsable()
	if err == nil {
		_, err = p.Find(req.ID)
	}
	if err != nil {
		return none, err
	}
	sound := len(s.warnings) == 0
	q, err := s.query(p, cost.Request{Period: req.Period, Keys: cost.Keys{ResourceID: req.ID}})
	if q == nil {
		return none, err
	}
	return q.Show(s.state, sound), nil
}

func gaps(s *scope, _ Nothing) (none cost.Gaps, err error) {
	p, err := s.browsable()
	if err != nil {
		return none, err
	}
	q, err := s.query(p, cost.Request{})
	if q == nil {
		return none, err
	}
	return q.Gaps(s.state), nil
}
