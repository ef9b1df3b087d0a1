package compare

import (
	"fmt"
	"math"
	"strings"

	"github.com/optbench/optbench/stats"
)

// Percent spells a ratio as a change, such as "-23.1%".
func Percent(ratio float64) string {
	change := 100 * (ratio - 1)
	switch {
	case math.Abs(change) < 0.05:
		return "0.0%"
	case math.Abs(change) >= 999.95:
		return fmt.Sprintf("%+.0f%%", change)
	}
	return fmt.Sprintf("%+.1f%%", change)
}

// Speed spells a ratio of times as a factor of speed, such as "1.30×".
func Speed(ratio float64) string {
	if ratio > 10 {
		return fmt.Sprintf("%.2g×", 1/ratio)
	}
	return fmt.Sprintf("%.2f×", 1/ratio)
}

// MissedTail says what so few rounds could have missed.
func MissedTail(rounds int) string {
	text, frequency := Plural(rounds, "undisturbed round")+" could have missed ", stats.MissedTail(rounds)
	if frequency > 0.4 {
		return text + fmt.Sprintf("a slowdown in %.0f%% of executions", 100*frequency)
	}
	return text + fmt.Sprintf("a slow execution that comes once in %.0f", 1/frequency)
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
