package capture

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/berth/berth/core/internal/sensitive"
)

// Process is one that has a GPU open.
type Process struct {
	// GPU is the index of its card. Instance is that of its Slice, if it is known to be on one.
	GPU      int    `json:"gpu"`
	Instance string `json:"instance,omitempty"`
	PID      int    `json:"pid"`
	// Name is the program's, without its folder or its arguments.
	Name   string   `json:"name,omitempty"`
	User   string   `json:"user,omitempty"`
	MemMiB *float64 `json:"mem_mib"`
	// Graphics is set for one that only draws, such as a desktop.
	Graphics bool `json:"graphics,omitempty"`

	// hidden is set when the tool could not find the pid on its own machine, as in a container.
	// Whoever has that pid there is someone else.
	hidden bool
}

// processCells are a process as printed.
type processCells struct{ pid, command, memory, kind, gpuInstance, computeInstance string }

func (c processCells) process(gpu int) (Process, bool) {
	pid, err := strconv.ParseUint(strings.TrimSpace(c.pid), 10, 31)
	command := strings.TrimSpace(c.command)
	p := Process{
		GPU: gpu, Instance: instance(c.gpuInstance, c.computeInstance), PID: int(pid),
		Graphics: onlyDraws(strings.TrimSpace(c.kind), command),
		hidden:   command == "" || command == "-" || absent(command),
	}
	if !p.hidden {
		p.Name = programName(command)
	}
	if mib, ok := memory(c.memory, ""); ok {
		p.MemMiB = mib
	}
	return p, err == nil && pid > 0
}

// onlyDraws goes by the type that nvidia-smi gives a process. On Windows, every program with a window has C+G.
func onlyDraws(kind, command string) bool {
	isWindowsApp := kind == "C+G" && strings.HasSuffix(strings.ToLower(command), ".exe")
	return kind == "G" || isWindowsApp
}

func instance(gpuInstance, computeInstance string) string {
	gpuInstance, computeInstance = strings.TrimSpace(gpuInstance), strings.TrimSpace(computeInstance)
	if !isDigits(gpuInstance) || !isDigits(computeInstance) {
		return ""
	}
	return gpuInstance + "/" + computeInstance
}

const maxNameBytes = 64

// programName is "" where it cannot be told from an argument, which may be a secret. Some programs put their
// whole command line in place of their name, and a table shows only the end of a long one.
func programName(command string) string {
	isCut := strings.HasPrefix(command, "...")
	showsNoPath := strings.ContainsAny(command, " =") || !strings.Contains(command, "/")
	if folder := strings.LastIndexByte(command, '\\'); folder >= 0 && strings.HasSuffix(command, ".exe") {
		command = command[folder+1:]
	} else if isCut && showsNoPath {
		return ""
	} else {
		command, _, _ = strings.Cut(command, " ")
	}
	name := command[strings.LastIndexAny(command, `/\`)+1:]
	// The whole word is checked too, since its end may be the end of a secret that has a slash in it.
	holdsSecret := sensitive.Redact(name) != name || !strings.HasSuffix(sensitive.Redact(command), name)
	if len(name) > maxNameBytes || holdsSecret || strings.Contains(command, "=") || !isPlainName(name) {
		return ""
	}
	return name
}

// isPlainName tells a program's name from a title that carries values, such as user:password@host.
// Ray and vLLM part a title with two colons, and a server ends its first word with one.
func isPlainName(name string) bool {
	name = strings.ReplaceAll(strings.TrimSuffix(name, ":"), "::", ".")
	return !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-+ ", r)
	})
}
