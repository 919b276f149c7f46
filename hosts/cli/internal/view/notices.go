package view

import "github.com/berth/berth/core/placement"

// Notices lists their texts, or says that there is nothing of some sort.
func Notices(s *Screen, notices []placement.Notice, sort string) {
	for _, n := range notices {
		s.Say("%s", n.Text)
	}
	if len(notices) == 0 {
		s.Say("There is nothing %s.", sort)
	}
}
