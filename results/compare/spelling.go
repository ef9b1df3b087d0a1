package compare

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

// Plural gives "1 cell" or "2 cells".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// List gives "a, b and c", and counts what would make it long.
func List(names []string) string {
	const most = 3
	if len(names) > most+1 {
		names = append(names[:most:most], fmt.Sprintf("%d others", len(names)-most))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}
