package placement

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/reason"
)

// ServiceRequest takes a server, or some of its GPUs, out of service or back in.
type ServiceRequest struct {
	Server string   `json:"server"`
	GPUIDs []string `json:"gpu_ids,omitempty" jsonschema:"Only these GPUs, not the whole server"`
	Reason string   `json:"reason,omitempty"`
}

// Disable stops new allocations. Open ones stay, and their holders are named.
func (s *Site) Disable(req ServiceRequest) (Server, error) { return s.setService(req, Disabled) }

// Enable undoes Disable.
func (s *Site) Enable(req ServiceRequest) (Server, error) { return s.setService(req, Active) }

func (s *Site) setService(req ServiceRequest, status string) (Server, error) {
	server, err := s.find(req.Server)
	f := faults(reason.Of(err))
	if f.text("reason", req.Reason); sensitive.Redact(req.Reason) != req.Reason {
		f.add(CodeSecret, "reason", "reason holds a secret; the registry is shared, so leave it out")
	}
	if err != nil {
		return Server{}, reason.Refusal(f)
	}
	o := s.occupy(server, nil)
	holders, doc := o.open, server.doc
	if len(req.GPUIDs) == 0 {
		doc = withStatus(doc, status, req.Reason)
	} else {
		holders, doc = o.markGPUs(req, status, &f)
	}
	if f != nil {
		return Server{}, reason.Refusal(f)
	}
	if len(holders) > 0 {
		s.warn(CodeStillHeld, "on %s, these allocations stay open: %s", server.Name, describeAll(holders))
	}
	*server = serverOf(doc)
	return *server, s.saveRegistry()
}

// withStatus keeps the reason under control, an open object, since the Python tool refuses new top-level fields.
func withStatus(doc *jsondoc.Value, status, why string) *jsondoc.Value {
	switch control := doc.Get("control"); {
	case status == Disabled && why != "":
		doc = doc.With("control", control.With("disabled_reason", jsondoc.Str(why)))
	case status == Active && control.Get("disabled_reason") != nil:
		doc = doc.With("control", control.Without("disabled_reason"))
	}
	return doc.With("status", jsondoc.Str(status))
}

func (s Server) disabledReason() string { return s.doc.Get("control").Get("disabled_reason").Str() }

func (o *occupancy) markGPUs(req ServiceRequest, status string, f *faults) (holders []ledger.Allocation, doc *jsondoc.Value) {
	blocks := slices.Clone(o.server.doc.Get("gpus").Elements())
	f.ids(req.GPUIDs)
	for _, id := range req.GPUIDs[:min(len(req.GPUIDs), maxIDs)] {
		g := o.slot(id)
		if g == nil {
			*f = append(*f, o.noSuchGPU(id))
			continue
		}
		for _, a := range g.holders {
			if !slices.ContainsFunc(holders, func(h ledger.Allocation) bool { return h.ID == a.ID }) {
				holders = append(holders, a)
			}
		}
		out := blocks[g.block].Get("out_of_service").Without(id)
		if status == Disabled {
			out = out.With(id, jsondoc.Str(cmp.Or(req.Reason, "no reason given")))
		}
		if blocks[g.block] = blocks[g.block].With("out_of_service", out); len(out.Members) == 0 {
			blocks[g.block] = blocks[g.block].Without("out_of_service")
		}
	}
	return holders, o.server.doc.With("gpus", jsondoc.List(blocks...))
}
