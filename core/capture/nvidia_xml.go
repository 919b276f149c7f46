package capture

import (
	"encoding/xml"
	"strings"
)

// xmlGPU is a GPU of `nvidia-smi -q -x`.
type xmlGPU struct {
	Name          string  `xml:"product_name"`
	UUID          string  `xml:"uuid"`
	Mode          string  `xml:"compute_mode"`
	MIG           string  `xml:"mig_mode>current_mig"`
	Recovery      string  `xml:"gpu_recovery_action"`
	ResetRequired string  `xml:"gpu_reset_status>reset_required"`
	Total         *string `xml:"fb_memory_usage>total"`
	Used          *string `xml:"fb_memory_usage>used"`
	Free          *string `xml:"fb_memory_usage>free"`
	Util          *string `xml:"utilization>gpu_util"`

	Slices    []xmlSlice `xml:"mig_devices>mig_device"`
	Processes *struct {
		Text string       `xml:",chardata"`
		List []xmlProcess `xml:"process_info"`
	} `xml:"processes"`
}

type xmlSlice struct {
	Index           string  `xml:"index"`
	GPUInstance     string  `xml:"gpu_instance_id"`
	ComputeInstance string  `xml:"compute_instance_id"`
	Total           *string `xml:"fb_memory_usage>total"`
	Used            *string `xml:"fb_memory_usage>used"`
}

type xmlProcess struct {
	GPUInstance     string `xml:"gpu_instance_id"`
	ComputeInstance string `xml:"compute_instance_id"`
	PID             string `xml:"pid"`
	Type            string `xml:"type"`
	Name            string `xml:"process_name"`
	Memory          string `xml:"used_memory"`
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
		r.gpus = append(r.gpus, g.reported())
		hasList := g.Processes != nil && !absent(strings.TrimSpace(g.Processes.Text))
		r.listsProcesses = r.listsProcesses || hasList
	}
	return r.capture()
}

func (g xmlGPU) reported() reportedGPU {
	r := reportedGPU{cells: cells{
		total: xmlFigure(g.Total), used: xmlFigure(g.Used), free: xmlFigure(g.Free), util: xmlFigure(g.Util),
		name: g.Name, uuid: g.UUID, mig: g.MIG, mode: g.Mode, recovery: g.Recovery + g.ResetRequired,
	}}
	for _, s := range g.Slices {
		r.slices = append(r.slices, sliceCells{
			index: s.Index, gpuInstance: s.GPUInstance, computeInstance: s.ComputeInstance,
			used: xmlFigure(s.Used), total: xmlFigure(s.Total),
		})
	}
	if g.Processes == nil {
		return r
	}
	for _, p := range g.Processes.List {
		r.processes = append(r.processes, processCells{
			pid: p.PID, command: p.Name, memory: p.Memory, kind: p.Type,
			gpuInstance: p.GPUInstance, computeInstance: p.ComputeInstance,
		})
	}
	return r
}

// xmlFigure is "" for an element that is absent.
func xmlFigure(element *string) string {
	if element == nil {
		return ""
	}
	return wholeFigure(*element)
}
