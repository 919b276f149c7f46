package placement

import (
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/internal/jsondoc"
)

// RegisterRequest adds servers, or replaces those of the same names.
type RegisterRequest struct {
	Servers blob.Bytes `json:"servers" jsonschema:"A server, a list of servers, or the text of a file that holds either"`
}

// Registered is the stored servers. Its JSON is one server or a list, whichever was given.
type Registered struct {
	Servers []Server
	// Single is set if one server was given, and not a list.
	Single bool
}

// MarshalJSON implements json.Marshaler.
func (r Registered) MarshalJSON() ([]byte, error) {
	if r.Single {
		return r.Servers[0].MarshalJSON()
	}
	return jsondoc.From(r.Servers).MarshalJSON()
}

// UnmarshalJSON implements json.Unmarshaler.
func (r *Registered) UnmarshalJSON(data []byte) error {
	doc, err := jsondoc.ParseStored(string(data))
	*r = Registered{Single: doc.Is(jsondoc.Object)}
	if r.Single {
		doc = jsondoc.List(doc)
	}
	for _, item := range doc.Elements() {
		r.Servers = append(r.Servers, ServerOf(item))
	}
	return err
}

// ServiceRequest takes a server, or some of its GPUs, out of service or back in.
type ServiceRequest struct {
	Server string   `json:"server"`
	GPUIDs []string `json:"gpu_ids,omitempty" jsonschema:"Only these GPUs, not the whole server"`
	Reason string   `json:"reason,omitempty"`
}

// DiscoverRequest makes a server's entry from a capture. Of a server that is registered already, it renews the GPUs.
type DiscoverRequest struct {
	Name    string     `json:"name,omitempty" jsonschema:"Required, but for a capture of the caller's own machine"`
	Capture blob.Bytes `json:"capture" jsonschema:"The output of nvidia-smi, amd-smi, rocm-smi, sinfo or scontrol show node"`
	Kind    string     `json:"kind,omitempty" jsonschema:"local, ssh or slurm; the default follows from the capture"`
	Host    string     `json:"host,omitempty"`
	// Here is set when the capture is of the caller's own machine.
	Here  *Machine `json:"here,omitempty"`
	Apply bool     `json:"apply,omitempty" jsonschema:"Register it; without it nothing changes"`
}

// EditRequest changes some of a server's fields, and leaves the rest.
type EditRequest struct {
	Server     string            `json:"server"`
	AddTags    []string          `json:"add_tags,omitempty"`
	RemoveTags []string          `json:"remove_tags,omitempty"`
	Set        map[string]string `json:"set,omitempty" jsonschema:"Values as text, by a path such as notes, control.host or gpus.0.mem_gb"`
	Unset      []string          `json:"unset,omitempty" jsonschema:"Paths of fields to take out"`
	Since      float64           `json:"since,omitempty" jsonschema:"Unix seconds from which reports take its GPUs and resource_id as they now are"`
}

// RenameRequest gives a server another name.
type RenameRequest struct {
	Server string `json:"server"`
	To     string `json:"to"`
}

// RemoveRequest takes a server out of the registry.
type RemoveRequest struct {
	Server string `json:"server"`
}

// MaxRegistryBytes is the size of the largest registry, and of the largest input to register.
const MaxRegistryBytes = 16 << 20
