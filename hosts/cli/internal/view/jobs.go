package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// Job says how one stands.
func Job(s *Screen, j placement.Job) {
	if j.StoppedBy != "" && j.State == placement.JobRunning {
		s.Say("%s is asked to stop. It keeps its GPUs until its work is gone.", j.ID)
		return
	}
	s.Say("%s: %s", j.ID, jobState(j).text)
}

func jobs(s *Screen, all []placement.Job, now float64) {
	t := newTable("JOB", "USER", "WORK", "ON", "STATE", ">WHEN")
	for _, j := range all {
		r := t.text(j.ID, j.User, j.Pkg+"/"+j.Exp, strings.Join(serversOf(j), ",")).add(jobState(j))
		r.text(Span(now-cmp.Or(j.EndedAt, j.Since)) + " ago")
		r.remark(progressOf(j.Sweep), join("; ", j.Reason, circumstances(j)))
		if j.Log != "" {
			r.path = "log: " + j.Log
		}
	}
	s.table(t)
}

func serversOf(j placement.Job) []string {
	servers := []string{j.Server}
	for _, member := range cmp.Or(j.Sweep, &placement.Sweep{}).Members {
		if !slices.Contains(servers, member.Server) {
			servers = append(servers, member.Server)
		}
	}
	return servers
}

func jobState(j placement.Job) cell {
	switch {
	case j.State == placement.JobLost:
		return red.of("lost")
	case j.State == placement.JobRunning && j.StoppedBy != "":
		return yellow.of("stopping")
	case j.State != placement.JobEnded:
		return cyan.of(string(j.State))
	case j.Outcome == ledger.Completed:
		return green.of(j.Outcome)
	}
	return yellow.of(j.Outcome)
}

func circumstances(j placement.Job) string {
	var parts []string
	if j.StoppedBy != "" {
		parts = append(parts, "stopped by "+j.StoppedBy)
	}
	if j.Attempts > 1 {
		parts = append(parts, fmt.Sprintf("attempt %d", j.Attempts))
	}
	if j.After != nil && j.State == placement.JobWaiting {
		parts = append(parts, "after "+strings.Join(j.After, ", "))
	}
	return strings.Join(parts, "; ")
}

func progressOf(sweep *placement.Sweep) string {
	if sweep == nil {
		return ""
	}
	some := func(n int, what string) string {
		if n == 0 {
			return ""
		}
		return fmt.Sprintf("%d %s", n, what)
	}
	counts := join(", ", fmt.Sprintf("%d of %d completed", sweep.Completed, sweep.Lines),
		some(sweep.Failed, "failed"), some(sweep.Halted, "halted"), some(sweep.Running, "running"))
	return join(" ", Gauge(sweep.Completed+sweep.Failed+sweep.Halted, sweep.Lines), sweep.Name, counts)
}

// Gauge is a bar of a fixed width that fills as some work is done.
func Gauge(done, total int) string {
	const width = 20
	filled := min(width, max(0, width*done/max(1, total)))
	return strings.Repeat("█", filled) + strings.Repeat("░", width-filled)
}

// WhereLogsAre is for a job whose log cannot be read from here.
func WhereLogsAre(j placement.Job) string {
	members := []placement.SweepMember{{Server: j.Server, Log: j.Log}}
	if j.Sweep != nil {
		members = j.Sweep.Members
	}
	var places []string
	for _, m := range members {
		if place := "on " + m.Server + ", in " + m.Log; m.Log != "" && !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	if places == nil {
		return j.ID + " has no log: it was not detached, so its output went to whoever started it"
	}
	return fmt.Sprintf("the log of %s is %s; only %s can read it", j.ID, strings.Join(places, ", and "), j.User)
}
