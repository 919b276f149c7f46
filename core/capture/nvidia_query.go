package capture

import (
	"encoding/xml"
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
	value = wholeFigure(value)
	switch section + "/" + name {
	case "FB Memory Usage/Total":
		c.total = value
	case "FB Memory Usage/Used":
		c.used = value
	case "FB Memory Usage/Free":
		c.free = value
	case "Utilization/Gpu", "Utilization/GPU":
		c.util = value
	case "MIG Mode/Current":
		c.mig = value
	}
}

// wholeFigure is "?" for one that was cut, since every figure has a unit.
func wholeFigure(value string) string {
	value = strings.TrimSpace(value)
	if value == "" || isDigits(value) {
		return "?"
	}
	return value
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func (r *report) capture() (c Capture, err error) {
	if len(r.gpus) > 0 && len(r.gpus) < r.attached {
		c.Warnings = reason.Of(unreadable(0,
			"the report shows only some of the attached GPUs, which are numbered from 0 here", NVIDIASMI()))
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
		name = strings.TrimSpace(name)
		switch {
		case content == "":
		case name == "Attached GPUs":
			r = report{}
			r.attached, _ = index(value)
		case strings.HasPrefix(name, "GPU 0000") && len(r.gpus) <= maxGPUs:
			r.gpus = append(r.gpus, cells{})
			margin = depth
			indent = 0
		case depth <= margin:
		case indent == 0 || depth <= indent:
			section, indent = content, depth
		default:
			r.set(section, name, value)
		}
	}
	// A report that ends before utilisation was cut there, and would show a busy GPU as free.
	if n := len(r.gpus); n > 0 && r.gpus[n-1].util == "" &&
		(r.gpus[0].util != "" || strings.Contains(s, "Product Name")) {
		return Capture{}, unreadable(0, "the report ends early", NVIDIASMI())
	}
	return r.capture()
}

// xmlGPU is the figures of a GPU in `nvidia-smi -q -x`. Its MIG devices have theirs further down.
type xmlGPU struct {
	Total *string `xml:"fb_memory_usage>total"`
	Used  *string `xml:"fb_memory_usage>used"`
	Free  *string `xml:"fb_memory_usage>free"`
	Util  *string `xml:"utilization>gpu_util"`
	MIG   *string `xml:"mig_mode>current_mig"`
}

func readXML(s string) (Capture, error) {
	var log struct {
		Attached string   `xml:"attached_gpus"`
		GPUs     []xmlGPU `xml:"gpu"`
	}
	// nvidia-smi does not escape the names of processes, which may hold & or a control character.
	plain := strings.Map(func(r rune) rune { return max(r, ' ') }, s[strings.LastIndex(s, "<nvidia_smi_log"):])
	decoder := xml.NewDecoder(strings.NewReader(strings.ReplaceAll(plain, "&", " ")))
	if err := decoder.Decode(&log); err != nil {
		return Capture{}, unreadable(0, "the XML is cut or malformed", NVIDIASMI())
	}
	if len(log.GPUs) > maxGPUs {
		return Capture{}, unreadable(0, "the XML lists too many GPUs", NVIDIASMI())
	}
	var r report
	r.attached, _ = index(log.Attached)
	for _, g := range log.GPUs {
		r.gpus = append(r.gpus, cells{
			total: xmlFigure(g.Total), used: xmlFigure(g.Used), free: xmlFigure(g.Free),
			util: xmlFigure(g.Util), mig: xmlFigure(g.MIG),
		})
	}
	return r.capture()
}

// xmlFigure is "" for an element that is absent.
func xmlFigure(element *string) string {
	if element == nil {
		return ""
	}
	return wholeFigure(*element)
}
