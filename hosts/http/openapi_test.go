package http

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/remote"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/hosts/internal/opschema"
	"github.com/berth/berth/hosts/internal/service"
	"github.com/berth/berth/hosts/internal/tokens"
	"github.com/berth/berth/internal/testkit"
	"github.com/berth/berth/schemas"
)

type object = map[string]any

func content(mediaType string, schema any) object { return object{mediaType: object{"schema": schema}} }

func operation(r route, components object) object {
	named := func(name string, schema any) object {
		components[name] = schema
		return object{"$ref": "#/components/schemas/" + name}
	}
	ok := object{"description": "Done", "content": content("application/json", object{"type": "object"})}
	o := object{
		"summary":     r.summary,
		"operationId": strings.ToLower(r.method) + strings.NewReplacer("/v1", "", "/", "_", ".", "_").Replace(r.path),
		"description": "Needs the role " + tokens.Roles[r.access] + " or above.",
		"responses":   object{"200": ok, "default": object{"$ref": "#/components/responses/problem"}},
	}
	switch {
	case r.public:
		o["security"], o["description"] = []any{}, "Needs no token."
	case r.path == "/metrics":
		ok["content"] = content("text/plain", object{"type": "string"})
	case r.path == "/v1/events":
		ok["content"] = content("text/event-stream", object{"type": "string"})
	case r.path == remote.StorePath:
		ok["content"] = content("application/octet-stream", object{"type": "string"})
	case r.path == remote.TokensPath && r.method == http.MethodPost:
		o["requestBody"] = object{"content": content("application/json",
			opschema.Request(reflect.TypeFor[tokens.Request]()))}
	case r.path == remote.RevokePath:
		request := opschema.Request(reflect.TypeFor[placement.RevokeRequest]())
		o["requestBody"] = object{"content": content("application/json", request)}
	case r.path == "/v1/engine":
		o["requestBody"] = object{
			"required": true,
			"content":  content("application/json", object{"type": "object", "required": []string{"version", "op"}}),
		}
	case r.op == nil:
	case r.method == http.MethodPost:
		o["requestBody"] = object{
			"content": content("application/json", named(r.op.Name+"_request", opschema.Request(r.op.Request))),
		}
		if r.op.Is(core.Idempotent) {
			o["parameters"] = []object{
				{
					"name":        "Idempotency-Key",
					"in":          "header",
					"description": "Stands for request_id.",
					"schema":      object{"type": "string"},
				},
			}
		}
	default:
		request, parameters := opschema.Request(r.op.Request), []object{}
		for _, name := range slices.Sorted(maps.Keys(request.Properties)) {
			if field := request.Properties[name]; field.Properties == nil &&
				(field.Items == nil || field.Items.Type == "string") {
				parameters = append(parameters, object{
					"name": name, "in": "query", "required": slices.Contains(request.Required, name), "schema": field,
				})
			}
		}
		o["parameters"] = parameters
	}
	if r.op != nil {
		ok["content"] = content("application/json", named(r.op.Name+"_result", opschema.Result(r.op.Result)))
		ok["headers"] = object{"Berth-Warning": object{"$ref": "#/components/headers/warning"}}
	}
	return o
}

func TestOpenAPIDescribesTheRoutes(t *testing.T) {
	paths, components := map[string]object{}, object{}
	for _, r := range (&server{Config: Config{Service: &service.Service{}}}).routes() {
		if paths[r.path] == nil {
			paths[r.path] = object{}
		}
		paths[r.path][strings.ToLower(r.method)] = operation(r, components)
	}
	want, err := json.MarshalIndent(object{
		"openapi": "3.1.0", "paths": paths, "security": []object{{"bearer": []any{}}},
		"info": object{
			"title":       "berth",
			"version":     fmt.Sprint(core.Version),
			"description": "With Accept: " + remote.AnswerType + ", an operation's body is {result, warnings, notes}.",
		},
		"components": object{
			"schemas": components, "securitySchemes": object{"bearer": object{"type": "http", "scheme": "bearer"}},
			"headers": object{
				"warning": object{
					"description": "A code and a quoted message, for each of the first ten warnings.",
					"schema":      object{"type": "string"},
				},
			},
			"responses": object{
				"problem": object{
					"description": "A refusal or a failure, as in RFC 9457",
					"content": content(
						"application/problem+json",
						opschema.Result(reflect.TypeFor[remote.Problem]()),
					),
				},
			},
		},
	}, "", " ")
	require.NoError(t, err)
	if os.Getenv("BERTH_UPDATE") != "" {
		testkit.Write(t, testkit.Root("schemas", "openapi.json"), string(want)+"\n")
		t.Skip("written")
	}
	require.True(t, string(want)+"\n" == schemas.OpenAPI, "schemas/openapi.json is out of date; run `make generate`")
}
