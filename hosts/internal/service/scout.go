package service

import (
	"context"
	"time"
)

// A scout surveys this machine again and again for one waiter. It does so in the background, since a tool may take
// longer to answer than a place in the queue lasts.
type scout struct {
	service *Service
	caller  Caller
	server  string
	// booksHere is set for a waiter that would take only this machine.
	booksHere bool

	// survey is the last that has ended.
	survey
	// next is when to begin another.
	next time.Time
	// underWay is nil between surveys.
	underWay chan surveyed
}

type surveyed struct {
	survey
	err error
}

// surveyPatience is how long a try is put off for a survey. It is well within a lease.
const surveyPatience = 2 * time.Second

// elsewhereFor is how long a waiter that may go elsewhere takes it that no server is this machine.
const elsewhereFor = time.Minute

// look reports whether the last survey is recent enough to book on. Its error is the store's.
func (sc *scout) look(wait context.Context) (isRecent bool, err error) {
	ctx, cancel := withGrace(wait)
	defer cancel()
	if sc.underWay == nil {
		if time.Now().Before(sc.next) {
			return true, nil
		}
		sc.begin(wait)
	}
	select {
	case ended := <-sc.underWay:
		sc.underWay = nil
		if ended.err != nil {
			return false, ended.err
		}
		sc.survey, sc.next = ended.survey, time.Now().Add(ended.lasts)
		if ended.lasts == 0 && !sc.booksHere {
			sc.next = time.Now().Add(elsewhereFor)
		}
		return true, nil
	case <-time.After(surveyPatience):
	case <-ctx.Done():
	}
	return false, nil
}

func (sc *scout) begin(wait context.Context) {
	result := make(chan surveyed, 1)
	sc.underWay = result
	go func() {
		ctx, cancel := withGrace(wait)
		defer cancel()
		found, err := sc.service.survey(ctx, sc.caller, sc.server)
		result <- surveyed{found, err}
	}()
}
