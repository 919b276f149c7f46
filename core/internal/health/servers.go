package health

import (
	"fmt"

	"github.com/berth/berth/core/internal/cluster"
	"github.com/berth/berth/core/internal/phrase"
	"github.com/berth/berth/core/internal/schedule"
	"github.com/berth/berth/core/internal/snapshot"
	"github.com/berth/berth/core/placement"
)

func aboutServer(s *cluster.Server, kind placement.AttentionKind, subject, seen, remedy string) []Finding {
	return []Finding{{Attention: placement.Attention{
		Kind: kind, Subject: subject, Server: s.Name, Evidence: seen, Remedy: remedy,
	}}}
}

// changedCards is for a server in service whose last snapshot does not match its entry.
func changedCards(s *cluster.Server) []Finding {
	if s.Snapshot == nil || s.Snapshot.Drift == "" || s.Status != placement.Active {
		return nil
	}
	return aboutServer(s, placement.KindChanged, "the cards of "+s.Name+" have changed", s.Snapshot.Drift,
		"mend them, take them out of service, or register the server anew")
}

const (
	// missedProbes is how many a probe may miss before it counts as silent.
	missedProbes = 3
	// retiredAfter is the seconds of silence after which it is taken to have been switched off on purpose.
	retiredAfter = 7 * 24 * 3600
)

// silentProbe is for a server in service that has had a probe of its own.
func (s *Survey) silentProbe(server *cluster.Server) []Finding {
	if server.Snapshot == nil || server.Snapshot.Watch == nil || server.Status != placement.Active {
		return nil
	}
	watch := server.Snapshot.Watch
	silence := s.now - min(watch.At, server.Snapshot.T)
	if silence <= max(snapshot.DefaultMaxAge, missedProbes*watch.Every) || silence > retiredAfter {
		return nil
	}
	return aboutServer(server, placement.KindSilent, "the probe of "+server.Name+" has gone silent",
		"it last took a snapshot "+phrase.Duration(silence)+" ago", "see to the machine, its driver and its probe")
}

// OfQueue finds whether someone has long waited for GPUs of a server that have stood idle for as long.
func (s *Survey) OfQueue(server *cluster.Server, waiters []*schedule.Waiter) []Finding {
	v, longAgo := server.At(s.now, s.MaxAge), s.now-s.IdleAfter
	if server.Status != placement.Active || v.Fresh == nil {
		return nil
	}
	for _, w := range waiters {
		if w.Since > longAgo {
			continue
		}
		var idle []string
		for i := range v.GPUs {
			if g := &v.GPUs[i]; v.IsUnusedSince(g, longAgo) && w.CouldUse(server, g) {
				idle = append(idle, g.ID)
			}
		}
		if idle != nil {
			seen := fmt.Sprintf("%s has waited %s, while GPU %s is idle",
				w, phrase.Duration(s.now-w.Since), phrase.Some(idle))
			return aboutServer(server, placement.KindStalled, "the queue for "+server.Name+" stands still", seen,
				"see what the first waiter waits for; short or preemptible work can fill the gap")
		}
	}
	return nil
}
