package http

import (
	"bytes"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/blob"
	"github.com/berth/berth/core/reason"
)

// requestOf reads an operation's request from the query of a GET, or the body of a POST.
func requestOf(r *http.Request, op core.Info, body []byte) (req core.JSON, err error) {
	switch {
	case r.Method != http.MethodPost:
		return fromQuery(r.URL.RawQuery, op.Request)
	case r.URL.RawQuery != "":
		return nil, reason.Refuse(reason.InvalidField, "a POST takes its fields in the body, not in the query")
	case len(body) == 0:
		body = []byte("{}")
	}
	req, err = core.ParseJSON(body)
	if err != nil {
		return nil, err
	}
	if op.Is(core.BareBody) {
		if only := jsonName(op.Request.Field(0)); req.Get(only) == nil {
			return core.Tree(map[string]blob.Bytes{only: body}), nil
		}
	}
	if !bytes.HasPrefix(bytes.TrimLeft(body, " \t\r\n\uFEFF"), []byte("{")) {
		return nil, reason.Refuse(reason.InvalidField, "the body must be a JSON object in UTF-8")
	}
	// The key becomes the request's id, which the ledger keeps, so it holds across replicas and restarts.
	if key := strings.Trim(r.Header.Get("Idempotency-Key"), `"`); key != "" && op.Is(core.Idempotent) &&
		req.Get("request_id").Str() == "" {
		req = req.With("request_id", core.Tree(key))
	}
	return req, nil
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

// fromQuery gives each parameter the type of its field. What does not fit is left as text, for the core to refuse.
func fromQuery(query string, request reflect.Type) (core.JSON, error) {
	values, err := url.ParseQuery(query)
	if err != nil || len(values) > 100 {
		return nil, reason.Refuse(reason.Syntax, "the query cannot be read")
	}
	kinds := map[string]reflect.Kind{}
	for _, field := range reflect.VisibleFields(request) {
		name := jsonName(field)
		kinds[name] = field.Type.Kind()
		if kinds[name] == reflect.Pointer {
			kinds[name] = field.Type.Elem().Kind()
		}
	}
	req := core.Tree(core.Nothing{})
	for _, name := range slices.Sorted(maps.Keys(values)) {
		given := values[name]
		value := core.Tree(given[0])
		switch kind := kinds[name]; {
		case name == "by":
			value = core.Tree(strings.Split(strings.Join(given, ","), ","))
		case kind == reflect.Slice || len(given) > 1:
			value = core.Tree(given)
		case kind != reflect.String:
			if parsed, err := core.ParseJSON([]byte(given[0])); err == nil {
				value = parsed
			}
		}
		req = req.With(name, value)
	}
	return req, nil
}
