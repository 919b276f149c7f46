package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/core/placement"
)

// Status draws each server's GPUs and who holds them, the sweeps, and then whatever needs mending.
func Status(s *Screen, st placement.Status) {
	if len(st.Servers)+len(st.Open) == 0 {
		Servers(s, nil)
		return
	}
	st.Jobs = slices.DeleteFunc(slices.Clone(st.Jobs), func(j placement.Job) bool { return j.Sweep == nil })
	status(s, st, "Sweeps")
}

// StatusOfUser is Status with all the jobs, since those are one user's.
func StatusOfUser(s *Screen, st placement.Status) {
	if status(s, st, "Jobs"); s.Len() == 0 {
		s.Say("Nothing is held, waited for or reserved.")
	}
}

func status(s *Screen, st placement.Status, jobsTitle string) {
	t := newTable("SERVER", "SNAPSHOT", "GPUS", "TYPE", "SEEN", "HELD BY")
	for _, server := range st.Servers {
		for i, row := range serverRows(server) {
			age := snapshotAge(server)
			t.add(bold.of(first(i, server.Name)), age.tone.of(first(i, age.text))).add(row...)
		}
	}
	if t.rows != nil {
		s.table(t)
	}
	if len(st.Open) > 0 {
		s.heading(bold, "Open")
		t = newTable("ALLOCATION", "SERVER", "GPUS", "USER", "WORK", ">FOR", ">ENDS")
		for _, e := range st.Open {
			t.text(e.AllocID, e.Server, holding(e), e.User, e.Pkg+"/"+e.ExpID, Span(st.Now-e.T)).
				add(ends(e.ExpectedEnd, st.Now)).
				remark(join("; ", e.Reason, terms(e), linked(e)))
		}
		s.table(t)
	}
	if len(st.Queue) > 0 {
		s.heading(bold, "Queue")
		t = newTable(">#", "USER", "WORK", "WANTS", "ON", ">WAITING", ">STARTS")
		for i, w := range st.Queue {
			t.text(strconv.Itoa(i+1), w.User, w.Pkg+"/"+w.Exp, wanted(w),
				cmp.Or(strings.Join(w.Servers, ","), "any"), Span(st.Now-w.Since)).
				add(starts(w.ExpectedStart, st.Now)).remark(w.Basis)
		}
		s.table(t)
	}
	if len(st.Reservations) > 0 {
		s.heading(bold, "Reserved")
		events(s, st.Reservations, st.Now)
	}
	if len(st.Jobs) > 0 {
		s.heading(bold, jobsTitle)
		jobs(s, st.Jobs, st.Now)
	}
	attention(s, st.Attention)
}

func wanted(w placement.Waiter) string {
	gpus := count(w.GPUCount) + " × " + cmp.Or(w.GPUType, "any")
	switch {
	case w.ShareGB > 0:
		gpus = figure(&w.ShareGB, " GB of ") + cmp.Or(w.GPUType, "any")
	case w.Nodes > 1:
		gpus += " on " + strconv.Itoa(w.Nodes)
	}
	if w.Preemptible {
		return gpus + ", preemptible"
	}
	return gpus
}

func snapshotAge(server placement.ServerStatus) cell {
	switch {
	case server.SnapshotAge == nil:
		return faint.of("none")
	case *server.SnapshotFresh:
		return plain.of(Span(*server.SnapshotAge) + " old")
	}
	return yellow.of("stale, " + Span(*server.SnapshotAge))
}

func serverRows(server placement.ServerStatus) (rows [][]cell) {
	var ids []string
	for i, g := range server.GPUs {
		// Neighbours that look the same share a row.
		ids = append(ids, g.ID)
		if i+1 < len(server.GPUs) && slices.Equal(gpuCells(g), gpuCells(server.GPUs[i+1])) {
			continue
		}
		mark := "□"
		switch {
		case g.OutOfService != nil || g.Fault != "":
			mark = "×"
		case isShared(g):
			mark = "◧"
		case len(g.Holders) > 0:
			mark = "■"
		case g.State == "busy":
			mark = "!"
		}
		label := strings.Join(ids, ",")
		if len(ids) > 4 {
			label = ids[0] + "…" + g.ID
		}
		row := gpuCells(g)
		rows = append(rows,
			append([]cell{row[2].tone.of(strings.Repeat(mark, min(len(ids), 8)) + " " + label)}, row...))
		ids = nil
	}
	unplaced := server.HeldByCount
	for _, p := range server.Pools {
		seen := faint.of("-")
		unplaced -= p.Held
		if p.Idle != nil {
			seen = plain.of(count(p.Idle) + " idle")
		}
		rows = append(rows, []cell{plain.of(fmt.Sprintf("%d of %d held", p.Held, p.Total)), plain.of(p.Type), seen})
	}
	if unplaced > 0 {
		rows = append(rows, []cell{
			cyan.of(fmt.Sprintf("%d more held", unplaced)), {}, {}, cyan.of("by count, on GPUs not named"),
		})
	}
	if server.Status != placement.Active {
		rows = append([][]cell{{red.of("DISABLED"), {}, {}, red.of(server.DisabledReason)}}, rows...)
	}
	if server.Invalid != "" {
		rows = append([][]cell{{red.of("INVALID"), {}, {}, red.of(server.Invalid)}}, rows...)
	}
	if rows == nil {
		return [][]cell{{faint.of("no GPU")}}
	}
	return rows
}

func setAside(aside placement.SetAside) string {
	if aside.ReservationID == "" {
		return "held back for " + aside.User
	}
	return "reserved for " + aside.User
}

func isShared(g placement.GPUStatus) bool {
	isWhole := func(h placement.Holder) bool { return h.ShareGB == 0 }
	return len(g.Holders) > 0 && !slices.ContainsFunc(g.Holders, isWhole)
}

func gpuCells(g placement.GPUStatus) []cell {
	var holders []string
	for _, h := range g.Holders {
		holder := join(" ", h.User, h.Pkg)
		if h.ShareGB > 0 {
			holder += " " + figure(&h.ShareGB, " GB")
		}
		holders = append(holders, holder)
	}
	held := cyan.of(strings.Join(holders, ", "))
	switch {
	case g.OutOfService != nil:
		held = red.of(join("; ", held.text, "out of service: "+*g.OutOfService))
	case g.Fault != "":
		held = red.of(join("; ", held.text, g.Fault))
	case len(holders) > 1 && !isShared(g):
		held = red.of(strings.Join(holders, " AND "))
	case len(holders) == 0 && g.State == "busy":
		held = yellow.of("no one: a stray")
	case len(holders) == 0 && g.SetAside != nil:
		held = yellow.of(setAside(*g.SetAside))
	case len(holders) == 0:
		held = green.of("-")
	}
	seen := map[string]cell{
		"idle": plain.of("idle"), "busy": yellow.of("busy"), "faulty": red.of("faulty"), "unknown": faint.of("-"),
	}[g.State]
	return []cell{plain.of(g.Type), seen, held}
}
