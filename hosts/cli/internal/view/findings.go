package view

import (
	"fmt"
	"strings"

	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/hosts/internal/inert"
)

// Findings draws a report as compilers do, so that editors can follow it. locate gives a file's path from here.
func Findings(s *Screen, r inventory.Report, locate func(string) string) {
	counts := map[string]int{}
	for _, f := range r.Findings {
		counts[f.Severity]++
		at := locate(f.File)
		if f.Line > 0 {
			at += fmt.Sprintf(":%d:%d", f.Line, f.Column)
		}
		tones := map[string]tone{inventory.Error: red, inventory.Warning: yellow, inventory.Note: cyan}
		severity := s.paint(tones[f.Severity], inert.Text(f.Severity))
		fmt.Fprintf(s, "%s: %s: %s\n", s.paint(bold, inert.Text(at)), severity,
			inert.Text(fmt.Sprintf("%s [%s]", f.Message, f.Code)))
		s.tell(faint, "    hint: %s", f.Hint)
	}
	verdict := green.of("valid")
	if !r.OK {
		verdict = red.of("not valid")
	}
	s.tell(verdict.tone, "%s: %d files, %d errors, %d warnings", verdict.text, r.Files, counts[inventory.Error],
		counts[inventory.Warning])
}

// GitHub gives the findings as workflow commands, which GitHub Actions shows on the lines of a pull request.
func GitHub(r inventory.Report, locate func(string) string) string {
	data := strings.NewReplacer("%", "%25")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	var out strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&out, "::%s file=%s,line=%d,col=%d,title=%s::%s%%0Ahint: %s\n",
			strings.Replace(f.Severity, inventory.Note, "notice", 1),
			property.Replace(inert.Text(locate(f.File))), max(1, f.Line), max(1, f.Column), f.Code,
			data.Replace(inert.Text(f.Message)), data.Replace(inert.Text(f.Hint)))
	}
	return out.String()
}
