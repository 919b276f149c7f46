// Package opschema describes the core's requests and results in JSON Schema, for OpenAPI and MCP.
package opschema

import (
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Request is the schema of a type that berth reads, which takes no unknown field.
func Request(t reflect.Type) *jsonschema.Schema {
	document := func(description string, types ...string) *jsonschema.Schema {
		// MCP wants the type of a tool's result to be "object", and not a list of that one word.
		if len(types) == 1 {
			return &jsonschema.Schema{Description: description, Type: types[0]}
		}
		return &jsonschema.Schema{Description: description, Types: types}
	}
	entry, _ := jsonschema.For[ledger.Fields](nil)
	for name, field := range entry.Properties {
		if name == "gpu_ids" || name == "gpu_type" || name == "job_id" || name == "run_id" || name == "reason" ||
			name == "outcome" {
			*field = jsonschema.Schema{Description: "As its writer gave it; may be null"}
		}
	}
	entry.Description = "A ledger entry; see ledger-entry.schema.json"
	entry.AdditionalProperties = nil
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[blob.Bytes](): document(
			`A file's content: its text, its JSON, or {"base64": …}`, "string", "object", "array"),
		reflect.TypeFor[core.JSON]().Elem(): document("A resource record; see resource-0.3.schema.json", "object"),
		reflect.TypeFor[placement.Server](): document("A server; see server.schema.json", "object"),
		reflect.TypeFor[placement.Registered](): document(
			"The stored server, or list of servers; see server.schema.json", "object", "array"),
		reflect.TypeFor[ledger.Entry](): entry,
	}})
	if err != nil {
		panic(err) // a type that no schema describes is a bug, and a test builds them all
	}
	return schema
}

// Result is the schema of a type that berth writes, to which a later release may add fields.
func Result(t reflect.Type) *jsonschema.Schema { return opened(Request(t)) }

func opened(s *jsonschema.Schema) *jsonschema.Schema {
	if s != nil {
		if s.Properties != nil {
			s.AdditionalProperties = nil
		}
		for _, property := range s.Properties {
			opened(property)
		}
		opened(s.Items)
	}
	return s
}
