package reporters

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// unknown stands in a table for a number that is not known.
const unknown = "?"

// quantity returns x to three digits, with its unit.
func quantity(x float64, unit results.Unit) string {
	step := 1000.0
	suffixes := []string{"", "k", "M", "G", "T"}
	switch name := strings.TrimSuffix(string(unit), "/op"); {
	case x <= 0:
		return strconv.FormatFloat(x, 'g', 3, 64)
	case name == "sec" || strings.HasSuffix(name, "-sec"):
		x *= 1e9
		suffixes = []string{"ns", "µs", "ms", "s"}
	case strings.HasSuffix(name, "-B") || name == "B" || name == "B/s":
		step = 1024
		suffixes = []string{"B", "KiB", "MiB", "GiB"}
	}
	i := 0
	for ; x >= 999.5 && i < len(suffixes)-1; i++ {
		x /= step
	}
	decimals := 0
	switch {
	case i == 0 && x != math.Trunc(x) && suffixes[0] != "B":
		return strconv.FormatFloat(x, 'g', 3, 64) + suffixes[0]
	case i == 0:
		// A whole number of the smallest unit has no decimals.
	case x < 9.995:
		decimals = 2
	case x < 99.95:
		decimals = 1
	}
	return strconv.FormatFloat(x, 'f', decimals, 64) + suffixes[i]
}

func spread(median stats.Interval) string {
	switch s := 100 * median.Spread(); {
	case !median.Bounded() || math.IsInf(s, 0):
		return "±" + unknown
	case median.Lo == median.Hi:
		return ""
	case s < 9.95:
		return fmt.Sprintf("±%.1f%%", s)
	default:
		return fmt.Sprintf("±%.0f%%", s)
	}
}

func change(ratio stats.Interval) string {
	if math.IsNaN(ratio.Center) {
		return unknown
	}
	return phrase.Percent(ratio.Center)
}

func bounds(ratio stats.Interval) string {
	switch {
	case !ratio.Bounded():
		return unknown
	case ratio.Lo == ratio.Hi:
		return "exact"
	}
	return phrase.Percent(ratio.Lo) + " … " + phrase.Percent(ratio.Hi)
}

func pValue(p float64) string {
	switch {
	case math.IsNaN(p):
		return ""
	case p < 0.001:
		return "<.001"
	}
	return strconv.FormatFloat(p, 'f', 3, 64)
}

// share returns a setting such as 0.025 as "2.5%".
func share(x float64) string { return fmt.Sprintf("%.6g%%", 100*x) }

// speedFactor spells a ratio of times as a factor of speed, such as "1.30×".
func speedFactor(ratio float64) string {
	if ratio > 10 {
		return fmt.Sprintf("%.2g×", 1/ratio)
	}
	return fmt.Sprintf("%.2f×", 1/ratio)
}

// missedTail says how frequent a slow execution could be and still be missed in this many rounds.
func missedTail(rounds int) string {
	text := phrase.Plural(rounds, "undisturbed round") + " could have missed "
	frequency := stats.MissedTail(rounds)
	// Above this, "once in N" would round too coarsely.
	const common = 0.4
	if frequency > common {
		return text + fmt.Sprintf("a slowdown in %.0f%% of executions", 100*frequency)
	}
	return text + fmt.Sprintf("a slow execution that comes once in %.0f", 1/frequency)
}
