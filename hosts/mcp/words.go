package mcp

import (
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// A tool takes what an agent knows from the command line: gpus for gpu_count, and a duration such as 2h for seconds.

// durations are the fields that take one, with what each is.
var durations = []struct{ name, meaning string }{
	{"for", "How long"},
	{"wait_seconds", "How long to wait in the queue"},
	{"max_age", "How long a snapshot is fresh"},
	{"idle_after", "How long idle GPUs may be held"},
	{"restart_cost", "The work that a stopped job loses"},
}

// inAgentsWords changes the schema of a request to that of a tool's input.
func inAgentsWords(s *jsonschema.Schema) {
	if count := s.Properties["gpu_count"]; count != nil {
		s.Properties["gpus"] = count
		delete(s.Properties, "gpu_count")
	}
	for _, d := range durations {
		if s.Properties[d.name] != nil {
			s.Properties[d.name] = &jsonschema.Schema{Type: "string", Description: d.meaning + ", such as 90s or 2h"}
		}
	}
}

// asRequest is a tool's input in the core's own words, which pass as they are.
func asRequest(input core.JSON) (core.JSON, error) {
	if gpus := input.Get("gpus"); gpus != nil && input.Get("gpu_count") == nil {
		input = input.Without("gpus").With("gpu_count", gpus)
	}
	for _, d := range durations {
		if text := input.Get(d.name).Str(); text != "" {
			seconds, err := placement.ParseDuration(text)
			if err != nil {
				return nil, reason.Refuse(reason.InvalidField, "%s takes a duration such as 90s, 2h or 1d", d.name)
			}
			input = input.With(d.name, core.Tree(seconds))
		}
	}
	return input, nil
}

// jobFields are the tools that running jobs needs, each with the fields that it is offered with.
var jobFields = map[string][]string{
	"status":    {"mine", "server"},
	"recommend": {"gpus", "gpu_type", "min_mem_gb", "share_gb", "for", "tags", "here", "soonest"},
	"allocate": {
		"pkg", "exp", "gpus", "gpu_type", "min_mem_gb", "share_gb", "for", "tags", "here", "server",
		"wait_seconds", "request_id",
	},
	"environment": {"alloc_id"},
	"link":        {"alloc_id", "pid", "job_id"},
	"extend":      {"alloc_id", "for"},
	"release":     {"alloc_id", "outcome"},
	"stop":        {"job_id"},
}

func keepOnly(s *jsonschema.Schema, fields []string) {
	maps.DeleteFunc(s.Properties,
		func(name string, _ *jsonschema.Schema) bool { return !slices.Contains(fields, name) })
}
