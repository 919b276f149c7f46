package calendar

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/core/placement"
)

func TestUsersTextStaysTextAndLinesAreFolded(t *testing.T) {
	exp := "a;b,c\\\r\nEND:VEVENT" + strings.Repeat("実", 60)
	file := ICS([]placement.Event{{
		ReservationID: "r-1", Server: "s", GPUCount: 1, Exp: exp, StartsAt: 60, ExpectedEnd: 120,
	}}, 1)
	for line := range strings.SplitSeq(file, "\r\n") {
		assert.LessOrEqual(t, len(line), 75)
		assert.True(t, utf8.ValidString(line), line)
	}
	whole := strings.ReplaceAll(file, "\r\n ", "")
	assert.Contains(t, whole, `/a\;b\,c\\ \nEND:VEVENT`+strings.Repeat("実", 60)+"\r\n")
	assert.Contains(t, whole, "DTSTART:19700101T000100Z\r\nDTEND:19700101T000200Z\r\n")
}
