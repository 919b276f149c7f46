package service

import (
	"context"
	"slices"
	"time"

	"github.com/berth/berth/core/placement"
)

// A prober probes this machine again and again for one waiter. It does so in the background, since a tool may take
// longer to answer than a place in the queue lasts.
type prober struct {
	service *Service
	caller  Caller
	server  string
	// booksHere is set for a waiter that would take only this machine.
	booksHere bool

	// findings are those of the last probe that has ended.
	findings
	// next is when to begin another.
	next time.Time
	// underWay is nil between probes.
	underWay chan probed
}

type probed struct {
	findings
	err error
}

// probePatience is how long a try is put off for a probe. It is well within a lease.
const probePatience = 2 * time.Second

// elsewhereFor is how long a waiter that may go elsewhere takes it that no server is this machine.
const elsewhereFor = time.Minute

// refresh reports whether the findings are recent enough to book on. Its error is the store's.
func (p *prober) refresh(wait context.Context) (isRecent bool, err error) {
	ctx, cancel := withGrace(wait)
	defer cancel()
	if p.underWay == nil {
		if time.Now().Before(p.next) {
			return true, nil
		}
		p.begin(wait)
	}
	select {
	case ended := <-p.underWay:
		p.underWay = nil
		if ended.err != nil {
			return false, ended.err
		}
		p.findings, p.next = ended.findings, time.Now().Add(ended.lasts)
		if ended.lasts == 0 && !p.booksHere {
			p.next = time.Now().Add(elsewhereFor)
		}
		return true, nil
	case <-time.After(probePatience):
	case <-ctx.Done():
	}
	return false, nil
}

func (p *prober) begin(wait context.Context) {
	result := make(chan probed, 1)
	p.underWay = result
	go func() {
		ctx, cancel := withGrace(wait)
		defer cancel()
		found, err := p.service.probeDue(ctx, p.caller, p.server)
		result <- probed{found, err}
	}()
}

// addTo tells a request what the last probe has found.
func (p *prober) addTo(req placement.WaitRequest) placement.WaitRequest {
	req.Hidden = slices.Concat(req.Hidden, p.Hidden)
	req.Visible = slices.Concat(req.Visible, p.Visible)
	req.FailedProbes = slices.Concat(req.FailedProbes, p.FailedProbes)
	return req
}
