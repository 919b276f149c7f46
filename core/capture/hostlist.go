package capture

import (
	"fmt"
	"strconv"
	"strings"
)

// maxHosts bounds the names of one list.
const maxHosts = 4096

// hostList expands "gpu[01-03,07],rack[1-2]-n[1-4],big1".
func hostList(list string) (names []string, ok bool) {
	if strings.ContainsAny(list, " \t") {
		return nil, false
	}
	// stems are the names of the current item, as far as it has been read.
	stems := []string{""}
	for list != "" {
		var parts []string
		switch end := strings.IndexAny(list+",", "[,"); {
		case end > 0:
			parts, list = []string{list[:end]}, list[end:]
		case list[0] == ',':
			names, stems, list = append(names, stems...), []string{""}, list[1:]
			continue
		default:
			ranges, rest, closed := strings.Cut(list[1:], "]")
			parts, ok = numbersIn(ranges)
			if !closed || !ok {
				return nil, false
			}
			list = rest
		}
		if len(names)+len(stems)*len(parts) > maxHosts || len(stems[0])+len(parts[0]) > 255 {
			return nil, false
		}
		stems = extended(stems, parts)
	}
	if stems[0] != "" {
		names = append(names, stems...)
	}
	return names, len(names) > 0
}

func extended(stems, parts []string) (all []string) {
	for _, stem := range stems {
		for _, part := range parts {
			all = append(all, stem+part)
		}
	}
	return all
}

// numbersIn expands "01-03,07", and keeps the leading zeros.
func numbersIn(ranges string) (numbers []string, ok bool) {
	for span := range strings.SplitSeq(ranges, ",") {
		low, high, isRange := strings.Cut(span, "-")
		if !isRange {
			high = low
		}
		first, err1 := strconv.ParseUint(low, 10, 31)
		last, err2 := strconv.ParseUint(high, 10, 31)
		if err1 != nil || err2 != nil || last < first || len(low) > 10 || int(last-first)+len(numbers) > maxHosts {
			return nil, false
		}
		for i := first; i <= last; i++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(low), i))
		}
	}
	return numbers, true
}
