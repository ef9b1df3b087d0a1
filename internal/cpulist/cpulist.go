// Package cpulist reads and writes sets of small numbers as Linux does: "0-3,8".
package cpulist

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// limit is the size of the kernel's default CPU set.
const limit = 1024

// Parse returns the members in ascending order.
func Parse(text string) ([]int, error) {
	var list []int
	for part := range strings.SplitSeq(text, ",") {
		first, last, isRange := strings.Cut(part, "-")
		if !isRange {
			last = first
		}
		lo, errLo := strconv.Atoi(strings.TrimSpace(first))
		hi, errHi := strconv.Atoi(strings.TrimSpace(last))
		if errLo != nil || errHi != nil || lo > hi || hi >= limit {
			return nil, fmt.Errorf("%q is not a list of CPUs, such as 2-3,6", text)
		}
		for n := lo; n <= hi; n++ {
			list = append(list, n)
		}
	}
	slices.Sort(list)
	return slices.Compact(list), nil
}

// Format is the inverse of Parse.
func Format(list []int) string {
	var parts []string
	for i := 0; i < len(list); i++ {
		first := i
		part := strconv.Itoa(list[first])
		for i+1 < len(list) && list[i+1] == list[i]+1 {
			i++
		}
		if i > first {
			part += "-" + strconv.Itoa(list[i])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}
