package jsondoc

import (
	"reflect"
	"slices"
	"strings"

	"github.com/berth/berth/core/internal/suggest"
	"github.com/berth/berth/core/reason"
)

// maxFaults keeps a refusal readable, and its cost in step with the input's size.
const maxFaults = 50

// Decode fills the Go value that into points at, by its json tags. Unlike encoding/json it refuses an
// unknown key and a key in the wrong case, and reports every fault with its pointer. Null leaves a zero value.
func Decode(v *Value, into any) error {
	d := decoder{fields: map[reflect.Type]*fieldSet{}}
	d.value(v, reflect.ValueOf(into).Elem(), nil)
	return reason.Err(d.faults)
}

// Reader is Decode for a type that is read often. It studies the type once, and is safe for concurrent use.
func Reader[T any]() func(v *Value, into *T) error {
	known := map[reflect.Type]*fieldSet{}
	var study func(t reflect.Type)
	study = func(t reflect.Type) {
		if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			study(t.Elem())
		} else if t.Kind() == reflect.Struct {
			for _, index := range fieldsOf(known, t).index {
				study(t.FieldByIndex(index).Type)
			}
		}
	}
	study(reflect.TypeFor[T]())
	return func(v *Value, into *T) error {
		d := decoder{fields: known}
		d.value(v, reflect.ValueOf(into).Elem(), nil)
		return reason.Err(d.faults)
	}
}

// Unmarshaler is a type that reads itself from a tree, which spares Decode a second parse.
type Unmarshaler interface {
	UnmarshalTree(v *Value) error
}

type decoder struct {
	faults []reason.Reason
	fields map[reflect.Type]*fieldSet
}

// path is a JSON Pointer that is only spelled out for a fault.
type path struct {
	parent *path
	key    string
	index  int
}

func (p *path) String() string {
	switch {
	case p == nil:
		return ""
	case p.index >= 0:
		return Index(p.parent.String(), p.index)
	}
	return Pointer(p.parent.String(), p.key)
}

func (d *decoder) fault(at *path, code reason.Code, problem string) {
	if len(d.faults) < maxFaults {
		pointer := at.String()
		name := strings.TrimPrefix(pointer, "/")
		if name == "" {
			name = "the input"
		}
		d.faults = append(d.faults, reason.New(code, "%s %s", name, problem).At(pointer))
	}
}

func (d *decoder) value(v *Value, into reflect.Value, at *path) {
	if !v.Given() || d.custom(v, into, at) {
		return
	}
	var want string
	var ok bool
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.value(v, into.Elem(), at)
		return
	case reflect.String:
		want, ok = String.String(), v.Is(String)
		into.SetString(v.Str())
	case reflect.Bool:
		want, ok = Bool.String(), v.Is(Bool)
		into.SetBool(v.True())
	case reflect.Int, reflect.Int32, reflect.Int64:
		n, whole := v.Int()
		want, ok = "a whole number", whole && !into.OverflowInt(int64(n))
		into.SetInt(int64(n))
	case reflect.Float64:
		f, finite := v.Float()
		want, ok = "a finite number", finite
		into.SetFloat(f)
	case reflect.Slice:
		want, ok = Array.String(), v.Is(Array)
		into.Set(reflect.MakeSlice(into.Type(), len(v.Items), len(v.Items)))
		for i, item := range v.Items {
			d.value(item, into.Index(i), &path{parent: at, index: i})
		}
	case reflect.Map:
		want, ok = Object.String(), v.Is(Object)
		into.Set(reflect.MakeMap(into.Type()))
		for _, m := range v.Members {
			element := reflect.New(into.Type().Elem()).Elem()
			d.value(m.Value, element, &path{at, m.Key, -1})
			into.SetMapIndex(reflect.ValueOf(m.Key).Convert(into.Type().Key()), element)
		}
	case reflect.Struct:
		want, ok = Object.String(), v.Is(Object)
		d.object(v, into, at)
	default:
		panic("jsondoc: cannot decode into " + into.Type().String())
	}
	if !ok {
		d.fault(at, reason.InvalidField, "must be "+want)
	}
}

// custom lets a type that knows how read itself, and reports whether it did.
func (d *decoder) custom(v *Value, into reflect.Value, at *path) bool {
	var err error
	switch self := into.Addr().Interface().(type) {
	case *Value:
		*self = *v
	case Unmarshaler:
		err = self.UnmarshalTree(v)
	case interface{ UnmarshalJSON([]byte) error }:
		err = self.UnmarshalJSON(Style{}.Append(nil, v))
	default:
		return false
	}
	if err != nil {
		d.fault(at, reason.InvalidField, "cannot be read: "+err.Error())
	}
	return true
}

func (d *decoder) object(v *Value, into reflect.Value, at *path) {
	fields := fieldsOf(d.fields, into.Type())
	for _, m := range v.Members {
		here := &path{at, m.Key, -1}
		if index, known := fields.index[m.Key]; known {
			d.value(m.Value, into.FieldByIndex(index), here)
		} else if len(d.faults) < maxFaults {
			d.fault(here, reason.UnknownField, "is not a known field"+suggest.Hint(m.Key, fields.names))
		}
	}
}

type fieldSet struct {
	names []string
	index map[string][]int
}

func fieldsOf(known map[reflect.Type]*fieldSet, t reflect.Type) *fieldSet {
	if known[t] == nil {
		known[t] = &fieldSet{index: map[string][]int{}}
		known[t].add(t, nil)
	}
	return known[t]
}

func (s *fieldSet) add(t reflect.Type, prefix []int) {
	for i := range t.NumField() {
		field := t.Field(i)
		index := slices.Concat(prefix, []int{i})
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "":
			s.add(field.Type, index)
		case name != "" && name != "-":
			s.names = append(s.names, name)
			s.index[name] = index
		}
	}
}
