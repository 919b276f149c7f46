package jsondoc

import (
	"bytes"
	"encoding/json"
)

// Encode writes a Go value on one line. Unlike json.Marshal it leaves <, > and & as they are.
func Encode[T any](value T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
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
