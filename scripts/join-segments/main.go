// Command join-segments rewrites a WebAssembly module with all its data in one segment.
//
// Go's linker leaves out every run of zeros, and so writes up to 100,000 segments. Their addresses do not compress,
// while the zeros do: joined, the gzipped module is 7% smaller.
package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
)

// These are from the binary format, https://webassembly.github.io/spec/core/binary/modules.html.
const (
	preamble         = "\x00asm\x01\x00\x00\x00"
	dataSection      = 11
	dataCountSection = 12
	// activeAtConstant starts a segment that is copied into memory 0 at an i32.const, and end follows that.
	activeAtConstant = "\x00\x41"
	end              = 0x0b
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: join-segments IN.wasm OUT.wasm")
	}
	module, err := os.ReadFile(os.Args[1])
	if err == nil {
		module, err = rewrite(module)
	}
	if err == nil {
		err = os.WriteFile(os.Args[2], module, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func rewrite(module []byte) ([]byte, error) {
	sections, isModule := bytes.CutPrefix(module, []byte(preamble))
	if !isModule {
		return nil, errors.New("this is no WebAssembly module")
	}
	out := []byte(preamble)
	for in := bytes.NewBuffer(sections); in.Len() > 0; {
		id := in.Next(1)[0]
		content, err := readVector(in)
		switch {
		case err != nil:
		case id == dataCountSection:
			err = errors.New("the code refers to segments by number")
		case id == dataSection:
			content, err = join(bytes.NewBuffer(content))
		}
		if err != nil {
			return nil, fmt.Errorf("section %d: %w", id, err)
		}
		out = appendVector(append(out, id), content)
	}
	return out, nil
}

// join takes a data section, and gives one whose only segment fills memory from address 0.
func join(in *bytes.Buffer) ([]byte, error) {
	count, err := binary.ReadUvarint(in)
	if err != nil {
		return nil, err
	}
	var memory []byte
	for range count {
		isActive := string(in.Next(len(activeAtConstant))) == activeAtConstant
		address, err := binary.ReadUvarint(in) // it is signed, but never negative
		if err != nil || !isActive || !slices.Equal(in.Next(1), []byte{end}) {
			return nil, errors.New("a segment is not laid out as Go's linker does")
		}
		data, err := readVector(in)
		if err != nil {
			return nil, err
		}
		missing := max(0, int(address)+len(data)-len(memory))
		memory = append(memory, make([]byte, missing)...)
		copy(memory[address:], data)
	}
	const oneSegment, atZero = "\x01", "\x00"
	return appendVector(append([]byte(oneSegment+activeAtConstant+atZero), end), memory), nil
}

func readVector(in *bytes.Buffer) ([]byte, error) {
	size, err := binary.ReadUvarint(in)
	if err != nil || size > uint64(in.Len()) {
		return nil, io.ErrUnexpectedEOF
	}
	return in.Next(int(size)), nil
}

func appendVector(out, content []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(content))), content...)
}
