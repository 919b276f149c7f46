package simulation

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/core"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
	"github.com/berth/berth/core/reason"
)

// The other runs last a minute or two. This one skips to the time at which a reservation would lapse.
func TestAReservationOutlastsItsOwnersWaitThroughFaults(t *testing.T) {
	for seed := range uint64(4) {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(seed, scratch(t))
			holder, owner := w.newClient(2, "u2"), w.newClient(4, "u0")
			all := placement.Requirement{Pkg: "p", Exp: "e", GPUCount: new(3), For: 1}
			_, err := do(holder, core.Register, placement.RegisterRequest{Servers: []byte(registry)})
			require.NoError(t, err)
			overstays, err := do(holder, core.Allocate, placement.AllocateRequest{Requirement: all})
			require.NoError(t, err)
			all.For = 7200
			reserved, err := do(owner, core.Reserve, placement.ReserveRequest{Requirement: all, At: "next"})
			require.NoError(t, err)

			time.Sleep(ledger.ClaimWithin*time.Second - 20*time.Second)
			w.calm = time.Now().Add(30 * time.Second)
			w.background.Go(func() {
				time.Sleep(40 * time.Second)
				_, err := do(holder, core.Release, placement.ReleaseRequest{Alloc: overstays.AllocID})
				assert.NoError(t, err)
			})
			claim := placement.AllocateRequest{Reservation: reserved.ReservationID, RequestID: "claim"}
			granted, err := owner.wait(claim, 0)
			for err != nil && reason.Of(err) == nil && w.untilDoom() > 0 {
				granted, err = owner.wait(claim, 0)
			}
			w.background.Wait()
			require.NoError(t, err, "seed %d", seed)
			assert.Equal(t, reserved.GPUIDs, granted.GPUIDs)
			assert.NotEmpty(t, w.faults)
			w.checkStore()
			w.checkHistory()
			assert.Empty(t, w.failures)
		})
	}
}
