// Package schemas holds berth's published JSON Schemas and its OpenAPI file.
package schemas

import _ "embed" // for the directive below

// OpenAPI describes the HTTP API. `make generate` writes it from the table of operations.
//
//go:embed openapi.json
var OpenAPI string
