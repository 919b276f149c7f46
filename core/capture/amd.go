package capture

import (
	"cmp"
	"strings"

	"github.com/berth/berth/core/internal/jsondoc"
)

// jsonStart finds the line on which JSON begins, after any banner or warning.
func jsonStart(s string) int {
	at := 0
	for line := range strings.Lines(s) {
		if rest := strings.TrimSpace(line); rest == "[" || strings.HasPrefix(rest, "{") ||
			strings.HasPrefix(strings.ReplaceAll(rest[:min(len(rest), 8)], " ", ""), "[{") {
			return at
		}
		at += len(line)
	}
	return -1
}

func isJSON(s string) bool { return has(`"gpu`, `"card`)(s) && jsonStart(s) >= 0 }

func readAMD(s string) (Capture, error) {
	start := jsonStart(s)
	doc, err := jsondoc.ParseStored(s[start:max(start, strings.LastIndexAny(s, "]}")+1)])
	if err != nil {
		return Capture{}, unreadable(0, "the JSON is cut, or holds more than one sample ("+err.Error()+")", AMDSMI())
	}
	gpus, valid := samples{}, true
	add := func(number string, c cells) {
		i, indexed := index(number)
		g, ok := c.gpu(i)
		gpus[i], valid = g, valid && indexed && ok && c.used+c.total+c.util != ""
	}
	for _, card := range doc.Fields() {
		if number, ok := strings.CutPrefix(card.Key, "card"); ok {
			v := card.Value
			add(number, cells{
				used:  v.Get("VRAM Total Used Memory (B)").Scalar(),
				total: v.Get("VRAM Total Memory (B)").Scalar(),
				util:  v.Get("GPU use (%)").Scalar(),
				unit:  "B",
			})
		}
	}
	list := cmp.Or(doc.Get("gpu_data"), doc).Elements()
	if doc.Get("gpu") != nil {
		list = append(list, doc)
	}
	for _, v := range list {
		vram := cmp.Or(v.Get("mem_usage"), v)
		add(v.Get("gpu").Scalar(), cells{
			used:  amount(cmp.Or(vram.Get("used_vram"), v.Get("vram_used"))),
			total: amount(cmp.Or(vram.Get("total_vram"), v.Get("vram_total"))),
			free:  amount(vram.Get("free_vram")),
			util:  amount(cmp.Or(v.Get("usage").Get("gfx_activity"), v.Get("usage").Get("gfx_usage"), v.Get("gfx"))),
		})
	}
	if !valid || len(gpus) == 0 {
		return Capture{}, unreadable(0, "the JSON does not give each GPU's memory or use", AMDSMI())
	}
	return gpus.capture(), nil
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
