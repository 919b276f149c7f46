package http

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/service"
)

const (
	// leastPause is between two looks at the store. After a costly look the pause is longer.
	leastPause = 500 * time.Millisecond
	// keptVersions is how many are kept, for the listeners that come back.
	keptVersions = 16
)

// A statusFeed looks at the store once for all its listeners, and only while it has any.
// It sees the writes of other replicas and of the command line just as it sees this server's own.
type statusFeed struct {
	service *service.Service

	mu         sync.Mutex
	listeners  map[string]int
	isWatching bool
	// recent has the newest version last. latest is nil until the store has been looked at for these listeners.
	recent []*statusParts
	latest *statusParts
	// changed is closed, and replaced, when latest is.
	changed chan struct{}
}

// How many streams may be open, for one user and for all.
const mostStreamsEach, mostStreams = 200, 5000

// join reports whether there is room. If so, the listener must leave.
func (f *statusFeed) join(user string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	total := 0
	for _, n := range f.listeners {
		total += n
	}
	if f.listeners[user] >= mostStreamsEach || total >= mostStreams {
		return false
	}
	f.listeners[user]++
	if !f.isWatching {
		f.isWatching, f.latest = true, nil
		go f.watch()
	}
	return true
}

func (f *statusFeed) leave(user string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.listeners[user]--
	if f.listeners[user] == 0 {
		delete(f.listeners, user)
	}
}

func (f *statusFeed) watch() {
	for isWanted := true; isWanted; {
		started := time.Now()
		f.publish(f.look())
		time.Sleep(min(max(leastPause, 10*time.Since(started)), 5*time.Second))
		f.mu.Lock()
		isWanted = len(f.listeners) > 0
		f.isWatching = isWanted
		f.mu.Unlock()
	}
}

func (f *statusFeed) look() *statusParts {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	a, err := service.Do(ctx, f.service, service.Caller{ReadOnly: true}, core.Status, placement.StatusRequest{})
	if err != nil {
		return &statusParts{fault: core.Redact(err.Error())}
	}
	return partsOf(a.Result, a.Warnings)
}

func (f *statusFeed) publish(p *statusParts) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.latest != nil && f.latest.id == p.id && f.latest.fault == p.fault {
		return
	}
	f.latest = p
	if p.fault == "" {
		f.recent = append(f.recent[max(0, len(f.recent)+1-keptVersions):], p)
	}
	close(f.changed)
	f.changed = make(chan struct{})
}

// next gives the latest version, the one with some id if that is still kept, and a sign of the next change.
func (f *statusFeed) next(id string) (latest, known *statusParts, changed <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.IndexFunc(f.recent, func(p *statusParts) bool { return p.id == id }); i >= 0 {
		known = f.recent[i]
	}
	return f.latest, known, f.changed
}
