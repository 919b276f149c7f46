package capture

import (
	"strings"

	"github.com/berth/berth/core/reason"
)

// A report is `nvidia-smi -q`, as text or XML. It has no index: its GPUs come in bus order, as indices do.
type report struct {
	gpus           []reportedGPU
	attached       int
	listsProcesses bool
}

type reportedGPU struct {
	cells
	slices    []sliceCells
	processes []processCells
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
	if r.listsProcesses {
		c.Processes = []Process{}
	}
	for i, reported := range r.gpus {
		g, ok := reported.gpu(i)
		if !ok || reported.used+reported.total+reported.free+reported.util == "" {
			return Capture{}, unreadable(0, "a GPU's figures are missing or cut", NVIDIASMI())
		}
		c.GPUs = append(c.GPUs, g)
		for _, printed := range reported.slices {
			s, ok := printed.slice(i)
			if !ok {
				return Capture{}, unreadable(0, "a MIG device's figures are cut", NVIDIASMI())
			}
			c.Slices = append(c.Slices, s)
		}
		for _, printed := range reported.processes {
			if p, ok := printed.process(i); ok {
				c.Processes = append(c.Processes, p)
			}
		}
	}
	return c, nil
}

// A setting is one line of the text: a name and a value, or a heading.
type setting struct {
	// section is the heading just below the GPU that the line stands under, and heading the nearest.
	section, heading string
	name, value      string
}

func readQuery(s string) (Capture, error) {
	var r report
	var at setting
	margin, indent := 0, 0
	for line := range strings.Lines(s) {
		content := strings.TrimSpace(line)
		depth := len(line) - len(strings.TrimLeft(line, " \t"))
		name, value, hasValue := strings.Cut(content, ":")
		at.name, at.value = strings.TrimSpace(name), strings.TrimSpace(value)
		switch {
		case content == "":
		case at.name == "Attached GPUs":
			r = report{}
			r.attached, _ = index(value)
		case strings.HasPrefix(at.name, "GPU 0000") && len(r.gpus) <= maxGPUs:
			r.gpus = append(r.gpus, reportedGPU{})
			margin, indent = depth, 0
		case depth <= margin || len(r.gpus) == 0:
		case indent == 0 || depth <= indent:
			at.section, indent = at.name, depth
			beginsProcesses := at.name == "Processes" && !absent(at.value)
			r.listsProcesses = r.listsProcesses || beginsProcesses
			r.gpus[len(r.gpus)-1].set(at.name, at.value)
		default:
			if !hasValue {
				at.heading = at.name
			}
			r.gpus[len(r.gpus)-1].setWithin(at)
		}
	}
	// A report that ends before utilisation was cut there, and would show a busy GPU as free.
	n := len(r.gpus)
	isLastCutShort := n > 0 && r.gpus[n-1].util == "" &&
		(r.gpus[0].util != "" || strings.Contains(s, "Product Name"))
	if isLastCutShort {
		return Capture{}, unreadable(0, "the report ends early", NVIDIASMI())
	}
	return r.capture()
}

// set takes a value by its path below the GPU.
func (g *reportedGPU) set(path, value string) {
	switch path {
	case "Product Name":
		g.name = value
	case "GPU UUID":
		g.uuid = value
	case "Compute Mode":
		g.mode = value
	case "GPU Recovery Action", "GPU Reset Status/Reset Required":
		g.recovery += value
	case "FB Memory Usage/Total":
		g.total = wholeFigure(value)
	case "FB Memory Usage/Used":
		g.used = wholeFigure(value)
	case "FB Memory Usage/Free":
		g.free = wholeFigure(value)
	case "Utilization/Gpu", "Utilization/GPU":
		g.util = wholeFigure(value)
	case "MIG Mode/Current":
		g.mig = value
	}
}

func (g *reportedGPU) setWithin(s setting) {
	switch s.section {
	case "MIG Device":
		g.setOfSlice(s)
	case "Processes":
		g.setOfProcess(s)
	default:
		g.set(s.section+"/"+s.name, s.value)
	}
}

func (g *reportedGPU) setOfSlice(s setting) {
	if s.name == "Index" {
		g.slices = append(g.slices, sliceCells{index: s.value})
	}
	if len(g.slices) == 0 {
		return
	}
	isMemory := strings.HasSuffix(s.heading, "FB Memory Usage")
	switch slice := &g.slices[len(g.slices)-1]; {
	case s.name == "GPU Instance ID":
		slice.gpuInstance = s.value
	case s.name == "Compute Instance ID":
		slice.computeInstance = s.value
	case isMemory && s.name == "Total":
		slice.total = wholeFigure(s.value)
	case isMemory && s.name == "Used":
		slice.used = wholeFigure(s.value)
	}
}

// setOfProcess starts a process at its instance, or at its pid on a driver from before MIG.
func (g *reportedGPU) setOfProcess(s setting) {
	awaitsPID := len(g.processes) > 0 && g.processes[len(g.processes)-1].pid == ""
	beginsWithPID := s.name == "Process ID" && !awaitsPID
	if s.name == "GPU instance ID" || beginsWithPID {
		g.processes = append(g.processes, processCells{})
	}
	if len(g.processes) == 0 {
		return
	}
	switch p := &g.processes[len(g.processes)-1]; s.name {
	case "GPU instance ID":
		p.gpuInstance = s.value
	case "Compute instance ID":
		p.computeInstance = s.value
	case "Process ID":
		p.pid = s.value
	case "Type":
		p.kind = s.value
	case "Name":
		p.command = s.value
	case "Used GPU Memory":
		p.memory = wholeFigure(s.value)
	}
}
