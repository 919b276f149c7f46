package capture

import (
	"strings"

	"github.com/berth/berth/core/reason"
)

// A report is `nvidia-smi -q`, as text or XML. It has no index: its GPUs come in bus order, as indices do.
type report struct {
	gpus     []cells
	attached int
}

// set takes a figure by its path below a GPU. MIG devices have the same figures further down, and are left out.
func (r *report) set(section, name, value string) {
	if len(r.gpus) == 0 {
		return
	}
	c := &r.gpus[len(r.gpus)-1]
	if value = strings.TrimSpace(value); value == "" || isDigits(value) {
		value = "?" // every figure has a unit, unless it was cut
	}
	switch section + "/" + name {
	case "FB Memory Usage/Total", "fb_memory_usage/total":
		c.total = value
	case "FB Memory Usage/Used", "fb_memory_usage/used":
		c.used = value
	case "FB Memory Usage/Free", "fb_memory_usage/free":
		c.free = value
	case "Utilization/Gpu", "Utilization/GPU", "utilization/gpu_util":
		c.util = value
	case "MIG Mode/Current", "mig_mode/current_mig":
		c.mig = value
	}
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func (r *report) capture() (c Capture, err error) {
	if len(r.gpus) > 0 && len(r.gpus) < r.attached {
		c.Warnings = reason.Of(unreadable(0, "the report shows only some of the attached GPUs, which are numbered from 0 here", NVIDIASMI()))
	}
	for i, figures := range r.gpus {
		g, ok := figures.gpu(i)
		if !ok || figures == (cells{}) {
			return Capture{}, unreadable(0, "a GPU's figures are missing or cut", NVIDIASMI())
		}
		c.GPUs = append(c.GPUs, g)
	}
	return c, nil
}

func readQuery(s string) (Capture, error) {
	var r report
	section, margin, indent := "", 0, 0
	for line := range strings.Lines(s) {
		content := strings.TrimSpace(line)
		depth := len(line) - len(strings.TrimLeft(line, " \t"))
		name, value, _ := strings.Cut(content, ":")
		switch name = strings.TrimSpace(name); {
		case content == "":
		case name == "Attached GPUs":
			r = report{}
			r.attached, _ = index(value)
		case strings.HasPrefix(name, "GPU 0000") && len(r.gpus) <= maxGPUs:
			r.gpus, margin, indent = append(r.gpus, cells{}), depth, 0
		case depth <= margin:
		case indent == 0 || depth <= indent:
			section, indent = content, depth
		default:
			r.set(section, name, value)
		}
	}
	// A report that ends before utilisation was cut there, and would show a busy GPU as free.
	if n := len(r.gpus); n > 0 && r.gpus[n-1].util == "" && (r.gpus[0].util != "" || strings.Contains(s, "Product Name")) {
		return Capture{}, unreadable(0, "the report ends early", NVIDIASMI())
	}
	return r.capture()
}

// readXML needs no more of XML than nvidia-smi writes: tags, and text in which figures have no entities.
func readXML(s string) (Capture, error) {
	var r report
	var path []string
	for s = s[strings.LastIndex(s, "<nvidia_smi_log"):]; len(path) < 100 && len(r.gpus) <= maxGPUs; {
		content, rest, _ := strings.Cut(s, "<")
		closer := ">"
		if strings.HasPrefix(rest, "!--") {
			closer = "-->"
		}
		tag, rest, whole := strings.Cut(rest, closer)
		name := tag[:strings.IndexAny(tag+" ", " \t\n")]
		switch s = rest; {
		case !whole || name == "" || name[0] == '/' && (len(path) == 0 || name[1:] != path[len(path)-1]):
			return Capture{}, unreadable(0, "the XML is cut or malformed", NVIDIASMI())
		case name[0] == '!' || name[0] == '?' || strings.HasSuffix(tag, "/"):
		case name[0] != '/':
			if path = append(path, name); len(path) == 2 && name == "gpu" {
				r.gpus = append(r.gpus, cells{})
			}
		case len(path) == 1:
			return r.capture()
		default:
			if len(path) == 2 && path[1] == "attached_gpus" {
				r.attached, _ = index(content)
			} else if len(path) == 4 && path[1] == "gpu" {
				r.set(path[2], path[3], content)
			}
			path = path[:len(path)-1]
		}
	}
	return Capture{}, unreadable(0, "the XML nests too deeply, or lists too many GPUs", NVIDIASMI())
}
