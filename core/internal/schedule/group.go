package schedule

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A demand for several nodes is weighed on each server as for one part. Its parts are then chosen together.

// variants are the ways in which a demand could go to a server. Each is for GPUs that one job can use together.
func (p pairing) variants() []pairing {
	if p.demand.Parts == 1 && p.demand.Draws == nil {
		return p.byVendor()
	}
	d := *p.demand
	if i := slices.IndexFunc(d.Draws, func(r *ledger.Reservation) bool { return r.Server == p.server.Name }); i >= 0 {
		d.Reservation, d.IDs = d.Draws[i], d.Draws[i].GPUIDs
		return []pairing{{&d, p.server}}
	}
	if p.isSlurm() {
		d.Parts, d.Count = 1, d.Parts*d.Count // a cluster has all the nodes
		p.demand = &d
	}
	types := p.suitableTypes()
	if len(types) < 2 {
		return []pairing{p}
	}
	var byType []pairing
	for _, gpuType := range types {
		ofType := *p.demand
		ofType.types = []string{gpuType}
		byType = append(byType, pairing{&ofType, p.server})
	}
	return byType
}

func (p pairing) suitableTypes() (types []string) {
	for i, b := range p.server.Blocks {
		if p.demand.Count > 0 && p.suits(i) {
			types = appendNew(types, strings.ToLower(b.Type))
		}
	}
	return types
}

// partType is the type that the other parts must have too, for one of a demand's variants.
func (p pairing) partType() string {
	if p.demand.Draws != nil {
		return ""
	}
	return cmp.Or(p.suitableTypes()...)
}

// outgrowsNodes reports whether a cluster's nodes are known to have fewer GPUs of a block than each part needs.
func (p pairing) outgrowsNodes(block int) bool {
	perNode := p.server.Traits[block].PerNode
	return p.demand.Nodes > 1 && perNode > 0 && p.demand.perNode() > perNode
}

// perNode is how many GPUs a demand for several nodes needs on each.
func (d *Demand) perNode() int { return d.Count * d.Parts / d.Nodes }

// An option is somewhere for one part of a demand to go.
type option interface{ where() pairing }

func (p pairing) where() pairing { return p }

// together takes options best first, and picks one for each part: of one type, and on different machines.
// It is nil if there are too few.
func together[Option option](options []Option) []Option {
	byType := map[string][]Option{}
	for _, o := range options {
		p := o.where()
		if p.demand.Parts == 1 {
			return []Option{o}
		}
		gpuType := p.partType()
		isSameMachine := func(other Option) bool { return p.server.IsTwinOf(other.where().server.Server) }
		if !slices.ContainsFunc(byType[gpuType], isSameMachine) {
			byType[gpuType] = append(byType[gpuType], o)
		}
		if len(byType[gpuType]) == p.demand.Parts {
			return byType[gpuType]
		}
	}
	return nil
}

func (p *Planner) bestParts(d *Demand) []*Verdict {
	var options []*Verdict
	for _, position := range p.timeline.positionsFor(d) {
		if p.mayHaveRoom(position, d) {
			options = append(options, p.weighVariants(p.timeline.at(position), d)...)
		}
	}
	options = slices.DeleteFunc(options, (*Verdict).IsBlocked)
	slices.SortStableFunc(options, ByPreference)
	return together(options)
}

// options are the verdicts on every variant of the demand, on all the servers that it would take.
func (p *Plan) options() (all []*Verdict) {
	if p.demand.Parts == 1 {
		return slices.Clone(p.Verdicts())
	}
	t := p.planner.timeline
	for _, position := range t.positionsFor(p.demand) {
		all = append(all, p.planner.weighVariants(t.at(position), p.demand)...)
	}
	return all
}

// Shortage is why a demand for several nodes does not fit, beyond what each server has against it.
// It is nil for any other.
func (p *Plan) Shortage() []reason.Reason {
	if p.demand.Parts == 1 || p.Fits() {
		return nil
	}
	isForGood := p.CanNeverFit()
	var able []string
	for _, v := range p.Verdicts() {
		couldInTime := isForGood && !v.isForGood
		if couldInTime || !v.IsBlocked() {
			able = append(able, v.Name)
		}
	}
	why := p.demand.tooFewServers().Continued(" (%s)", cmp.Or(phrase.Some(able), "none"))
	if isForGood {
		return one(why.Continued(", and waiting would not change that").WithHint("ask for fewer --nodes or --gpus"))
	}
	return one(why)
}

func (d *Demand) tooFewServers() reason.Reason {
	return reason.New(placement.CodeTooFewServers,
		"it needs %d servers, each with %s of one type, and too few have those",
		d.Parts, phrase.GPUs(d.Count))
}
