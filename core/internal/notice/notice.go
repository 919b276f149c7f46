// Package notice decides what is worth telling whom, and keeps track of what has been told.
package notice

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/berth/berth/core/internal/sensitive"
	"github.com/berth/berth/core/ledger"
	"github.com/berth/berth/core/placement"
)

// What a notice can be of, besides something that needs attention.
const (
	reservationNear   = "reservation_near"
	reservationLapsed = "reservation_lapsed"
	jobEnded          = "job_ended"
	digest            = "digest"
	budgetLow         = "budget_low"
	budgetSpent       = "budget_spent"
	budgetExpiring    = "budget_expiring"
	renewal           = "renewal"
)

// most is how many notices are kept track of.
const most = 5000

// add takes the names that tell one cause from the others of its kind.
func add(c *placement.Causes, kind, user, sentence string, names ...string) {
	if len(c.Notices) < most {
		c.Notices = append(c.Notices, placement.Notice{
			ID: idOf(kind, names...), Kind: kind, User: sensitive.RedactSure(user), Text: inert(sentence),
		})
	}
}

func cannotJudge(c *placement.Causes, kind string, names ...string) {
	c.Unjudged = append(c.Unjudged, idOf(kind, names...))
}

// idOf ends each name with a slash, so that the id of fewer names is the start of those of more.
func idOf(kind string, names ...string) string {
	id := kind + "/"
	for _, name := range names {
		id += fmt.Sprintf("%.200s/", strings.ReplaceAll(sensitive.DigestIfSure(name), "/", "%2F"))
	}
	return id
}

// lookalikes stand in for the characters that Slack or Mattermost act on. The two share no way to escape one.
var lookalikes = map[rune]rune{
	'<': '‹', '>': '›', '&': '＆', '@': '＠', '#': '＃', '[': '(', ']': ')', '`': '\'', '*': '∗', '~': '∼', '|': '¦',
	'\\': '∖', '$': '＄',
}

// inert also breaks up addresses and emoji codes, which a chat would turn into links and pictures.
func inert(sentence string) string {
	const longest = 1000
	letters := []rune(sensitive.RedactSure(sentence))
	letters = letters[:min(len(letters), longest)]
	isAt := func(i int, is func(rune) bool) bool { return i >= 0 && i < len(letters) && is(letters[i]) }
	isAlnum := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	var out strings.Builder
	for i, r := range letters {
		isWithinWord := isAt(i-1, isAlnum) && isAt(i+1, isAlnum)
		switch {
		case !unicode.IsGraphic(r):
			r = ' '
		case lookalikes[r] != 0:
			r = lookalikes[r]
		case r == '.' && isAt(i+1, unicode.IsLetter):
			r = '․'
		case r == ':' && !isAt(i+1, unicode.IsSpace) && !isAt(i+1, unicode.IsDigit):
			r = '∶'
		case r == '_' && !isWithinWord:
			r = '＿'
		}
		out.WriteRune(r)
	}
	return out.String()
}

// longestDigest is below the 4,000 characters that Slack advises, and that an older Mattermost allows.
const longestDigest = 3500

// digestOf is one notice that stands for many.
func digestOf(all []placement.Notice) placement.Notice {
	d := placement.Notice{Kind: digest, Text: fmt.Sprintf("%d things to tell:", len(all))}
	var untold int
	for _, n := range all {
		d.IDs = append(d.IDs, n.ID)
		if untold == 0 && len(d.Text)+len(n.Text) < longestDigest {
			d.Text += "\n• " + n.Text
		} else {
			untold++
		}
	}
	if untold > 0 {
		d.Text += fmt.Sprintf("\n… and %d more, which berth notify --dry-run lists.", untold)
	}
	d.ID = idOf(digest, ledger.Digest("", strings.Join(d.IDs, " ")))
	return d
}
