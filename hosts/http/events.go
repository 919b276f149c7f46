package http

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/hosts/internal/inert"
)

// beatEvery is how often a stream shows that it is alive, and checks that its token still is.
const beatEvery = 5 * time.Second

// events streams the store's status as server-sent events. A stream ends with its request's minute,
// and its listener resumes from the last id, on any replica.
func (s *server) events(w http.ResponseWriter, v authorized) {
	if !s.feed.join(v.grant.User) {
		w.Header().Set("Retry-After", "10")
		refuse(w, http.StatusTooManyRequests, "rate_limited", "too many streams are open; close some dashboards")
		return
	}
	defer s.feed.leave(v.grant.User)
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold the events back
	stream := stream{w: w, id: cmp.Or(v.Header.Get("Last-Event-ID"), v.URL.Query().Get("since"))}
	fmt.Fprint(w, "retry: 1000\n\n")
	beats := time.NewTicker(beatEvery)
	defer beats.Stop()
	for isDue := true; ; {
		latest, known, changed := s.feed.next(stream.id)
		if latest != nil {
			stream.catchUp(latest, known, isDue)
			isDue = false
		}
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-changed:
		case <-beats.C:
			if _, isGood, _ := s.Tokens.Find(v.token); !isGood || s.isRevoked(v.Context(), v.grant, time.Second) {
				return
			}
			isDue = true
		case <-v.Context().Done():
			return
		case <-s.closing:
			return
		}
	}
}

// A stream is one listener, who has the version with some id.
type stream struct {
	w        io.Writer
	id       string
	hasFault bool
}

func (s *stream) catchUp(latest, known *statusParts, isBeatDue bool) {
	if latest.fault != "" {
		fault, _ := json.Marshal(map[string]string{"detail": latest.fault})
		fmt.Fprintf(s.w, "event: fault\ndata: %s\n\n", inert.JSON(fault))
		s.hasFault = true
		return
	}
	if latest.id != s.id {
		s.id = latest.id
		fmt.Fprintf(s.w, "event: patch\nid: %s\ndata: %s\n\n", s.id, latest.since(known))
	}
	if isBeatDue || s.hasFault {
		s.hasFault = false
		fmt.Fprintf(s.w, "event: beat\ndata: {\"now\":%.3f}\n\n", ledger.Seconds(time.Now()))
	}
}
