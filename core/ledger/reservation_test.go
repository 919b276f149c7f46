package ledger

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// reserving is an entry, written at some time, that reserves one GPU for an hour.
func reserving(id, server, gpu string, written, start int) string {
	return fmt.Sprintf(`{"op": "reserve", "alloc_id": %q, "reservation_id": %[1]q, "server": %q, "gpu_ids": [%q], `+
		`"t": %d, "starts_at": %d, "expected_end": %d}`+"\n", id, server, gpu, written, start, start+3600)
}

func reservedAfter(entries string) (ids []string) {
	for _, r := range (State{}).Feed([]byte(entries)).Reserved {
		ids = append(ids, r.ID)
	}
	return ids
}

func TestALapsedReservationIsKeptInCaseAClockIsAhead(t *testing.T) {
	const start, lapse, day = 1000, 1000 + ClaimWithin, 24 * 3600
	first := reserving("first", "a", "0", 0, start)
	both, onlyLater := []string{"first", "later"}, []string{"later"}
	for name, c := range map[string]struct {
		later string
		want  []string
	}{
		"another GPU":           {reserving("later", "a", "1", lapse, lapse), both},
		"another server":        {reserving("later", "b", "0", lapse, lapse), both},
		"its GPU, once it ends": {reserving("later", "a", "0", lapse, start+3600), both},
		"its GPU, in its time":  {reserving("later", "a", "0", lapse, lapse), both},
		"within a day":          {reserving("later", "a", "0", lapse+day-1, lapse+day), both},
		"after a day":           {reserving("later", "a", "0", lapse+day, lapse+day), onlyLater},
	} {
		assert.Equal(t, c.want, reservedAfter(first+c.later), name)
	}
}

func TestLapsedReservationsMakeRoomForANewOne(t *testing.T) {
	var entries strings.Builder
	entries.WriteString(reserving("live", "a", "0", 0, 9000))
	for i := 1; i < MaxReservations; i++ {
		entries.WriteString(reserving(fmt.Sprint(i), "b", fmt.Sprint(i), 0, 0))
	}
	assert.Len(t, reservedAfter(entries.String()), MaxReservations)

	entries.WriteString(reserving("new", "a", "1", ClaimWithin, 9000))
	assert.Equal(t, []string{"live", "new"}, reservedAfter(entries.String()))
}
