package jsondoc

import (
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/berth/berth/core/internal/order"
)

// Encode writes a Go value on one line by its json tags, as encoding/json would, which costs the WASM module
// 60 KB more. It knows omitempty and omitzero, and fails only on a number that is not finite.
func Encode[T any](value T) ([]byte, error) {
	e := encoder{fields: map[reflect.Type]*fieldSet{}}
	e.value(reflect.ValueOf(&value).Elem())
	return e.out, e.err
}

// From turns a Go value into a tree. It is for the core's own types once their input is validated;
// one that does not encode is a bug, and panics.
func From[T any](value T) *Value {
	data, err := Encode(value)
	if err != nil {
		panic("jsondoc: " + err.Error())
	}
	v, _ := ParseOwn(string(data))
	return v
}

type marshaler interface{ MarshalJSON() ([]byte, error) }

type encoder struct {
	out    []byte
	err    error
	fields map[reflect.Type]*fieldSet
}

func (e *encoder) value(v reflect.Value) {
	kind := v.Kind()
	if kind == reflect.Pointer && v.IsNil() {
		e.out = append(e.out, "null"...)
		return
	}
	if kind > reflect.Float64 && kind != reflect.String && v.Type().Implements(reflect.TypeFor[marshaler]()) {
		data, err := v.Interface().(marshaler).MarshalJSON()
		e.out, e.err = append(e.out, data...), errors.Join(e.err, err)
		return
	}
	switch kind {
	case reflect.Pointer:
		e.value(v.Elem())
	case reflect.String:
		e.out = Style{}.quote(e.out, v.String())
	case reflect.Bool:
		e.out = strconv.AppendBool(e.out, v.Bool())
	case reflect.Int, reflect.Int64:
		e.out = strconv.AppendInt(e.out, v.Int(), 10)
	case reflect.Float64:
		if f := v.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
			e.err = errors.New("a number is not finite")
		}
		e.out = strconv.AppendFloat(e.out, v.Float(), 'f', -1, 64)
	case reflect.Slice, reflect.Map:
		e.collection(v)
	case reflect.Struct:
		e.object(v)
	default:
		panic("jsondoc: cannot encode " + v.Type().String())
	}
}

func (e *encoder) comma(start int) {
	if len(e.out) > start {
		e.out = append(e.out, ',')
	}
}

func (e *encoder) member(start int, key string, v reflect.Value) {
	e.comma(start)
	e.out = append(Style{}.quote(e.out, key), ':')
	e.value(v)
}

func (e *encoder) collection(v reflect.Value) {
	start := len(e.out) + 1
	switch {
	case v.IsNil():
		e.out = append(e.out, "null"...)
	case v.Kind() == reflect.Slice:
		e.out = append(e.out, '[')
		for i := range v.Len() {
			e.comma(start)
			e.value(v.Index(i))
		}
		e.out = append(e.out, ']')
	default:
		e.out = append(e.out, '{')
		for _, key := range order.By(v.MapKeys(), func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) }) {
			e.member(start, key.String(), v.MapIndex(key))
		}
		e.out = append(e.out, '}')
	}
}

func (e *encoder) object(v reflect.Value) {
	e.out = append(e.out, '{')
	start, fields := len(e.out), fieldsOf(e.fields, v.Type())
	for i, name := range fields.names {
		field := v.FieldByIndex(fields.index[name])
		empty := field.IsZero() || fields.options[i] == "omitempty" && (field.Kind() == reflect.Slice || field.Kind() == reflect.Map) && field.Len() == 0
		if !empty || fields.options[i] == "" {
			e.member(start, name, field)
		}
	}
	e.out = append(e.out, '}')
}
