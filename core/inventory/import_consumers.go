package inventory

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/berth/berth/core/internal/jsondoc"
	"github.com/berth/berth/core/internal/phrase"
)

// The forms in which people write a consumer's part beside its name. They are compiled on first use.
var (
	percentAfter  = lazily(`^(?P<name>[^%]*?[^\d%])[\s:=(\[–-]*?[\s:=(\[](?P<number>\d+(?:\.\d+)?)\s*%[)\]]?$`)
	percentBefore = lazily(`^(?P<number>\d+(?:\.\d+)?)\s*%\s*(?P<name>[^%]+)$`)
	otherWeight   = lazily(`(?:[:=]\s*[\d.]+|\(\s*[\d./]+\s*\)|\s0?\.\d+)$`)
)

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var errUnclearSplit = errors.New("looks like a split that cannot be read in only one way; " +
	"give each actual consumer a percentage, as in vision 60%; nlp 40%, so that they add up to 100")

// weighted reads "vision 60%" and "nlp 40%" as consumers with weights. It refuses any other split, since names with
// numbers in them would share the cost evenly.
func weighted(names *jsondoc.Value, takesWeights bool) (*jsondoc.Value, error) {
	hasPercent := func(item *jsondoc.Value) bool { return strings.Contains(item.Text, "%") }
	if !slices.ContainsFunc(names.Items, hasPercent) {
		isPlain := func(item *jsondoc.Value) bool { return !otherWeight().MatchString(item.Text) }
		if len(names.Items) > 1 && !slices.ContainsFunc(names.Items, isPlain) {
			return nil, errUnclearSplit
		}
		return names, nil
	}
	consumers, sum := jsondoc.List(), 0.0
	for _, item := range names.Items {
		name, percent := cutPercent(item.Text)
		if percent <= 0 || !takesWeights {
			return nil, errUnclearSplit
		}
		weight := &jsondoc.Value{Kind: jsondoc.Number, Text: phrase.Number(percent)}
		consumers.Items, sum = append(consumers.Items, object("name", name).With("weight", weight)), sum+percent
	}
	// Thirds are written as 33% each.
	if math.Abs(sum-100) > 1 {
		return nil, errUnclearSplit
	}
	return consumers, nil
}

// cutPercent gives 0 for a text that is not a name with a percentage.
func cutPercent(text string) (name string, percent float64) {
	for _, form := range [...]*regexp.Regexp{percentAfter(), percentBefore()} {
		if match := form.FindStringSubmatch(text); match != nil {
			percent, _ = strconv.ParseFloat(match[form.SubexpIndex("number")], 64)
			return strings.TrimSpace(match[form.SubexpIndex("name")]), percent
		}
	}
	return "", 0
}

// withTermsKept gives the consumers that a record had already their dates, and their weights unless the sheet has some.
func withTermsKept(consumers, had *jsondoc.Value) *jsondoc.Value {
	terms := map[string][]*jsondoc.Value{}
	for _, item := range had.Elements() {
		terms[consumerName(item)] = append(terms[consumerName(item)], item)
	}
	kept := jsondoc.List()
	for _, consumer := range consumers.Items {
		name, weight := consumerName(consumer), consumer.Get("weight")
		if terms[name] == nil {
			kept.Items = append(kept.Items, consumer)
		}
		for _, term := range terms[name] {
			switch {
			case weight == nil:
			case term.Is(jsondoc.Object):
				term = term.With("weight", weight)
			default:
				term = consumer
			}
			kept.Items = append(kept.Items, term)
		}
	}
	return kept
}
