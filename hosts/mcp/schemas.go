package mcp

import (
	"cmp"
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
		s.Properties[name] = shallow(field)
		if op.Is(core.BareBody) {
			s.Properties[name].Type = "object" // its one field is a document of JSON
		}
	}
	inAgentsWords(s)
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
		if field := whole.Properties[name]; field.Type != "" {
			s.Properties[name] = shallow(&jsonschema.Schema{Type: field.Type, Items: field.Items})
		}
	}
	return s
}

// shallow is a field's schema without the fields within it. It has one type, and an array says of what,
// since some clients reject any other. Null stands for a field that is left out.
func shallow(field *jsonschema.Schema) *jsonschema.Schema {
	types := slices.DeleteFunc(slices.Clone(field.Types), func(kind string) bool { return kind == "null" })
	s := &jsonschema.Schema{Type: cmp.Or(field.Type, cmp.Or(types...), "string"), Description: field.Description}
	if s.Type == "array" {
		s.Items = shallow(cmp.Or(field.Items, &jsonschema.Schema{Type: "object"}))
		s.Items.Description = ""
	}
	return s
}
