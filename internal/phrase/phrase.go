// Package phrase writes numbers and lists as English text, for reports and messages.
package phrase

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Percent spells a ratio as a change, such as "-23.1%".
func Percent(ratio float64) string {
	change := 100 * (ratio - 1)
	decimals := 1
	switch {
	case math.Abs(change) < 0.05:
		return "0.0%"
	case math.Abs(change) >= 999.95:
		decimals = 0
	}
	digits := strconv.FormatFloat(change, 'f', decimals, 64)
	if change < 0 || math.IsInf(change, 1) {
		return digits + "%"
	}
	return "+" + digits + "%"
}

// Plural returns a count with its noun, such as "1 cell" or "2 cells".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// List joins names as [ListFirst] does, and keeps three of a long list.
func List(names []string) string { return ListFirst(names, 3) }

// ListFirst joins the first count names and counts the rest, as in "a, b and 5 others".
// It names a single remaining one, which is as short as counting it.
func ListFirst(names []string, count int) string {
	if len(names) <= count+1 {
		return ListAll(names)
	}
	return fmt.Sprintf("%s and %d others", strings.Join(names[:count], ", "), len(names)-count)
}

// ListAll joins all names, as in "a, b and c".
func ListAll(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}
