package testkit

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	link       = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAName = regexp.MustCompile(`[^\w -]`)
)

// CheckLinks asserts that each relative link of a Markdown page leads to a file, and to the heading that it names.
func CheckLinks(t testing.TB, page string) {
	t.Helper()
	for _, parts := range link.FindAllStringSubmatch(string(Read(t, page)), -1) {
		target, anchor := page, parts[2]
		if parts[1] != "" {
			target = filepath.Join(filepath.Dir(page), parts[1])
		}
		if assert.FileExists(t, target, "in %s", page) && anchor != "" {
			assert.Contains(t, anchorsOf(string(Read(t, target))), anchor, "%s in %s", parts[0], page)
		}
	}
}

func anchorsOf(page string) (anchors []string) {
	for _, title := range heading.FindAllStringSubmatch(page, -1) {
		words := notInAName.ReplaceAllString(strings.ToLower(title[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}
