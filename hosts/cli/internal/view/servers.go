package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/placement"
)

// Servers draws the registry.
func Servers(s *Screen, servers []placement.Server) {
	if len(servers) == 0 {
		s.Say("No server is registered. `berth register --probe` adds this machine.")
		return
	}
	t := newTable("SERVER", "KIND", "STATUS", "GPUS", "HOST", "TAGS", "RESOURCE")
	for _, server := range servers {
		status := green.of(server.Status)
		if server.Status != placement.Active {
			status.tone = red
		}
		t.add(bold.of(server.Name), plain.of(server.Kind), status).
			text(cmp.Or(server.Summary(), "-"), server.Host, strings.Join(server.Tags, ","), server.ResourceID)
	}
	s.table(t)
}

// Server draws one entry.
func Server(s *Screen, server placement.Server) { Servers(s, []placement.Server{server}) }

// Removed tells what became of a server.
func Removed(s *Screen, server placement.Server) {
	s.Say("Removed %s. Its past stays in reports.", server.Name)
}

func stateOf(g placement.Reading) cell {
	switch {
	case g.Fault != "":
		return red.of("faulty: " + g.Fault)
	case g.MIG:
		return yellow.of("MIG, never free as a whole")
	case g.Free == nil:
		return faint.of("unknown")
	case *g.Free:
		return green.of("free")
	}
	return yellow.of("busy")
}

// occupants names the largest of a GPU's processes, and counts the rest.
func occupants(processes []placement.GPUProcess) string {
	if len(processes) == 0 {
		return ""
	}
	largest := join(", ", processes[0].User, "pid "+strconv.Itoa(processes[0].PID), processes[0].Name)
	if len(processes) > 1 {
		return fmt.Sprintf("%s and %d more", largest, len(processes)-1)
	}
	return largest
}

// Snapshot draws what a capture showed.
func Snapshot(s *Screen, stored placement.Stored) {
	t := newTable(">GPU", ">USED", ">TOTAL", ">UTIL", "STATE", "PROCESSES")
	for _, g := range slices.Concat(stored.GPUs, stored.Slices) {
		t.text(cmp.Or(g.ID, strconv.Itoa(g.Index))).
			text(figure(g.MemUsedGB, " GB"), figure(g.MemTotalGB, " GB"), figure(g.Util, "%")).
			add(stateOf(g)).text(occupants(*cmp.Or(g.Processes, new([]placement.GPUProcess))))
	}
	if stored.Pools != nil {
		t = newTable("TYPE", ">TOTAL", ">FREE")
		for _, p := range stored.Pools {
			t.text(*cmp.Or(p.Type, new("untyped")), strconv.Itoa(p.Total), count(p.Free))
		}
	}
	s.table(t)
}
