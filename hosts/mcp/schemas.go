package mcp

import (
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/internal/opschema"
)

// An agent pays for the list of tools in each conversation, so the schemas say only what it cannot see in a result.

// inputSchema lacks the fields that the host fills in itself.
func inputSchema(op core.Info, ownFields []string) *jsonschema.Schema {
	s := opschema.Request(op.Request)
	s.PropertyOrder, s.AdditionalProperties = nil, nil // a field that is not known is refused all the same
	for _, name := range ownFields {
		delete(s.Properties, name)
	}
	s.Required = slices.DeleteFunc(s.Required, func(name string) bool { return s.Properties[name] == nil })
	for name, field := range s.Properties {
		// Null stands for a field that is left out.
		if i := slices.Index(field.Types, "null"); i >= 0 && len(field.Types) == 2 {
			field.Type, field.Types = field.Types[1-i], nil
		}
		if field.Properties != nil {
			s.Properties[name] = &jsonschema.Schema{Type: "object", Description: field.Description}
		}
	}
	if marker, ok := reflect.Zero(op.Request).Interface().(interface{ markRequired(*jsonschema.Schema) }); ok {
		marker.markRequired(s)
	}
	return s
}

// outputSchema has only the fields that every result has and that cannot be null, with their types.
func outputSchema(op core.Info) *jsonschema.Schema {
	whole := opschema.Result(op.Result)
	s := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	for _, name := range whole.Required {
		if kind := whole.Properties[name].Type; kind != "" {
			s.Properties[name] = &jsonschema.Schema{Type: kind}
		}
	}
	return s
}
