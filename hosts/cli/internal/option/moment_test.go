package option

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATimeWithoutAZoneIsLocal(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	now := time.Date(2026, 10, 24, 14, 30, 20, 0, berlin)
	for text, want := range map[string]string{
		"2026-11-02T08:00": "2026-11-02T08:00:00+01:00", "2026-10-24 18:00:05": "2026-10-24T18:00:05+02:00",
		"2026-11-02": "2026-11-02T00:00:00+01:00", "2026-11-02T08:00Z": "2026-11-02T08:00:00Z",
		"2026-11-02 08:00:00 -0500": "2026-11-02T08:00:00-05:00", "2026-11-02 08:00 UTC": "2026-11-02T08:00:00Z",
		"14:30": "2026-10-24T14:30:00+02:00", "9:00": "2026-10-25T09:00:00+01:00",
		"tomorrow 9:00": "2026-10-25T09:00:00+01:00", "today 23:00": "2026-10-24T23:00:00+02:00",
		"+1d": "2026-10-25T13:30:20+01:00", "now": "2026-10-24T14:30:20+02:00",
		"1793000000": "2026-10-26T08:33:20+01:00",
	} {
		got, err := parseMoment(text, now)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got.Format(time.RFC3339), text)
	}
	for _, text := range []string{
		"", "9", "2h", "tomorrow", "1/2/2026", "2026-02-30", "2026-10-25 02:30", "2027-03-28 02:30",
	} {
		_, err := parseMoment(text, now)
		assert.Error(t, err, text)
	}
}
