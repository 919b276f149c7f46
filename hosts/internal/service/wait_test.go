package service

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/hosts/internal/disk"
	"github.com/berth/berth/hosts/internal/store"
)

// awayUntil is a store that cannot be reached until some time.
type awayUntil struct {
	store.Store
	back time.Time
}

func (s awayUntil) Begin(ctx context.Context, write bool) (store.Tx, error) {
	if time.Now().Before(s.back) {
		return nil, store.Unavailable(errors.New("connection refused"))
	}
	return s.Store.Begin(ctx, write)
}

func TestOnlyAStoreThatHasNeverAnsweredEndsAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serviceWithThreeGPUs(t, disk.Real{})
		folder := s.Store
		waitThroughAnHour := func() error {
			s.Store = awayUntil{folder, time.Now().Add(time.Hour)}
			defer func() { s.Store = folder }()
			return waitForOne(s)
		}
		require.ErrorContains(t, waitThroughAnHour(), "connection refused")
		require.NoError(t, waitForOne(s))
		assert.NoError(t, waitThroughAnHour())
	})
}

func waitForOne(s *Service) error {
	req := placement.AllocateRequest{Requirement: placement.Requirement{Pkg: "p", Exp: "e"}}
	_, err := s.Wait(context.Background(), Caller{}, req, func(Progress) {})
	return err
}
