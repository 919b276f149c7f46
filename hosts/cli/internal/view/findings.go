package view

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/berth/berth/core/inventory"
	"github.com/berth/berth/core/reason"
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

// Log is a report in SARIF 2.1.0.
type Log struct {
	Schema  string `json:"$schema"`
	Version string `json:"version"`
	Runs    []run  `json:"runs"`
}

type run struct {
	Tool struct {
		Driver struct {
			Name    string `json:"name"`
			Version string `json:"version"`
			Rules   []rule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	ColumnKind string   `json:"columnKind"`
	Results    []result `json:"results"`
}

type rule struct {
	ID reason.Code `json:"id"`
}

type result struct {
	RuleID  reason.Code `json:"ruleId"`
	Level   string      `json:"level"`
	Message struct {
		Text string `json:"text"`
	} `json:"message"`
	Locations []location `json:"locations"`
}

type location struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			Line   int `json:"startLine"`
			Column int `json:"startColumn"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

// SARIF gives the findings for code scanning.
func SARIF(r inventory.Report, locate func(string) string, version string) Log {
	one := run{ColumnKind: "unicodeCodePoints", Results: []result{}}
	driver := &one.Tool.Driver
	driver.Name = "berth"
	driver.Version = version
	driver.Rules = []rule{}
	for _, f := range r.Findings {
		if !slices.Contains(driver.Rules, rule{f.Code}) {
			driver.Rules = append(driver.Rules, rule{f.Code})
		}
		var at location
		at.Physical.Artifact.URI = (&url.URL{Path: locate(f.File)}).String()
		at.Physical.Region.Line = max(1, f.Line)
		at.Physical.Region.Column = max(1, f.Column)
		found := result{RuleID: f.Code, Level: f.Severity, Locations: []location{at}}
		found.Message.Text = f.Message + " (" + f.Hint + ")"
		one.Results = append(one.Results, found)
	}
	return Log{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []run{one}}
}
