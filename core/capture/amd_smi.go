package capture

import (
	"cmp"
	"slices"

	"github.com/berth/berth/core/internal/jsondoc"
)

// readAMDSMI reads the JSON of amd-smi's metric, monitor, list, static and process.
func (r *amdReader) readAMDSMI(doc *jsondoc.Value) {
	list := cmp.Or(doc.Get("gpu_data"), doc).Elements()
	if doc.Get("gpu") != nil {
		list = append(list, doc)
	}
	listsProcesses := func(v *jsondoc.Value) bool { return cmp.Or(v.Get("process_list"), v.Get("process_info")) != nil }
	if slices.ContainsFunc(list, listsProcesses) {
		r.processes = []Process{}
	}
	for _, v := range list {
		r.card(v.Get("gpu").Scalar()).readAMDSMI(v)
		card, _ := index(v.Get("gpu").Scalar())
		for _, item := range slices.Concat(v.Get("process_list").Elements(), []*jsondoc.Value{v}) {
			r.addProcess(card, item.Get("process_info"))
		}
	}
}

func (c *amdCard) readAMDSMI(v *jsondoc.Value) {
	memory, usage := cmp.Or(v.Get("mem_usage"), v), v.Get("usage")
	// ROCm 5.7 calls the totals vram and gtt.
	update(&c.total, amount(cmp.Or(memory.Get("total_vram"), memory.Get("vram"), v.Get("vram_total"))))
	update(&c.used, amount(cmp.Or(memory.Get("used_vram"), v.Get("vram_used"))))
	update(&c.free, amount(memory.Get("free_vram")))
	update(&c.gtt.total, amount(cmp.Or(memory.Get("total_gtt"), memory.Get("gtt"))))
	update(&c.gtt.used, amount(memory.Get("used_gtt")))
	update(&c.util, amount(cmp.Or(usage.Get("gfx_activity"), usage.Get("gfx_usage"), v.Get("gfx"))))

	update(&c.name, v.Get("asic").Get("market_name").Str())
	update(&c.uuid, v.Get("uuid").Str())
	update(&c.hipUUID, v.Get("hip_uuid").Str())
	update(&c.hipID, v.Get("hip_id").Scalar())
	update(&c.node, v.Get("node_id").Scalar())
}

// addProcess passes over one that holds no memory, since amd-smi lists a process on each card that it could use.
func (r *amdReader) addProcess(card int, info *jsondoc.Value) {
	held := cmp.Or(info.Get("memory_usage").Get("vram_mem"), info.Get("mem_usage"), info.Get("mem"))
	if gtt := info.Get("memory_usage").Get("gtt_mem"); gtt != nil && r.cards[card].isAPU() {
		held = gtt
	}
	c := processCells{pid: info.Get("pid").Scalar(), command: info.Get("name").Str(), memory: amount(held)}
	if isDigits(c.memory) {
		c.memory += " B"
	}
	p, ok := c.process(card)
	mayUseMemory := ok && (p.MemMiB == nil || *p.MemMiB > 0)
	if mayUseMemory {
		r.processes = append(r.processes, p)
	}
}

// amount spells a figure of amd-smi, which is bare in some versions and {"value", "unit"} in others.
func amount(v *jsondoc.Value) string {
	if !v.Is(jsondoc.Object) {
		return v.Scalar()
	}
	value := v.Get("value").Scalar()
	if value == "" || absent(value) {
		return value
	}
	return value + " " + v.Get("unit").Str()
}
