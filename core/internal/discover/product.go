package discover

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// typeOf is the short name by which people know a product: h100 for "NVIDIA H100 80GB HBM3".
func typeOf(product string) string {
	if strings.HasSuffix(product, "...") || strings.HasPrefix(product, "0x") {
		return untyped
	}
	// The list of PCI devices has the chip first, and the product in brackets.
	if _, inBrackets, found := strings.Cut(product, "["); found {
		product = inBrackets
	}
	brands := []string{"nvidia", "geforce", "tesla", "quadro", "amd", "instinct", "radeon", "graphics"}
	words := strings.FieldsFunc(strings.ToLower(product), func(r rune) bool { return !isLetterOrDigit(r) })
	words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(brands, word) })
	hasDigit := func(word string) bool { return strings.ContainsAny(word, "0123456789") }
	if model := slices.IndexFunc(words, hasDigit); model >= 0 {
		end := model + 1
		for end < len(words) && slices.Contains([]string{"ti", "super", "ada", "xt", "xtx", "gre"}, words[end]) {
			end++
		}
		words = words[:end]
		// An RTX A5000 is known as an A5000.
		if words[model][0] == 'a' {
			words = words[model:]
		}
	}
	if len(words) == 0 {
		return untyped
	}
	return strings.Join(words, "")
}

func isLetterOrDigit(r rune) bool { return r >= 'a' && r <= 'z' || r >= '0' && r <= '9' }

// soldSizes are the sizes, in GB, in which GPUs and their slices are sold.
var soldSizes = []float64{
	2, 3, 4, 5, 6, 8, 10, 11, 12, 16, 20, 24, 32, 40, 48, 64, 80, 94, 96, 128, 141, 180, 192, 256, 288,
}

// nominalGB is the size on the box, of which the driver and ECC keep up to 8%. It is 0 if the size is not known.
func nominalGB(mib *float64) float64 {
	if mib == nil {
		return 0
	}
	gb := *mib / 1024
	for _, size := range soldSizes {
		if gb <= size && gb >= size*0.92 {
			return size
		}
	}
	if gb < 2 {
		return math.Round(gb*10) / 10
	}
	return math.Round(gb)
}

// profileGB reads the size in "3g.40gb" or "1c.3g.40gb+me". It is 0 if there is none.
func profileGB(profile string) float64 {
	before, _, _ := strings.Cut(profile, "gb")
	gb, _ := strconv.ParseUint(before[strings.LastIndexByte(before, '.')+1:], 10, 16)
	return float64(gb)
}
