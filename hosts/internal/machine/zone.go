package machine

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// Zone is the time zone that TZ names, or else the system's. Go reads only the names of zones, and takes anything
// else for UTC without a word. So a POSIX rule such as JST-9 is read here, and a name that is neither is an error.
func Zone() (*time.Location, error) {
	tz := strings.TrimPrefix(os.Getenv("TZ"), ":")
	if tz == "" || tz == "UTC" || time.Local.String() != "UTC" {
		return time.Local, nil
	}
	zone, err := time.LoadLocationFromTZData(tz, fileWithRule(tz))
	if err == nil {
		if name, _ := time.Now().In(zone).Zone(); name != "" {
			return zone, nil
		}
	}
	return time.Local, fmt.Errorf("TZ=%.80q is no time zone that this machine knows", tz)
}

// fileWithRule is a TZif file (RFC 8536) that has a POSIX rule for all time. Where the rule cannot be read,
// its one local time type applies, which has no name.
func fileWithRule(rule string) []byte {
	const (
		header = "TZif2" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
		// No indicators, leap seconds or transitions; one type, and one byte of names.
		counts = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x00\x01\x00\x00\x00\x01"
		data   = "\x00\x00\x00\x00\x00\x00" + "\x00"
	)
	return []byte(strings.Repeat(header+counts+data, 2) + "\n" + rule + "\n")
}

// UseZone makes Zone the local one. A program calls it first of all.
func UseZone() {
	if os.Getenv("TZ") != "" {
		time.Local, _ = Zone()
	}
}
