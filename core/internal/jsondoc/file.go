package jsondoc

import "github.com/berth/berth/core/internal/text"

// ReadFile is ParseStored for the bytes of a file, in any encoding that berth reads.
func ReadFile(data []byte) (*Value, error) {
	s, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	return ParseStored(s)
}

// File lays a value out as the Python tool lays out its files.
func File(v *Value) []byte {
	return append(Style{Indent: "  ", SortKeys: true, ASCII: true}.Append(nil, v), '\n')
}
