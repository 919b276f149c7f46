// Package capture reads what GPU and Slurm tools print.
package capture

import (
	"strings"

	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/internal/text"
	"github.com/berth/berth/core/reason"
)

// MaxBytes is the size of the largest capture that is read.
const MaxBytes = 16 << 20

// Why a capture is refused, or read with a warning.
const (
	// Unreadable is a capture in no known format, or one that cannot be read without guessing.
	Unreadable reason.Code = "capture_unreadable"
	// NoGPU is a capture that lists no GPU.
	NoGPU reason.Code = "capture_no_gpu"
	// ToolError is a capture in which the tool reports its own failure.
	ToolError reason.Code = "capture_tool_error"
)

// Vendor is who made a GPU.
type Vendor string

// The vendors whose tools are read.
const (
	NVIDIA Vendor = "nvidia"
	AMD    Vendor = "amd"
)

// Capture is what some tools showed at one time: GPUs of one machine, or nodes of a Slurm cluster.
type Capture struct {
	Format string  `json:"format"`
	Vendor Vendor  `json:"vendor,omitempty"`
	GPUs   []GPU   `json:"gpus,omitempty"`
	Slices []Slice `json:"slices,omitempty"`
	// Processes is nil when the capture does not list them, and empty when it lists none.
	Processes []Process `json:"processes,omitempty"`
	// Accounts are names that the machine is known to have for its users.
	Accounts   []string        `json:"accounts,omitempty"`
	Nodes      []Node          `json:"nodes,omitempty"`
	Partitions []Partition     `json:"partitions,omitempty"`
	Warnings   []reason.Reason `json:"warnings,omitempty"`
}

// GPU is one card. A figure that the capture does not give is nil, and a text is empty.
type GPU struct {
	Index    int      `json:"index"`
	UsedMiB  *float64 `json:"used_mib"`
	TotalMiB *float64 `json:"total_mib"`
	Util     *float64 `json:"util"`
	MIG      bool     `json:"mig,omitempty"`
	// Name is the product's. One that a table has cut ends in three dots.
	Name string `json:"name,omitempty"`
	UUID string `json:"uuid,omitempty"`
	// RuntimeID is what ROCm's runtime calls the card, which it does not number as its tools do.
	RuntimeID string `json:"runtime_id,omitempty"`
	// Fault is why the card can take no work.
	Fault string `json:"fault,omitempty"`
	// Exclusive is set for a card that takes one process at a time.
	Exclusive bool `json:"exclusive,omitempty"`
}

// Slice is a MIG device.
type Slice struct {
	// GPU is the index of its card, and Index its number on that card.
	GPU      int      `json:"gpu"`
	Index    int      `json:"index"`
	UUID     string   `json:"uuid,omitempty"`
	Profile  string   `json:"profile,omitempty"`
	UsedMiB  *float64 `json:"used_mib"`
	TotalMiB *float64 `json:"total_mib"`
	// Instance is the ids of its GPU instance and compute instance, such as "2/0".
	Instance string `json:"instance,omitempty"`
}

// A format recognises its captures and reads them. The first that recognises one decides.
var formats = [...]struct {
	name   string
	vendor Vendor
	is     func(text string) bool
	read   func(text string) (Capture, error)
}{
	{"nvidia-xml", NVIDIA, has("<nvidia_smi_log"), readXML},
	{"amd-json", AMD, isJSON, readAMD},
	{"nvidia-query", NVIDIA, has("FB Memory Usage", "NVSMI LOG"), readQuery},
	{"nvidia-table", NVIDIA, has("| NVIDIA-SMI", "GPU-Util", "MiB |"), readTable},
	{"amd-text", AMD, isAMDText, readAMD},
	{"scontrol", "", has("NodeName="), readScontrol},
	{"sinfo", "", isSinfo, readSinfo},
	{"nvidia-csv", NVIDIA, has(""), readCSV},
}

func has(marks ...string) func(string) bool {
	return func(text string) bool {
		for _, mark := range marks {
			if strings.Contains(text, mark) {
				return true
			}
		}
		return false
	}
}

// Parse detects the format of a capture and reads it. What it cannot read without guessing, it refuses.
func Parse(data []byte) (Capture, error) {
	s, err := decode(data)
	if err != nil {
		return Capture{}, err
	}
	s, extra := setAside(s)
	var c Capture
	for _, f := range &formats {
		if f.is(s) {
			c, err = f.read(s)
			c.Format, c.Vendor = f.name, f.vendor
			break
		}
	}
	complaint := toolError(s)
	switch empty := len(c.GPUs)+len(c.Nodes) == 0; {
	case empty && complaint != "":
		return Capture{}, reason.Refuse(ToolError,
			"the capture holds an error, not GPUs: %q; mend that and capture again", complaint)
	case err != nil:
		return Capture{}, err
	case empty && extra.processes != nil:
		return Capture{}, unreadable(0, "this is a list of processes, not of GPUs", NVIDIASMI())
	case empty && c.Vendor == "":
		return Capture{}, reason.New(NoGPU, "no node in the capture has a GPU").
			WithHint("capture them with: " + Sinfo().String()).Refusal()
	case empty:
		return Capture{}, reason.New(NoGPU, "the capture lists no GPU in a format that berth reads").
			WithHint("capture them with: " + NVIDIASMI().String()).Refusal()
	case complaint != "":
		c.Warnings = append(c.Warnings, reason.New(ToolError, "the capture also holds an error: %q", complaint))
	}
	extra.addTo(&c)
	c.dropRepeatedUUIDs()
	return c, nil
}

// dropRepeatedUUIDs forgets UUIDs that tell no card from another, as when they were blanked before sharing.
func (c *Capture) dropRepeatedUUIDs() {
	cards := map[string]int{}
	for _, g := range c.GPUs {
		cards[g.UUID]++
	}
	for i, g := range c.GPUs {
		if cards[g.UUID] > 1 {
			c.GPUs[i].UUID = ""
		}
	}
}

// decode gives text with LF line ends, and without the colours and no-break spaces that pasting brings.
func decode(data []byte) (string, error) {
	if len(data) > MaxBytes {
		return "", reason.Refuse(reason.TooLarge,
			"the capture is larger than %d MiB; give one run of the tool, not a log", MaxBytes>>20)
	}
	s := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\uFEFF", "").Replace(text.Repair(data))
	var plain strings.Builder
	for {
		before, after, found := strings.Cut(s, "\x1b[")
		plain.WriteString(before)
		if !found {
			return plain.String(), nil
		}
		s = strings.TrimLeft(after, "0123456789;?")
		if s != "" && s[0] < 0x80 {
			s = s[1:]
		}
	}
}

func toolError(s string) string {
	isError := has("Failed to initialize NVML", "NVIDIA-SMI has failed",
		"Unable to determine the device handle", "No devices were found", "GPU is lost",
		"command not found", ": not found", "is not recognized as", "is not a valid field", "Permission denied (",
		"ssh: ", "Unable to contact slurm",
		"sinfo: error", "sinfo: fatal", "scontrol: error", "sacct: error",
		"accounting storage is disabled", "Driver not initialized")
	if !isError(s) {
		return ""
	}
	for line := range strings.Lines(s) {
		if isError(line) {
			return excerpt(line)
		}
	}
	return ""
}

func excerpt(line string) string {
	line = sensitive.Redact(strings.TrimSpace(line[:min(len(line), 1024)]))
	return strings.ToValidUTF8(line[:min(len(line), 160)], "")
}

// unreadable refuses a line, and names the command whose output is always readable.
func unreadable(line int, problem string, instead Command) error {
	why := reason.New(Unreadable, "%s", problem)
	why.Line = line
	why.Hint = "capture again with: " + instead.String()
	return reason.Refusal{why}
}
